package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/migrate"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A removal is the state of one object's deletion, across its attempts.
type removal struct {
	passage
	record *state.Record
	ref    kube.Ref
	// deleted is the object as it was when its deletion was asked for.
	deleted  *unstructured.Unstructured
	sentinel string
	lineage  lineage
}

func (t *task) newRemoval() *removal {
	return &removal{passage: passage{task: t}, record: t.step.Record, lineage: lineage{task: t, recorded: true}}
}

func (t *task) delete(ctx context.Context) *event.Cause {
	d := t.newRemoval()
	if t.change = event.Delete; !t.step.Writes() {
		t.retain(t.step.Cause)
		return nil
	}
	if d.record == nil {
		d.record = &t.applied(t.step.ID).record
	}
	var known bool
	if d.ref, known = t.locate(t.step.ID); !known {
		return t.forgetUnserved(ctx)
	}
	if cause := t.until(ctx, func() *obstacle { return d.attempt(ctx) }); cause != nil || d.deleted == nil {
		return cause
	}
	if workload := wiring.ReadWorkload(d.deleted); workload != nil && !workload.Finishes() && !wiring.Is(t.step.ID, kinds.Pod) {
		return t.podsGone(ctx, workload)
	}
	return t.unloaded(ctx, d.sentinel)
}

// locate picks a version that is still served when the step runs, after any migration.
func (t *task) locate(id manifest.ID) (kube.Ref, bool) {
	if w := t.applied(id); w != nil {
		return w.ref, true
	}
	r, known := served(t.catalog, id, "")
	definition := t.plan.World.Definition(id.GroupKind())
	if t.plan.Step(wiring.IDOf(kinds.CRD, "", r.String()), event.ActionApply) == nil {
		definition = nil
		if live := t.plan.Snapshot.Live[wiring.IDOf(kinds.CRD, "", r.String())]; live != nil {
			definition, _ = crd.Read(live)
		}
	}
	if known && definition != nil {
		r = plan.Readable(definition)
	}
	return kube.At(r, id.Namespace, id.Name), known
}

// forgetUnserved drops the record of an object whose kind is gone. A group that
// does not answer is not gone, unless this run removes it too.
func (t *task) forgetUnserved(ctx context.Context) *event.Cause {
	group := t.step.ID.Group
	if !t.catalog.Silent(group) {
		return nil
	}
	for _, record := range t.plan.Stale() {
		if endpoints := wiring.Endpoints(t.plan.Snapshot.Live[record.ID]); len(endpoints) > 0 && endpoints[0].API.Group == group {
			t.keep(t.because("api-down", t.step.ID.String()+" cannot be reached, since its API does not answer, and that API goes too", ""))
			return nil
		}
	}
	d := t.newRemoval()
	return t.until(ctx, func() *obstacle {
		catalog, err := t.discovered(ctx, time.Second)
		if err != nil {
			return t.hindrance(err)
		}
		if r, known := served(catalog, t.step.ID, ""); known {
			d.ref = kube.At(r, t.step.ID.Namespace, t.step.ID.Name)
			return d.attempt(ctx)
		}
		if catalog.Silent(group) {
			return t.silentGroup(errors.New("discovery fails for it"))
		}
		return nil
	})
}

func (t *task) keep(cause *event.Cause) { t.change, t.kept = event.Keep, cause }

func (t *task) retain(cause *event.Cause) { t.change, t.kept, t.retained = event.Keep, cause, true }

func (d *removal) attempt(ctx context.Context) *obstacle {
	live, err := d.client.Get(ctx, d.ref)
	switch {
	case err != nil:
		return d.hindrance(ctx, d.ref, err)
	case d.deleted != nil && (live == nil || live.GetUID() != d.deleted.GetUID()):
		return d.lineage.finish(ctx)
	case d.deleted != nil:
		return cmp.Or(d.lineage.finish(ctx), d.lingering(d.ref))
	}
	d.change, d.kept, d.retained = event.Delete, nil, false
	holding, err := d.holding(ctx, live)
	if err != nil {
		return d.task.hindrance(err)
	}
	fate, cause := d.fate(live, holding)
	if holding.Passing && d.step.Change != event.Keep {
		return d.unlisted(holding) // to keep it would give it up for good
	}
	switch fate {
	case plan.Gone:
		if live == nil {
			return d.lineage.finish(ctx) // the reply to an earlier attempt may have been lost
		}
		d.keep(d.because("adopted", d.step.ID.String()+" has a controller again", ""))
		return nil
	case plan.Disowned:
		d.keep(cause)
		return nil
	case plan.Kept:
		d.keep(cause)
		d.unwireLate(ctx, live)
		return d.hindrance(ctx, d.ref, d.release(ctx, live))
	case plan.Retained:
		d.retain(cause)
		d.unwireLate(ctx, live)
		return d.hindrance(ctx, d.ref, d.remark(ctx, live, map[string]any{}, map[string]any{manifest.RetainedAnnotation: "true"}))
	}
	if o := d.backUpFirst(ctx); o != nil {
		return o
	}
	// What a controller put back since the purge must not take its Secrets along with the CRD.
	if wiring.Is(d.step.ID, kinds.CRD) && len(holding.Data)+holding.Descendants > 0 && live.GetDeletionTimestamp() == nil {
		if o := d.newPurge().attempt(ctx); o != nil {
			return o
		}
	}
	return d.destroy(ctx, live, fate)
}

