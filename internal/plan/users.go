package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// PodsNeed reports whether an object is of a kind without which a pod that names it cannot start.
func PodsNeed(id manifest.ID) bool {
	return wiring.Is(id, kinds.ConfigMap, kinds.Secret, kinds.ServiceAccount)
}

// UserScopes returns the namespaces whose pods and Jobs may need something that the run would delete.
func (p *Planner) UserScopes() []string {
	var namespaces []string
	for _, record := range p.stale {
		if p.Removes() && PodsNeed(record.ID) && p.Snapshot.Live[record.ID] != nil {
			namespaces = append(namespaces, record.ID.Namespace)
		}
	}
	return sortedSet(namespaces)
}

// StillNeeds returns what a pod or a Job names among the objects that are no
// longer declared. One that has finished or is being deleted needs nothing.
func (p *Planner) StillNeeds(user *unstructured.Unstructured) []manifest.ID {
	if terminating(user) || finished(user) {
		return nil
	}
	return slices.DeleteFunc(namedBy(user), func(id manifest.ID) bool { return p.records[id] == nil || p.byID[id] != nil })
}

func finished(user *unstructured.Unstructured) bool {
	phase := text(user.Object, "status", "phase")
	complete, _ := ready.Condition(user, "Complete")
	failed, _ := ready.Condition(user, "Failed")
	return phase == "Succeeded" || phase == "Failed" || complete == "True" || failed == "True"
}

func namedBy(object *unstructured.Unstructured) []manifest.ID {
	workload := wiring.ReadWorkload(object)
	ids := []manifest.ID{workload.Account()}
	for _, id := range workload.UsesOf(kinds.ConfigMap, kinds.Secret) {
		ids = appendNew(ids, id)
	}
	return ids
}

// RollsOver reports whether the run replaces a pod or a Job by one that does not
// name an object. A CronJob's new template leaves the Jobs under way as they are.
func (p *Planner) RollsOver(user Dependent, id manifest.ID) bool {
	return slices.ContainsFunc(p.others, func(other *Planner) bool { return other.rollsOver(user, id) }) || p.rollsOver(user, id)
}

func (p *Planner) rollsOver(user Dependent, id manifest.ID) bool {
	for _, uid := range append(slices.Clone(user.Ancestors), user.Object.GetUID()) {
		if owner, declared := p.declaredAs()[uid]; declared && wiring.RunsPods(owner) && owner.Kind != "CronJob" {
			return !slices.Contains(namedBy(p.byID[owner].Content()), id)
		}
	}
	return false
}

func (p *Planner) stillUsed(id manifest.ID, users []manifest.ID) *event.Cause {
	fix := "a later run prunes it once nothing uses it; " + deleteDataFix
	if p.Options.Operation == Delete {
		fix = p.toDelete(deleteDataFix)
	}
	cause := p.cause(event.IDInUse, id, "is still used by "+users[0].String(), fix)
	if len(users) > 1 {
		cause.Evidence = few(users)
	}
	return cause
}
