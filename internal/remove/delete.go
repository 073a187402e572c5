package remove

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/internal/write"
)

// A deletion is the state of one object's delete step, across its attempts.
type deletion struct {
	*Remover
	task    *task.Task
	guard   *write.Guard
	cascade *cascade
	record  *state.Record
	ref     kube.Ref
	// deleted is the object as it was when its deletion was asked for.
	deleted  *unstructured.Unstructured
	sentinel string
}

// Delete deletes the step's object and waits until it is gone, or keeps it and says why.
func (r *Remover) Delete(ctx context.Context, t *task.Task) *event.Cause {
	if t.Result.Change = event.Delete; !t.Step.Writes() {
		t.Result = plan.Result{Change: event.Keep, Kept: t.Step.Cause, Retained: true}
		return nil
	}
	d := r.newDeletion(t)
	if d.record == nil {
		d.record = &r.Writer.Applied(t.Step.ID).Record
	}
	var served bool
	if d.ref, served = r.locate(t, t.Step.ID); !served {
		return d.unserved(ctx)
	}
	return d.run(ctx)
}

func (r *Remover) newDeletion(t *task.Task) *deletion {
	return &deletion{Remover: r, task: t, guard: r.Writer.Guard(t), cascade: &cascade{Remover: r, task: t, recorded: true}, record: t.Step.Record}
}

func (d *deletion) run(ctx context.Context) *event.Cause {
	t := d.task
	if cause := t.Until(ctx, func() *task.Blocker { return d.attempt(ctx) }); cause != nil || d.deleted == nil {
		return cause
	}
	if workload := wiring.ReadWorkload(d.deleted); workload != nil && !workload.Finishes() && !wiring.Is(t.Step.ID, kinds.Pod) {
		return d.podsGone(ctx, t, workload)
	}
	return d.Prover.Unloaded(ctx, t, d.sentinel)
}

// locate picks a version that is still served when the step runs, after any migration.
func (r *Remover) locate(t *task.Task, id manifest.ID) (kube.Ref, bool) {
	if applied := r.Writer.Applied(id); applied != nil {
		return applied.Ref, true
	}
	resource, served := r.Planner.Snapshot.Catalog.Preferred(id.GroupKind())
	var definition *crd.Definition
	if name := wiring.IDOf(kinds.CRD, "", resource.String()); t.Find(name, event.ActionApply) != nil {
		definition = r.Planner.World.Definition(id.GroupKind())
	} else if live := r.Planner.Snapshot.Live[name]; live != nil {
		definition, _ = crd.Read(live)
	}
	if served && definition != nil {
		resource = definition.Readable()
	}
	return kube.At(resource, id.Namespace, id.Name), served
}

// unserved drops the record of an object whose kind is gone. A group that does
// not answer is not gone, unless this run removes it too.
func (d *deletion) unserved(ctx context.Context) *event.Cause {
	t, id := d.task, d.task.Step.ID
	if !d.Planner.Snapshot.Catalog.Silent(id.Group) {
		return nil
	}
	for _, record := range d.Planner.Stale() {
		if endpoints := wiring.Endpoints(d.Planner.Snapshot.Live[record.ID]); len(endpoints) > 0 && endpoints[0].API.Group == id.Group {
			d.keep(t.About("api-down", "cannot be deleted, because its API is down; the APIService is being deleted too", ""))
			return nil
		}
	}
	return t.Until(ctx, func() *task.Blocker {
		catalog, err := d.Discovery.Catalog(ctx, time.Second)
		if err != nil {
			return t.Failed(err)
		}
		if resource, served := catalog.Preferred(id.GroupKind()); served {
			d.ref = kube.At(resource, id.Namespace, id.Name)
			return d.attempt(ctx)
		} else if catalog.Silent(id.Group) {
			return d.Discovery.GroupDown(t, errors.New("discovery fails for it"))
		}
		return nil
	})
}

func (d *deletion) keep(cause *event.Cause) {
	d.task.Result = plan.Result{Change: event.Keep, Kept: cause}
}

func (d *deletion) attempt(ctx context.Context) *task.Blocker {
	t := d.task
	live, err := d.Client.Get(ctx, d.ref)
	switch {
	case err != nil:
		return d.guard.Failed(ctx, d.ref, err)
	case d.deleted != nil && live != nil && live.GetUID() == d.deleted.GetUID():
		if d.cascade.pace != nil {
			return terminating(t, d.ref) // its pods still name it as their owner
		}
		return cmp.Or(d.cascade.finish(ctx), terminating(t, d.ref))
	case d.deleted != nil, live == nil: // the reply to an earlier attempt may have been lost
		t.Result = plan.Result{Change: event.Delete}
		return d.cascade.finish(ctx)
	}
	impact, err := d.impact(ctx, live)
	if err != nil {
		return t.Failed(err)
	} else if impact.Passing && t.Step.Change != event.Keep {
		return unlisted(t, impact) // to keep it would give it up for good
	}
	switch fate, cause := d.Planner.RecheckFate(t.Step, d.record, live, impact); fate {
	case plan.Gone:
		d.keep(t.About("adopted", "was adopted by a new owner, which now manages it", ""))
	case plan.Disowned:
		d.keep(cause)
	case plan.Shared:
		d.keep(cause)
		return d.mark(ctx, live, d.Planner.Leave(d.record, live))
	case plan.Kept, plan.Retained:
		d.keep(cause)
		return d.leave(ctx, live, fate == plan.Retained)
	default:
		t.Result = plan.Result{Change: event.Delete}
		return d.delete(ctx, live, fate, impact)
	}
	return nil
}

