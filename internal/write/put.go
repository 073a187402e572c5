package write

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/migrate"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// noVersion is a resourceVersion that no object has. An apply that carries it creates
// the object, since a create ignores it, and meets a conflict if there is one already.
const noVersion = "1"

// put is the one place where a declared object is applied.
func (a *apply) put(ctx context.Context) *task.Blocker {
	var err error
	for _, prepare := range []func(context.Context) error{a.join, a.takeOver, a.reselect, a.updateOwnerReferences, a.unwire, a.replaceSpec, a.replace} {
		if err == nil && a.live != nil {
			err = prepare(ctx)
		}
	}
	if refused, ok := errors.AsType[*migrate.Refused](err); ok {
		return task.Fatal(a.planner.Locate(new(refused.Cause)))
	} else if err == nil {
		var applied *unstructured.Unstructured
		body := a.body()
		applied, err = a.client.Apply(ctx, a.ref, a.conditional(ctx, body))
		if replicas, scaled := plan.ScaledTo(a.deleted, body); err == nil && scaled {
			applied, err = a.client.Merge(ctx, a.ref, cluster.Patch{"metadata": map[string]any{"uid": applied.GetUID()}, "spec": map[string]any{"replicas": replicas}})
		}
		// An object from before server-side apply has only now had its fields given to a manager, to be taken over.
		if untracked := a.live != nil && !plan.Tracked(a.live); err == nil && applied.GetDeletionTimestamp() == nil && !untracked {
			a.remember(applied)
			return nil
		}
	}
	switch class := kube.Classify(err).Class; {
	case class == kube.None, class == kube.Conflict, class == kube.Immutable && a.deleted != nil && a.live == nil:
		a.stale = true
		return task.Again
	case a.deleted != nil && slices.Contains([]kube.Class{kube.Invalid, kube.UnknownField, kube.Denied, kube.Forbidden}, class):
		return a.successorRefused(a.guard.Failed(ctx, a.ref, err))
	case class == kube.Invalid && a.validAsNew(ctx):
		fault := kube.Classify(err)
		fault.Class = kube.Immutable
		b := a.task.Fault(fault)
		b.Patience = task.CachePatience // the server may have loaded a new schema in between
		if field := a.planner.KeptReplicas(a.item, a.live); field != "" {
			b.Cause.Fix = "Slipway keeps " + field + ", which the manifest lacks, so that the workload does not shrink. If that is what the server refuses, " +
				"remove it with kubectl edit, and apply again; otherwise " + b.Cause.Fix
		}
		return b
	case class == kube.NotServed, class == kube.NotFound, a.live == nil && !a.createsOnly(ctx):
		a.stale = true
	}
	return a.guard.Failed(ctx, a.ref, err)
}

func (a *apply) body() *unstructured.Unstructured {
	body := a.planner.Body(a.item, a.live)
	if a.shape != nil {
		return a.shape(body, a.live)
	}
	return body
}

// conditional returns a body that the API server takes only if the object is as it was read, or still absent.
func (a *apply) conditional(ctx context.Context, body *unstructured.Unstructured) *unstructured.Unstructured {
	if a.live != nil {
		return withVersion(body, a.live.GetResourceVersion())
	} else if a.createsOnly(ctx) {
		return withVersion(body, noVersion)
	}
	return body
}

// withVersion shares all but the metadata with its argument, which may be the declared object itself.
func withVersion(body *unstructured.Unstructured, resourceVersion string) *unstructured.Unstructured {
	metadata, _ := body.Object["metadata"].(map[string]any)
	copied := &unstructured.Unstructured{Object: maps.Clone(body.Object)}
	copied.Object["metadata"] = maps.Clone(metadata)
	copied.SetResourceVersion(resourceVersion)
	return copied
}

// createsOnly reports whether the server of the object's kind is known to treat noVersion as said there.
// An aggregated API need not, and Services did not before 1.23. Those are read just before their write.
func (a *apply) createsOnly(ctx context.Context) bool {
	if kinds.Builtin(a.item.ID.Group) {
		return !wiring.Is(a.item.ID, kinds.Service) || a.planner.Snapshot.Version.AtLeast(version.MajorMinor(1, 23))
	}
	definition, _ := a.Prober.Definition(ctx, a.item.Resource)
	return definition != nil
}

