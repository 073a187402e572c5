package validate

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// An ID is the stable name of a kind of problem. docs/findings.md is generated from the comments below.
type ID string

// Single objects. These need no cluster, and `plan`, `diff` and `apply` find them too. A problem that the API server may accept
// is only a risk.
const (
	// UnknownField: The object has a field that its kind does not have.
	UnknownField ID = "unknown-field"
	// WrongType: A value has the wrong type, such as a string for a number.
	WrongType ID = "wrong-type"
	// MissingField: A required field is not set.
	MissingField ID = "missing-field"
	// InvalidValue: A value has the right type, but the schema does not allow it.
	InvalidValue ID = "invalid-value"
	// InvalidMetadata: Kubernetes does not allow a name, label, annotation or finalizer.
	InvalidMetadata ID = "invalid-metadata"
	// RuleViolated: The object breaks a CEL rule of its CRD.
	RuleViolated ID = "cel-rule-violated"
	// InvalidCEL: A CEL expression does not compile, or may cost more than the API server allows.
	InvalidCEL ID = "invalid-cel"
	// InvalidCRD: The API server would reject a CRD for another reason.
	InvalidCRD ID = "invalid-crd"
	// NotServed: This version of Kubernetes, or the kind's CRD, does not serve the kind or API version. It is a risk if the whole
	// CRD is missing, or no version of Kubernetes is given.
	NotServed ID = "kind-not-served"
	// ServerTooOld: This version of Kubernetes does not have the field yet.
	ServerTooOld ID = "server-too-old"
)

// IDs lists every kind of problem.
var IDs = []ID{UnknownField, WrongType, MissingField, InvalidValue, InvalidMetadata, RuleViolated, InvalidCEL, InvalidCRD, NotServed, ServerTooOld}

// A Problem is one reason for the API server to refuse an object. It quotes no value of a field.
type Problem struct {
	ID ID
	// Object has the file and line at which the object starts.
	Object event.Object
	// Path names the field, as in "spec.ports[0].name". It is empty for the object as a whole.
	Path string
	// Origin is the line of the field, or of its nearest parent that is written down.
	Origin manifest.Origin
	// Predicate completes a sentence that starts with the object, as in "has the unknown field dataa".
	Predicate string
	Fix       string
	// Doubt says why the API server may accept the object nevertheless.
	Doubt string
	// Transition is true for a rule that the object breaks only as an update of the stored one.
	Transition bool
}

// Fault reports whether the problem is beyond doubt. Any other is a warning.
func (p Problem) Fault() bool { return p.Doubt == "" }

// Cause returns the problem as it is shown to the user.
func (p Problem) Cause() event.Cause {
	predicate := p.Predicate
	if p.Doubt != "" {
		predicate += " (" + p.Doubt + ")"
	}
	cause := event.About(p.Object, string(p.ID), predicate, p.Fix)
	cause.File, cause.Line = p.Origin.File, p.Origin.Line
	return *cause
}

// Repairable reports whether mutating admission could put the problem right. The API server
// refuses an unknown field or a wrong type in a server-side apply before it calls any webhook.
func (p Problem) Repairable() bool {
	return p.ID == MissingField || p.ID == InvalidValue || p.ID == RuleViolated
}

// StopsWholeRun reports whether a refusal in a plan keeps its run from writing anything. A problem of a single object does not.
func StopsWholeRun(refusal event.Cause) bool {
	return ID(refusal.ID) == ServerTooOld || !slices.Contains(IDs, ID(refusal.ID))
}
