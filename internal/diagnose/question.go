package diagnose

import (
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Question is one of the types below. None of them changes a cluster.
type Question interface{ action() string }

// Action says what it takes to answer a question, in words that complete "could not".
func Action(q Question) string { return q.action() }

type asking[T any] interface {
	Question
	answeredBy(T)
}

// answerType states the type of a question's answer.
type answerType[T any] struct{}

func (answerType[T]) answeredBy(T) {}

// Get asks for an object, which is nil if absent. A Secret keeps its keys, and
// of its values only certificates.
type Get struct {
	answerType[*unstructured.Unstructured]
	Ref kube.Ref
}

func (q Get) action() string { return "get " + q.Ref.String() }

// List asks for a collection.
type List struct {
	answerType[[]*unstructured.Unstructured]
	Ref    kube.Ref
	Filter kube.Filter
}

func (q List) action() string { return "list " + q.Ref.String() }

// Log asks for the last lines of a container's log, with secret values masked.
type Log struct {
	answerType[[]string]
	Pod       kube.Ref
	Container string
	Previous  bool
}

func (Log) action() string { return "read the logs of pods" }

// Access asks what the authorizers allow a ServiceAccount.
type Access struct {
	answerType[authorizationv1.SubjectAccessReviewStatus]
	Account manifest.ID
	Verb    string
	Ref     kube.Ref
}

func (Access) action() string { return "review the permissions of controllers" }

// Rights asks for the [Accounts] of the cluster's roles and bindings, with those of one namespace if it is set.
type Rights struct {
	answerType[*wiring.World]
	Namespace string
}

func (Rights) action() string { return "list roles and their bindings" }

// Kinds asks what the cluster serves.
type Kinds struct{ answerType[*kinds.Catalog] }

func (Kinds) action() string { return "discover the cluster's kinds" }

// Registered asks for the cluster's admission webhooks, without Slipway's probe webhooks.
type Registered struct{ answerType[[]wiring.Endpoint] }

func (Registered) action() string { return "list admission webhooks" }

// TryCreate asks how the dry-run of an empty object in a collection ends.
type TryCreate struct {
	answerType[kube.Fault]
	Ref kube.Ref
}

func (TryCreate) action() string { return "try a controller's lock with a dry-run" }

// TryRelease asks how the dry-run of removing an object's finalizers ends.
type TryRelease struct {
	answerType[kube.Fault]
	Ref kube.Ref
}

func (TryRelease) action() string { return "try the removal of finalizers with a dry-run" }

// TryRead asks how reading every stored object of a collection ends.
type TryRead struct {
	answerType[kube.Fault]
	Ref kube.Ref
}

func (TryRead) action() string { return "read the stored objects of CRDs" }

// ManagedVersions asks which versions the managedFields of a collection's objects name.
type ManagedVersions struct {
	answerType[map[string]VersionUse]
	Ref kube.Ref
}

func (ManagedVersions) action() string { return TryRead{}.action() }

// ProxyGet asks how a GET through the API server's Service proxy ends. The proxy
// takes the same network path as a webhook call, and verifies no certificate.
type ProxyGet struct {
	answerType[Call]
	Service manifest.ID
	Port    int32
}

func (ProxyGet) action() string { return "reach pods through the Service proxy" }

// Probe asks whether an endpoint answers the API server.
type Probe struct {
	answerType[Call]
	Owner manifest.ID
	Name  string
	// Patient waits for as long as the API server does, and not just a few seconds.
	Patient bool
}

func (Probe) action() string { return "probe webhooks and APIs with dry-runs" }

// A Call is the outcome of a ProxyGet or a Probe.
type Call struct {
	Outcome Outcome
	// Message says why it failed or proved nothing, or quotes the error with which it answered.
	Message string
}

// An Outcome is how a call ended.
type Outcome int

// The outcomes.
const (
	Unproven Outcome = iota
	Answered
	Failed
	// Hung means that nothing came back in time.
	Hung
)