// unlisted is the obstacle of a container whose contents are not known.
func (t *task) unlisted(holding plan.Holding) *obstacle {
	p := prognosisOf(kube.Other)
	if holding.Passing {
		p = prognosisOf(kube.Transient)
	}
	return &obstacle{patience: p.patience, cause: t.because(p.id, "cannot list what "+t.step.ID.String()+" holds: "+holding.Failure, p.fix)}
}

// unwireLate serves a CRD that was empty when the plan was made, and is not now.
// Its objects are new, so they are stored in the version that stays.
func (d *removal) unwireLate(ctx context.Context, live *unstructured.Unstructured) {
	if !wiring.Is(d.step.ID, kinds.CRD) || !d.plan.LosesConversion(live) {
		return
	}
	m := d.plan.Migration(d.step.ID, live)
	if _, err := migrate.Run(ctx, d.client, d.step.ID.Name, migrate.Options{To: m.To, Remove: m.Remove, Unwire: m.Unwire}); err != nil {
		d.warn(*d.because("left-dangling", d.step.ID.String()+" stays, and still names its conversion webhook: "+err.Error(),
			"apply the bundle again, and delete it again"))
	}
}

// holding returns what the deletion would hit now, unless the plan has ruled it out.
func (d *removal) holding(ctx context.Context, live *unstructured.Unstructured) (holding plan.Holding, err error) {
	switch {
	case live == nil || d.step.Change == event.Keep:
		holding = d.plan.Snapshot.Holdings[d.step.ID]
	case plan.Container(d.step.ID):
		holding = d.family().holding(ctx, live, nil)
	case plan.PodsNeed(d.step.ID) && d.step.Item == nil:
		holding.Users, err = d.usersNow(ctx, d.step.ID)
	}
	return holding, err
}

// fate never deletes what the plan, which the user may have confirmed, said would stay.
func (d *removal) fate(live *unstructured.Unstructured, holding plan.Holding) (plan.Fate, *event.Cause) {
	fate, cause := d.plan.Fate(d.record, live, holding)
	switch {
	case fate.Goes() && d.step.Retains:
		return plan.Retained, d.step.Cause
	case fate.Goes() && d.step.Change == event.Keep:
		return plan.Kept, d.step.Cause
	}
	return fate, cause
}

func (d *removal) destroy(ctx context.Context, live *unstructured.Unstructured, fate plan.Fate) *obstacle {
	if d.record.Orphan {
		if o := d.handedOver(ctx, d.step.ID); o != nil {
			return o
		}
	}
	if fate == plan.BackedUp {
		if err := d.backUp(ctx, live); err != nil {
			return d.backupFailed(err)
		}
	}
	if wiring.Registers(d.step.ID) && (len(d.plan.DoomedServices()) > 0 || d.plan.RemovesOperator()) {
		d.sentinel = d.withSentinel(ctx, d.ref)
	}
	if live.GetDeletionTimestamp() == nil {
		if err := d.lineage.remove(ctx, d.ref, live); err != nil {
			return d.hindrance(ctx, d.ref, err)
		}
	}
	d.deleted = live
	return again
}

func (t *task) lingering(ref kube.Ref) *obstacle {
	o := t.awaiting("it is terminating")
	o.cause = t.because("not-deleted", ref.ID().String()+" is still terminating", "pass a longer --timeout; `slipway doctor` names what holds it")
	o.diagnose = t.whatHolds(ref)
	return o
}

// release takes the bundle's marks off a kept object, so that anyone can adopt it.
func (d *removal) release(ctx context.Context, live *unstructured.Unstructured) error {
	return d.remark(ctx, live, map[string]any{manifest.BundleLabel: nil}, map[string]any{manifest.StateAnnotation: nil, manifest.RetainedAnnotation: nil})
}

// remark sets or removes labels and annotations of an object that stays.
func (d *removal) remark(ctx context.Context, live *unstructured.Unstructured, labels, annotations map[string]any) error {
	_, err := d.client.Merge(ctx, d.ref, cluster.Patch{"metadata": map[string]any{"uid": live.GetUID(), "labels": labels, "annotations": annotations}})
	if kube.Absent(err) {
		return nil
	}
	return err
}

// podsGone lets a workload's pods finish with what they use. Meanwhile it
// removes the registrations that they put back.
func (t *task) podsGone(ctx context.Context, workload *wiring.Workload) *event.Cause {
	registers := slices.ContainsFunc(t.plan.Steps, func(s *plan.Step) bool { return s.Action == event.ActionSweep && s.ID.Kind != "" })
	began := time.Now()
	return t.until(ctx, func() *obstacle {
		if registers {
			_ = t.sweepAll(ctx) // the last sweep reports a failure
		}
		pods, err := t.pods(ctx, workload)
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
			// The garbage collector may be stuck, and a pod without an owner does no harm.
			return overdue(pod) || finished(pod) || pod.DeletionTimestamp == nil && time.Since(began) > time.Minute
		})
		if err != nil || len(pods) == 0 {
			return t.hindrance(err)
		}
		o := t.awaiting("pod " + pods[0].Name + " is still there")
		if registers {
			o.poll = 25 * time.Millisecond
		}
		return o
	})
}
