// Package remove deletes objects, each by its UID. No other package does, apart
// from the one that keeps Slipway's own state.
//
// A step deletes the object that its plan saw, with the descendants that are not
// data, and asks the plan's rules again just before it does.
package remove

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/prove"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/internal/write"
)

// listAge is how long steps share a list.
const listAge = 2 * time.Second

// A Remover performs the steps of one run that delete. It is safe for concurrent use.
type Remover struct {
	Client    *cluster.Client
	Planner   *plan.Planner
	Plan      *plan.Plan
	Writer    *write.Writer
	Prover    *prove.Prover
	Discovery *observe.Discovery
	Owners    *observe.Owners
	// Wanted reports whether another bundle has come to declare an object. It may be nil.
	Wanted func(manifest.ID) bool
	// RecordOrphans saves records in the inventory before it returns, for a run that is killed.
	RecordOrphans func(context.Context, []state.Record) error

	dataIndex memo.Map[kube.Ref, dependents]
	children  memo.Map[string, dependents]
	users     memo.Map[string, observe.Users]
	sweeps    memo.Map[struct{}, struct{}]
	backedUp  memo.Map[struct{}, struct{}]
	// spared holds the identities of the descendants that stay.
	spared sync.Map
	// deletedEarly holds each earlyDeletion that has set out to delete its object.
	deletedEarly sync.Map
}

// Unchanged deletes an object unless someone has written it since it was seen.
func Unchanged(ctx context.Context, client *cluster.Client, ref kube.Ref, seen *unstructured.Unstructured) error {
	return client.DeleteUnchanged(ctx, ref, seen)
}

// FailedHook deletes the hook that a step has waited for in vain, if it has failed and asks for that.
// It is best effort, since the next run replaces the hook anyway.
func (r *Remover) FailedHook(ctx context.Context, t *task.Task) {
	if !t.Step.DeletesIfFailed {
		return
	}
	applied := r.Writer.Applied(t.Step.ID)
	if live, _ := r.Client.Get(ctx, applied.Ref); live != nil && ready.Judge(live, nil).Phase == ready.Failed {
		_ = r.Client.Delete(ctx, applied.Ref, applied.Record.UID, metav1.DeletePropagationBackground)
	}
}

// ForRecreate deletes an object that its step creates anew, and reports whether it is gone at once. No data goes with it.
func (r *Remover) ForRecreate(ctx context.Context, t *task.Task, guard *write.Guard, ref kube.Ref, live *unstructured.Unstructured) (gone bool, _ *task.Blocker) {
	if cause := r.Planner.ForbidsRecreate(t.Item, live); cause != nil {
		return false, task.Fatal(cause)
	}
	if r.Planner.LostInRecreate(t.Item, live) != "" || r.Writer.Backup.File != nil && wiring.Is(t.Step.ID, kinds.Secret) {
		if err := r.Writer.Backup.Save(live); err != nil {
			return false, write.BackupFailed(t, err)
		}
	}
	if plan.AdoptsPods(t.Item.Content(), live) {
		if err := r.forgetGeneration(ctx, live); err != nil {
			return false, guard.Failed(ctx, ref, err)
		}
	}
	// A workload leaves all its descendants to its successor.
	policy := metav1.DeletePropagationOrphan
	if _, hasChildren := plan.ChildResource(t.Step.ID); !hasChildren {
		if spares, err := r.protect(ctx, t, live); err != nil {
			return false, guard.Failed(ctx, ref, err)
		} else if !spares {
			policy = metav1.DeletePropagationBackground
		}
	}
	// What has no finalizer is gone with the reply, and is missed for as short a time as can be.
	gone = policy == metav1.DeletePropagationBackground && len(live.GetFinalizers()) == 0 && !wiring.Is(t.Step.ID, kinds.Pod)
	return gone, guard.Failed(ctx, ref, r.Client.Delete(ctx, ref, t.Step.UID, policy))
}

// Spared returns a warning that names what outlives its owner, or nil. It is not the bundle's, so it has no outcome.
func (r *Remover) Spared() *event.Cause {
	var names []string
	for id := range r.spared.Range {
		names = append(names, id.(manifest.ID).String())
	}
	if slices.Sort(names); len(names) == 0 {
		return nil
	}
	message := names[0] + " stays, although its owner is deleted"
	if len(names) > 1 {
		message = fmt.Sprintf("%s and %d more stay, although their owners are deleted", names[0], len(names)-1)
	}
	return &event.Cause{ID: "spared", Message: message, Evidence: names, Fix: "TLS Secrets, volumes and other data are not deleted with their owner; delete by hand what is no longer needed"}
}
