package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Diff lists the fields that a plan would change.
func Diff(ctx context.Context, client *cluster.Client, planner *plan.Planner, p *plan.Plan, redactor *redact.Redactor) ([]event.ObjectDiff, error) {
	steps := slices.DeleteFunc(slices.Clone(p.Steps), func(s *plan.Step) bool {
		return s.Change == "" || !s.Writes() || s.Action == event.ActionDelete && (planner.Item(s.ID) != nil || planner.Snapshot.Live[s.ID] == nil)
	})
	slices.SortStableFunc(steps, func(a, b *plan.Step) int { return a.ID.Compare(b.ID) })
	ids := make([]manifest.ID, len(steps))
	for i, step := range steps {
		ids[i] = step.ID
	}
	if err := redactMounted(ctx, client, planner, ids, redactor); err != nil {
		return nil, err
	}
	var definitions memo.Map[schema.GroupKind, *crd.Definition]
	return cluster.Map(steps, func(step *plan.Step) (event.ObjectDiff, error) {
		return redactor.ObjectDiff(compare(ctx, client, planner, step, func() *crd.Definition {
			definition, _ := definitions.Get(step.ID.GroupKind(), memo.Forever, func() (*crd.Definition, error) { return definitionOf(ctx, client, planner, planner.Item(step.ID)), nil })
			return definition
		})), context.Cause(ctx)
	})
}

func compare(ctx context.Context, client *cluster.Client, p *plan.Planner, step *plan.Step, definition func() *crd.Definition) event.ObjectDiff {
	diff := event.ObjectDiff{Object: p.Object(step.ID), Change: step.Change, Cause: step.Cause}
	if growth := step.Expansion; growth != nil {
		diff.Fields = []event.FieldDiff{{Path: "spec.resources.requests.storage", Before: strconv.Quote(growth.From.String()), After: strconv.Quote(growth.To.String())}}
	}
	if step.Action != event.ActionApply {
		return diff
	}
	item, live := p.Item(step.ID), p.Live(step.ID)
	taken, _ := plan.TakenOver(live)
	body := p.Body(item, taken)
	if live == nil && wiring.RunsPods(step.ID) {
		// This is only for the server's warnings, such as Pod Security's. It may fail for what the run creates first.
		_, _ = client.DryRun(ctx, item.Ref(), body)
	}
	switch {
	case step.UsesInstalled:
		marks, _ := p.Join(item, live)
		diff.Fields = plan.Compare(live, marks.On(live))
	case p.RepeatsHook(step):
		diff.Hook, diff.Fields = true, p.HookChanges(item)
	case live == nil:
		diff.Fields = plan.Compare(nil, body)
	case step.Change == event.Recreate || live.GetAPIVersion() != body.GetAPIVersion():
		diff.Fields = p.Estimate(item, definition())
	default:
		after, err := dryRun(ctx, client, p, item, taken, body)
		if err == nil {
			diff.Fields = withoutOthersChanges(ctx, client, item, p.Changes(item, definition(), after), live, after)
			break
		}
		if diff.Fields = p.Estimate(item, definition()); !kube.Is(err, kube.Forbidden) { // a lack of rights is told once
			diff.Cause = p.Cause("estimated", step.ID, "these fields are an estimate, because the API server refuses a dry-run for now: "+redact.Short(item.Content(), err.Error()), "")
		}
	}
	return diff
}

// withoutOthersChanges leaves out what someone else wrote between the read of an object and its dry-run.
func withoutOthersChanges(ctx context.Context, client *cluster.Client, item *plan.Item, fields []event.FieldDiff, read, tried *unstructured.Unstructured) []event.FieldDiff {
	if tried.GetResourceVersion() == read.GetResourceVersion() {
		return fields
	}
	now, _ := client.Get(ctx, item.Ref()) // the diff can do without
	if now == nil {
		return fields
	}
	theirs := plan.Compare(read, now)
	return slices.DeleteFunc(fields, func(f event.FieldDiff) bool { return slices.Contains(theirs, f) })
}

// definitionOf returns the CRD of a custom resource, from the bundle or the cluster, or nil.
func definitionOf(ctx context.Context, client *cluster.Client, p *plan.Planner, item *plan.Item) *crd.Definition {
	if definition := p.World.Definition(item.ID.GroupKind()); definition != nil || kinds.Builtin(item.ID.Group) {
		return definition
	}
	live, _ := client.Get(ctx, kube.At(kinds.CRD, "", item.Resource.Plural+"."+item.ID.Group)) // an estimate can do without
	if live == nil {
		return nil
	}
	definition, _ := crd.Read(live)
	return definition
}

// redactMounted adds the values of the Secrets outside the bundle that the workloads
// among some objects use, as far as the caller may read them. A value may be moving there from a pod's spec.
func redactMounted(ctx context.Context, client *cluster.Client, p *plan.Planner, shown []manifest.ID, redactor *redact.Redactor) error {
	outside := map[manifest.ID]bool{}
	for _, id := range shown {
		item := p.Item(id)
		if item == nil || !wiring.RunsPods(id) || p.Live(id) == nil {
			continue
		}
		for _, secret := range wiring.ReadWorkload(item.Content()).UsesOf(kinds.Secret) {
			if p.Item(secret) == nil && p.Snapshot.Live[secret] == nil {
				outside[secret] = true
			}
		}
	}
	return cluster.Each(slices.Collect(maps.Keys(outside)), func(id manifest.ID) error {
		secret, err := client.Get(ctx, kube.At(kinds.Secret, id.Namespace, id.Name))
		if err != nil && !kube.Is(err, kube.Forbidden) {
			return fmt.Errorf("cannot read %s, whose values are to be masked: %w", id, err)
		}
		redactor.Add(redact.Known{Values: redact.Values(secret)})
		return nil
	})
}