// impact returns what the deletion would hit now, unless the plan has ruled it out.
func (d *deletion) impact(ctx context.Context, live *unstructured.Unstructured) (impact plan.Impact, err error) {
	switch id := d.task.Step.ID; {
	case d.task.Step.Change == event.Keep:
		impact = d.Planner.Snapshot.Impacts[id]
	case plan.Container(id):
		impact = d.Owners.Impact(ctx, live, nil)
	case plan.PodsNeed(id) && d.task.Item == nil:
		var users observe.Users
		users, err = d.users.Get(id.Namespace, listAge, func() (observe.Users, error) { return d.Owners.Users(ctx, id.Namespace) })
		impact.Users = users[id]
	}
	impact.Wanted = d.Wanted != nil && d.task.Item == nil && !d.record.Orphan && d.Wanted(d.task.Step.ID)
	return impact, err
}

// unlisted is the blocker of a container whose contents are not known.
func unlisted(t *task.Task, impact plan.Impact) *task.Blocker {
	fault := kube.Fault{Class: kube.Other, Message: "cannot list what " + t.Step.ID.String() + " holds: " + impact.Failure}
	if impact.Passing {
		fault.Class = kube.Transient
	}
	return t.Fault(fault)
}

// leave marks an object as retained, or else takes the bundle's marks off it, so that anyone can adopt it.
func (d *deletion) leave(ctx context.Context, live *unstructured.Unstructured, retained bool) *task.Blocker {
	t := d.task
	// Such a CRD was empty when the plan was made. Its objects are new, so they are stored in the version that stays.
	if wiring.Is(t.Step.ID, kinds.CRD) && d.Planner.LosesConversion(live) {
		if _, b := d.Writer.MigrateOnce(ctx, t, d.Planner.Migration(t.Step.ID, live)); b == task.Again {
			return b
		} else if b != nil {
			t.Warn(t.Cause("left-dangling", t.Step.ID.String()+" stays, and still names its conversion webhook: "+b.Cause.Message, "apply the bundle again, and delete it again"))
		}
	}
	labels, annotations := map[string]*string{manifest.BundleLabel: nil}, map[string]*string{manifest.StateAnnotation: nil, manifest.RetainedAnnotation: nil, manifest.UsersAnnotation: nil, manifest.UsedElsewhereAnnotation: nil}
	if t.Result.Retained = retained; retained {
		labels, annotations = nil, map[string]*string{manifest.RetainedAnnotation: new("true")}
	}
	return d.mark(ctx, live, plan.Marks{Labels: labels, Annotations: annotations})
}

// mark changes the marks of an object as it was judged. If it has changed since, as when another bundle has adopted it, the step judges it again.
func (d *deletion) mark(ctx context.Context, live *unstructured.Unstructured, marks plan.Marks) *task.Blocker {
	if _, err := d.Writer.MarkUnchanged(ctx, d.ref, live, marks); !kube.Absent(err) {
		return d.guard.Failed(ctx, d.ref, err)
	}
	return nil
}

func (d *deletion) delete(ctx context.Context, live *unstructured.Unstructured, fate plan.Fate, impact plan.Impact) *task.Blocker {
	t := d.task
	b := d.backUpFirst(ctx, t)
	// What a controller put back since the purge must not take its Secrets along with the CRD.
	if b == nil && wiring.Is(t.Step.ID, kinds.CRD) && len(impact.Data)+impact.Descendants > 0 && live.GetDeletionTimestamp() == nil {
		b = d.newPurge(t).attempt(ctx)
	}
	if b == nil && d.record.Orphan {
		b = d.replaced(ctx, t)
	}
	if b != nil {
		return b
	}
	if fate == plan.BackedUp {
		if err := d.backUp(ctx, live); err != nil {
			return write.BackupFailed(t, err)
		}
	}
	if wiring.Registers(t.Step.ID) && (len(d.Planner.ServicesToDelete()) > 0 || d.Planner.RemovesOperator()) {
		d.sentinel = d.Prover.AddSentinel(ctx, t)
	}
	if live.GetDeletionTimestamp() == nil {
		if err := d.cascade.delete(ctx, d.ref, live); err != nil {
			return d.guard.Failed(ctx, d.ref, err)
		}
	}
	d.deleted = live
	return task.Again
}

func terminating(t *task.Task, ref kube.Ref) *task.Blocker {
	b := t.Waiting("it is terminating")
	b.Cause = t.Cause("not-deleted", ref.ID().String()+" is still terminating", advice.LongerTimeout()+"; "+advice.Slipway.Quoted("doctor")+" says what blocks it")
	b.Diagnose = t.WhyTerminating(ref)
	return b
}

// podsGone lets a workload's pods finish with what they use. Meanwhile it removes the registrations that they put back.
func (r *Remover) podsGone(ctx context.Context, t *task.Task, workload *wiring.Workload) *event.Cause {
	registers := slices.ContainsFunc(r.Plan.Steps, func(s *plan.Step) bool { return s.Action == event.ActionSweep && s.ID.Kind != "" })
	began := time.Now()
	return t.Until(ctx, func() *task.Blocker {
		if registers { // the last sweep reports a failure
			_, _ = r.sweeps.Get(struct{}{}, 20*time.Millisecond, func() (struct{}, error) { return struct{}{}, r.sweepAll(ctx) })
		}
		pods, err := observe.Pods(ctx, r.Client, workload)
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
			// The garbage collector may be stuck, and a pod without an owner does no harm.
			return observe.Spent(pod) || pod.DeletionTimestamp == nil && time.Since(began) > time.Minute
		})
		if err != nil || len(pods) == 0 {
			return t.Failed(err)
		}
		b := t.Waiting("pod " + pods[0].Name + " is still there")
		if registers {
			b.Poll = 25 * time.Millisecond
		}
		return b
	})
}
