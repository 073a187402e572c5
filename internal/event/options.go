package event

import "time"

// RunOptions are common to every kind of run.
type RunOptions struct {
	// Timeout bounds the run. Zero means DefaultTimeout.
	Timeout time.Duration
	// OnEvent, if set, is told of the run's progress, one event at a time. The
	// run waits for it to return.
	OnEvent func(Event)
}

// A Wait says how much a run waits for. Whatever a later write needs is always waited for.
type Wait string

// The degrees of waiting.
const (
	// WaitAll waits for every object that reports readiness. It is the default.
	WaitAll Wait = "all"
	// WaitAPIs waits until CRDs are established, and webhooks and aggregated APIs answer.
	WaitAPIs Wait = "apis"
	// WaitNone waits for nothing else.
	WaitNone Wait = "none"
)

// ApplyOptions shape an apply or a rollback. The zero value is the default.
// The planner reads this very struct, so a new option is declared only here.
type ApplyOptions struct {
	RunOptions
	Wait Wait
	// NoWaitFor exempts objects from waiting, as KIND, KIND/NAME or KIND/NAMESPACE/NAME.
	NoWaitFor []string
	// HealthCheckExprs say when objects of some kinds are ready, in place of the built-in rules. They are
	// recorded with the revision. If they are nil, a rollback or a saved plan uses those that it has recorded.
	HealthCheckExprs []HealthCheck
	// NoHooks leaves out the objects that are Helm hooks.
	NoHooks bool
	// NoPrune leaves the objects that are no longer declared, and keeps their records.
	NoPrune bool
	// AllowShrink prunes even when a source is empty or left out, or half of the objects would go.
	AllowShrink bool
	// AllowNamespaceChange lets the bundle, or objects of it, move to another namespace.
	AllowNamespaceChange bool
	// AllowRecreate also recreates, after a backup, a LoadBalancer Service and an
	// object that holds what others wrote, if a field that cannot change does.
	AllowRecreate bool
	// RequireNamespace, if set, refuses the run unless the bundle was applied in that namespace.
	RequireNamespace string
	// TakeOwnership adopts objects that another tool or bundle claims.
	TakeOwnership bool
	// ReplaceCRDs installs the bundle's copy of a shared CRD even if the cluster's is newer, or serves more versions.
	ReplaceCRDs bool
	// AcceptDataLoss changes a CRD even if stored objects lose data, to its schema or its conversion, or become invalid, after a backup of those.
	AcceptDataLoss bool
	// DeleteData also prunes what holds data that the bundle did not declare, after a backup.
	DeleteData bool
	// Backup is the file for that backup. If it holds an earlier backup, the new
	// one gets a numbered name beside it; no other file may be there. Empty means
	// a new file in the user's state folder: on Linux, slipway under $XDG_STATE_HOME
	// or ~/.local/state. The result has its path.
	Backup string
	// RollbackOnFailure applies the last revision that converged if the run fails or
	// times out, and deletes the bundle again if the run created it. Neither deletes
	// data. That second run has a Timeout of its own, and the result's Rollback tells of it.
	RollbackOnFailure bool
	// Plan, if set, is the Saved field of an earlier plan. If the run would now
	// make other writes or deletions, it is refused and says what differs.
	Plan *SavedPlan
	// NoSave leaves Saved out of a plan that is only to be shown, which spares a request and the digests.
	NoSave bool
	// KubeVersion, such as "1.34", is the version of Kubernetes that an offline plan checks objects and renders charts for.
	// With a cluster it has no effect.
	KubeVersion string
}

// Allow returns how long a caller has to allow for a call with these options, if one run may take a time.
func (o ApplyOptions) Allow(run time.Duration) time.Duration {
	if o.RollbackOnFailure {
		return 2 * run
	}
	return run
}