// The changes below come before an apply, which cannot make them.

func (a *apply) takeOver(ctx context.Context) error {
	if taken, changed := plan.TakenOver(a.live); changed {
		return a.changed(a.client.Replace(ctx, a.ref, a.live, taken))
	}
	return nil
}

// reselect replaces a Service's selector whole. Kubernetes 1.21 merges it key by
// key, so one that another manager wrote would stay, and match none of the new pods.
func (a *apply) reselect(ctx context.Context) error {
	if !wiring.Is(a.item.ID, kinds.Service) || a.planner.Snapshot.Version.AtLeast(version.MajorMinor(1, 22)) {
		return nil
	}
	declared, _, _ := unstructured.NestedMap(a.item.Unstructured.Object, "spec", "selector")
	live, _, _ := unstructured.NestedMap(a.live.Object, "spec", "selector")
	selector := maps.Clone(declared)
	for key := range live {
		if len(declared) > 0 && declared[key] == nil {
			selector[key] = nil
		}
	}
	if len(selector) == len(declared) {
		return nil
	}
	return a.changed(a.Patch(ctx, a.ref, a.live, cluster.Patch{"spec": map[string]any{"selector": selector}}))
}

// updateOwnerReferences is for a CRD that keeps a version, and no longer serves it.
func (a *apply) updateOwnerReferences(ctx context.Context) error {
	if !wiring.Is(a.item.ID, kinds.CRD) {
		return nil
	}
	live, _ := crd.Read(a.live)
	next, _ := crd.Read(a.body())
	if live == nil || next == nil {
		return nil
	}
	var going []string
	var staying string
	for _, version := range live.Served() {
		if !slices.Contains(next.Served(), version) {
			going = append(going, version)
		} else if staying != next.Storage() {
			staying = version
		}
	}
	return migrate.UpdateOwnerReferences(ctx, a.client, live, going, staying)
}

// unwire removes a conversion block whole, since an injector co-owns it.
func (a *apply) unwire(ctx context.Context) error {
	if !wiring.Is(a.item.ID, kinds.CRD) || len(wiring.Endpoints(a.live)) == 0 || len(wiring.Endpoints(a.body())) > 0 {
		return nil
	}
	conversion := map[string]any{"strategy": "None", "webhook": nil}
	if a.ref.Version != kinds.CRD.Version {
		conversion = map[string]any{"strategy": "None", "webhookClientConfig": nil, "conversionReviewVersions": nil}
	}
	return a.changed(a.Patch(ctx, a.ref, a.live, cluster.Patch{"spec": map[string]any{"conversion": conversion}}))
}

// replaceSpec gets a CRD over the differences between v1beta1 and v1.
func (a *apply) replaceSpec(ctx context.Context) error {
	if !wiring.Is(a.item.ID, kinds.CRD) {
		return nil
	}
	if replacement := crd.Replacement(a.body(), a.live); replacement != nil {
		return a.changed(a.client.Update(ctx, a.ref, replacement.Object))
	}
	return nil
}

// replace removes the fields that an apply would leave, although a first install would not have them.
func (a *apply) replace(ctx context.Context) error {
	replacement, err := observe.Replacement(ctx, a.client, a.planner, a.item, a.live, a.body())
	if replacement == nil || err != nil {
		return err
	}
	if err := a.changed(a.client.Replace(ctx, a.ref, a.live, replacement.Object)); err != nil {
		return err
	}
	if cause := a.planner.RemovedFields(a.item, replacement); cause != nil {
		a.task.Warn(cause)
	}
	return a.takeOver(ctx)
}

// validAsNew reports whether the server would create the object that it refuses to update. The manifest is then not at fault.
func (a *apply) validAsNew(ctx context.Context) bool {
	if a.live == nil || len(plan.NewAllocations(a.item, a.live)) > 0 {
		return false
	}
	created, _ := observe.FirstInstall(ctx, a.client, a.planner, a.item, a.live) // the refusal stands as it is
	return created != nil
}

func (a *apply) changed(live *unstructured.Unstructured, err error) error {
	if err == nil {
		a.live = live
	}
	return err
}
