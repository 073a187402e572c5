package plan

import "github.com/slipway-k8s/slipway/internal/wiring"

// A Wait says how much a run waits for, beyond what its own writes need.
type Wait string

// The degrees of waiting.
const (
	WaitAll  Wait = "all"
	WaitAPIs Wait = "apis"
	WaitNone Wait = "none"
)

// An Operation is the kind of run. Its value is the second half of a Helm hook's event.
type Operation string

// The operations. An upgrade of a bundle that has never converged counts as an install.
const (
	Install  Operation = "install"
	Upgrade  Operation = "upgrade"
	Rollback Operation = "rollback"
	Delete   Operation = "delete"
)

// Options are the user's choices for a run.
type Options struct {
	Operation Operation
	Wait      Wait
	NoWaitFor []wiring.Pattern

	NoHooks, NoPrune, AllowShrink, TakeOwnership bool
	AcceptDataLoss, DeleteData, DeleteTLSSecrets bool

	AllowNamespaceChange, AllowRecreate bool
	// Namespace, if set, has to be the one that is recorded for the bundle.
	Namespace string
}
