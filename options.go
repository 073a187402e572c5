package slipway

import (
	"cmp"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// DefaultTimeout bounds a run unless its options say otherwise.
const DefaultTimeout = 10 * time.Minute

type (
	// RunOptions are common to every kind of run: its Timeout, and OnEvent for its progress.
	RunOptions = event.RunOptions
	// ApplyOptions shape an apply or a rollback. They are the flags of `slipway apply`,
	// such as NoPrune and TakeOwnership. The zero value is the default.
	ApplyOptions = event.ApplyOptions
	// A HealthCheck says in CEL when the objects of a kind are healthy, in the form of an item of Flux's healthCheckExprs.
	HealthCheck = event.HealthCheck
	// A Wait says how much a run waits for. Whatever a later write needs is always waited for.
	Wait = event.Wait
)

// The degrees of waiting: for every object, which is the default, only for APIs, or for nothing else.
const (
	WaitAll  = event.WaitAll
	WaitAPIs = event.WaitAPIs
	WaitNone = event.WaitNone
)

// DeleteOptions shape a delete. The zero value keeps all data.
type DeleteOptions struct {
	RunOptions
	// NoHooks runs no Helm hooks.
	NoHooks bool
	// DeleteData also deletes the CRDs, namespaces, volumes and Secrets that hold
	// what the bundle did not declare, after a backup.
	DeleteData bool
	// DeleteTLSSecrets also deletes the TLS Secrets of deleted certificates and,
	// with DeleteData, those in the bundle's namespaces, after a backup.
	DeleteTLSSecrets bool
	// IgnoreDependents deletes a bundle of a platform although others of it need the bundle.
	IgnoreDependents bool
	// RequireNamespace is as in ApplyOptions.
	RequireNamespace string
	// Backup and Plan are as in ApplyOptions.
	Backup string
	Plan   *SavedPlan
}

// MigrateOptions shape a migration. The zero value rewrites the objects in the
// current storage version, and forgets that any other was stored.
type MigrateOptions struct {
	RunOptions
	// To makes another version the storage version first.
	To string
	// Remove lists versions to take out of the CRD afterwards.
	Remove []string
	// AcceptDataLoss migrates objects even if conversion loses some of their data, or
	// cannot be checked, after a backup of them in their old version.
	AcceptDataLoss bool
	// Backup is as in ApplyOptions.
	Backup string
}

// newRequest checks a bundle's name and the options of its run.
func newRequest(name string, operation plan.Operation, o ApplyOptions) (engine.Request, error) {
	o.Wait = cmp.Or(o.Wait, WaitAll)
	_, err := wiring.ParsePatterns(o.NoWaitFor)
	if o.Wait != WaitAll && o.Wait != WaitAPIs && o.Wait != WaitNone {
		err = invalid(fmt.Sprintf("cannot wait for %q", o.Wait), "choose all, apis or none")
	} else if err != nil {
		err = invalid("invalid object not to wait for: "+err.Error(), "")
	}
	if o.HealthCheckExprs == nil && o.Plan != nil {
		o.HealthCheckExprs = o.Plan.HealthCheckExprs
	}
	return engine.Request{Name: name, Options: plan.Options{ApplyOptions: o, Operation: operation}}, cmp.Or(checkLabel("bundle name", name), err, checkHealthChecks(o.HealthCheckExprs))
}

func checkHealthChecks(checks []HealthCheck) error {
	var mistakes mistakeList
	_, bad := ready.Compile(checks)
	for _, m := range bad {
		mistakes.add(fmt.Sprintf("health check %d, for %s: %s", m.Index+1, cmp.Or(checks[m.Index].Kind, "all kinds"), m.Message), "")
	}
	return mistakes.err()
}
