package plan

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Describe returns a step for the user, without its needs.
func (p *Planner) Describe(step *Step) event.Step {
	described := event.Step{ID: step.Index + 1, Action: step.Action, Change: step.Change, Summary: step.Summary, Cause: step.Cause}
	if step.ID != (manifest.ID{}) {
		item := p.byID[step.ID]
		described.Object, described.Hook = new(p.Object(step.ID)), item != nil && item.Hook != nil
	}
	return described
}

// Export returns the plan for the user.
func (p *Planner) Export(plan *Plan) *event.Plan {
	exported := &event.Plan{
		Bundle: p.Bundle.Name, Offline: p.Snapshot.Catalog == nil, Pending: plan.Pending(),
		Steps: make([]event.Step, len(plan.Steps)), Warnings: plan.Warnings, Refusals: plan.Refusals,
	}
	foreign := p.foreignWebhooks()
	for i, step := range plan.Steps {
		exported.Steps[i] = p.Describe(step)
		for _, need := range step.Needs {
			exported.Steps[i].Needs = append(exported.Steps[i].Needs, event.Need{Bundle: need.Bundle, Step: need.Step + 1, Reason: need.Reason})
		}
		if step.Action == event.ActionApply && step.Writes() {
			for _, reason := range append(p.fromCluster(p.byID[step.ID]), foreign[step.ID]...) {
				exported.Steps[i].Needs = append(exported.Steps[i].Needs, event.Need{Reason: reason})
			}
		}
	}
	for _, id := range plan.Unverified {
		exported.Unverified = append(exported.Unverified, p.Object(id))
	}
	return exported
}

// fromCluster returns what an item needs that no step provides.
func (p *Planner) fromCluster(item *Item) []string {
	var reasons []string
	if namespace := namespaceID(item.ID.Namespace); namespace.Name != "" && !systemNamespace(namespace.Name) && p.World.Object(namespace) == nil {
		reasons = append(reasons, namespace.String()+", which holds it and is not in the bundle")
	}
	if item.Unknown || !kinds.Builtin(item.ID.Group) && p.World.Definition(item.ID.GroupKind()) == nil {
		if !p.Aggregates(item) {
			reasons = append(reasons, item.ID.Kind+" served in "+item.GetAPIVersion()+", which the bundle does not define")
		}
	}
	return reasons
}

func (p *Planner) foreignWebhooks() map[manifest.ID][]string {
	reasons := map[manifest.ID][]string{}
	for _, other := range p.Snapshot.Others {
		for _, e := range webhook.Endpoints(other) {
			if !e.Admits() || !e.FailClosed || len(e.Rules) == 0 {
				continue
			}
			for _, match := range p.World.Matches(e) {
				reasons[match.ID] = appendNew(reasons[match.ID], match.Reason+" and is not in the bundle")
			}
		}
	}
	return reasons
}

// An Access is a verb that the run will use on an object.
type Access struct {
	Verb string
	ID   manifest.ID
}

// Accesses returns what the caller must be allowed, for the writes that can be predicted.
func (p *Planner) Accesses(plan *Plan) []Access {
	var accesses []Access
	for _, step := range plan.Steps {
		var verbs []string
		switch {
		case step.Action == event.ActionDelete && step.Change == event.Delete:
			verbs = []string{"delete"}
		case step.Action == event.ActionHandOver:
			verbs = []string{"create"}
		case step.Action == event.ActionUnmark:
			verbs = []string{"patch"}
		case step.Action != event.ActionApply || !step.Writes() || p.byID[step.ID].Unknown:
		case step.Change == event.Create:
			verbs = []string{"create", "patch"}
		case step.Change == event.Recreate:
			verbs = []string{"create", "patch", "delete"}
		case step.Change == event.Deferred:
			verbs = []string{"get", "patch"}
		default:
			verbs = []string{"patch"}
		}
		edits := slices.Contains([]event.Action{event.ActionMigrate, event.ActionReroute, event.ActionTrust, event.ActionRelax}, step.Action)
		if edits || step.AddsProbeWebhooks && wiring.Registers(step.ID) {
			verbs = []string{"update"}
		}
		for _, verb := range verbs {
			accesses = append(accesses, Access{verb, step.ID})
		}
	}
	return accesses
}
