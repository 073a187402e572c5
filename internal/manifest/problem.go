package manifest

import "strings"

// A Problem is one fault in the input. It never quotes a value from a Secret.
type Problem struct {
	// Origin is empty for a fault of the bundle as a whole.
	Origin Origin `json:"origin"`
	Cause  string `json:"cause"`
	Fix    string `json:"fix,omitempty"`
	// Reason is set for the problems that callers tell apart.
	Reason Reason `json:"-"`
	// Object is the object that is DeclaredTwice.
	Object ID `json:"-"`
	// Template is the file of a chart that `helm template` rendered the faulty document from, or "".
	Template string `json:"-"`
}

// A Reason is a kind of problem.
type Reason int

const (
	// NoObjects means that the input can be read, and declares nothing.
	NoObjects Reason = iota + 1
	// DeclaredTwice means that a declaration differs from an earlier one of the same object.
	DeclaredTwice
	// ForOtherTool means that the file is a kustomization or a Chart.yaml. Read as plain
	// files, the objects beside it may not be the intended ones.
	ForOtherTool
	// WrongType means that an object has a value of another type than its field.
	WrongType
)

// String returns "file:line: cause; fix".
func (p Problem) String() string {
	s := p.Cause
	if p.Origin.File != "" {
		s = p.Origin.String() + ": " + s
	}
	if p.Fix != "" {
		s += "; " + p.Fix
	}
	return s
}

// Problems is the error of Parse.
type Problems []Problem

// Error lists the problems, one on each line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func (o *Object) problemAt(path, cause, fix string) Problem {
	return Problem{Origin: o.Locate(path), Cause: cause, Fix: fix}
}
