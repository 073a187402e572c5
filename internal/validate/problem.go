package validate

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// An ID is the stable name of a kind of problem.
type ID string

const (
	// UnknownField is a field that the kind does not have.
	UnknownField ID = "unknown-field"
	// WrongType is a value of another type than its field, such as a string for a number.
	WrongType ID = "wrong-type"
	// MissingField is a required field that is not set.
	MissingField ID = "missing-field"
	// InvalidValue is a value of the right type that the schema does not allow.
	InvalidValue ID = "invalid-value"
	// InvalidMetadata is a name, label, annotation or finalizer that Kubernetes does not allow.
	InvalidMetadata ID = "invalid-metadata"
	// RuleViolated is an object that breaks a CEL rule of its CRD.
	RuleViolated ID = "cel-rule-violated"
	// InvalidCEL is a CEL expression that does not compile, or may cost more than the API server allows.
	InvalidCEL ID = "invalid-cel"
	// InvalidCRD is any other reason for the API server to refuse a CRD.
	InvalidCRD ID = "invalid-crd"
	// NotServed is a kind or an API version that the version of Kubernetes, or the kind's CRD, does not serve.
	NotServed ID = "kind-not-served"
	// ServerTooOld is a field that the version of Kubernetes does not have yet.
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
