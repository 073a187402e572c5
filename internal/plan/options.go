package plan

import "github.com/slipway-k8s/slipway/internal/event"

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
	event.ApplyOptions
	Operation Operation
	// DeleteTLSSecrets is the one option that only a delete has.
	DeleteTLSSecrets bool
}
