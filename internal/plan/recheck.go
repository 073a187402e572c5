package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// The rules in this file hold a step to its plan, when its object is no longer as the plan saw it.

const changedMeanwhile = "changed-meanwhile"

// RecheckApply says what an apply step does to an object that has been read again, or why it must not write it.
func (p *Planner) RecheckApply(step *Step, item *Item, live *unstructured.Unstructured) (event.Change, *event.Cause) {
	change, deferred := p.Decide(item, live), step.Change == event.Deferred
	if live == nil || change == event.Unchanged {
		return change, nil
	}
	if handled, cause := p.recheckShared(step, item, live); handled {
		return change, cause
	}
	for _, c := range p.Claims(item, live) {
		if item.Hook == nil && !slices.Contains(step.Claims, c) && (!deferred || !p.Options.TakeOwnership) {
			return change, p.claimCause(c, []manifest.ID{item.ID})
		}
	}
	switch other := live.GetUID() != step.UID; {
	case other && p.marked(live) && (step.Change == event.Create || step.Change == event.Recreate):
		return step.Change, nil // this run made it, and the reply was lost
	case change == event.Recreate && (other || step.Change != event.Recreate):
		return change, p.cause(changedMeanwhile, item.ID, "changed while the run was under way, and would now have to be recreated", advice.RunAgain.String())
	case other && !deferred && !p.marked(live) && !p.madeForBundle(item, live):
		return change, p.cause(changedMeanwhile, item.ID, "was created by someone else while the run was under way, and is left as it is",
			"if the bundle is to adopt it, "+advice.RunAgain.String())
	}
	return change, nil
}

// madeForBundle finds an object that Kubernetes or a controller may make as a result of the run itself.
func (p *Planner) madeForBundle(item *Item, live *unstructured.Unstructured) bool {
	var managers []string
	for _, entry := range manifest.ManagedFields(live) {
		managers = append(managers, text(entry, "manager"))
	}
	owned := slices.ContainsFunc(live.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return slices.ContainsFunc(p.items, func(other *Item) bool { return other.ID.Kind == owner.Kind && other.ID.Name == owner.Name })
	})
	// The API server registers an APIService for each group of a CRD.
	byKubernetes := slices.Contains(managers, "kube-controller-manager") || wiring.Label(live, "kube-aggregator.kubernetes.io/automanaged") != ""
	byController := len(p.World.Creators(item.Resource, item.ID.Namespace)) > 0 && !slices.ContainsFunc(managers, func(name string) bool { return !isProgram(name) })
	return byController || wiring.Is(item.ID, kinds.Namespace) || owned || p.disposable(live) || byKubernetes
}

// RecheckFate is Fate just before a step's deletion. It deletes no other object than
// the plan saw, and nothing that the plan said would stay.
func (p *Planner) RecheckFate(step *Step, record *state.Record, live *unstructured.Unstructured, impact Impact) (Fate, *event.Cause) {
	fate, cause := p.Fate(record, live, impact)
	// A hook of this run, and an object that could not be read, are known by their records alone.
	unseen := step.Record == nil || step.UID == "" && p.Snapshot.Unreadable[step.ID] != ""
	switch {
	case !fate.Goes():
	case step.Retains:
		return Retained, step.Cause
	case step.Change == event.Keep:
		return Kept, step.Cause
	case !unseen && live.GetUID() != step.UID:
		return Disowned, p.cause(event.IDNotOwned, step.ID, "was created after the plan was made", "")
	}
	return fate, cause
}
