package event

import "strconv"

// An Object names a Kubernetes object and, if the user declared it, where.
type Object struct {
	// Group is its API group, which is empty for the core group.
	Group string `json:"group,omitempty"`
	// Kind is its kind, such as "Deployment".
	Kind string `json:"kind"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
	// Name is its metadata.name.
	Name string `json:"name"`
	// File and Line say where it is declared.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// String returns "Kind/name", or "Kind namespace/name" for a namespaced object.
func (o Object) String() string {
	if o.Namespace == "" {
		return o.Kind + "/" + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// A Cause says what is wrong or risky, where, and what to do about it.
type Cause struct {
	// ID is a stable name for the kind of cause, such as "image-pull".
	ID string `json:"id"`
	// Object is where the cause lies, if that is one object.
	Object *Object `json:"object,omitempty"`
	// File and Line point at the input that has to change, if any does.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Template is the chart's file that the input was rendered from, as the "# Source:" comment of helm template names it.
	// It is set for bad input and in the findings of check.
	Template string `json:"template,omitempty"`
	// Message is a sentence that stands alone: it names the object where there is one.
	Message string `json:"message"`
	// Predicate, if set, is what the message says of Object, such as "is part of Kubernetes".
	Predicate string `json:"predicate,omitempty"`
	// Evidence holds supporting lines, such as the end of a log or a list of names.
	Evidence []string `json:"evidence,omitempty"`
	// Fix says what to do about it. A command in it acts on the same cluster as the one that printed it.
	Fix string `json:"fix,omitempty"`
}

// About returns a cause whose message is a sentence of an object and a predicate.
func About(object Object, id, predicate, fix string) *Cause {
	return &Cause{ID: id, Object: &object, Message: object.String() + " " + predicate, Predicate: predicate, Fix: fix}
}

// String returns the message, after the file and line if they are known.
func (c Cause) String() string {
	switch {
	case c.File == "":
		return c.Message
	case c.Line == 0:
		return c.File + ": " + c.Message
	}
	return c.File + ":" + strconv.Itoa(c.Line) + ": " + c.Message
}
