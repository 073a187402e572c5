package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const loadBalancer = "LoadBalancer"

// checkImmutable refuses a change that takes a recreate which is not allowed.
func (p *builder) checkImmutable(item *Item) {
	live, step := p.Live(item.ID), p.Step(item.ID, event.ActionApply)
	field := p.Immutable(item, live)
	if field == "" && step.Change != event.Recreate {
		return
	}
	if cause := p.ForbidsRecreate(item, live); cause != nil {
		p.refuse(cause)
		return
	}
	if field != "" {
		step.Summary += ", since " + field + " cannot change"
	}
	if slices.ContainsFunc(p.World.Endpoints(), func(e wiring.Endpoint) bool { return e.Service == item.ID }) {
		p.warn(AtField(p.cause("service-recreated", item.ID, "has to be recreated to change its address, and is unreachable for a moment",
			"to avoid that, give the Service a new name; the old one is then pruned after the new one works"), item, field))
	}
}

// ForbidsRecreate is the one guard of a recreate. It says why a live object must not be deleted for it, or returns nil.
func (p *Planner) ForbidsRecreate(item *Item, live *unstructured.Unstructured) *event.Cause {
	field, reason := p.Immutable(item, live), "has to be deleted to run again"
	if field != "" {
		reason = "changes " + field + ", which is immutable"
	}
	var objection, fix string
	// Helm deletes a hook before it runs it again, whatever its marks.
	switch mark, loss := keepMark(live), p.LostInRecreate(item, live); {
	case !canRecreate(item.ID):
		objection, fix = "recreating it could lose data", "restore the field, or give the object a new name"
	case mark != "" && (item.Hook == nil || !wiring.RunsPods(item.ID)):
		objection, fix = "it is marked "+mark, "give it a new name, or remove that annotation from the object in the cluster to let Slipway recreate it"
	case loss != "" && !p.Options.AllowRecreate && (!p.Options.DeleteData || !wiring.Is(item.ID, kinds.Secret, kinds.ConfigMap)):
		objection, fix = "recreating it would lose "+loss, "restore the field, give the object a new name, or "+advice.Pass(advice.AllowRecreate)+" to recreate it after a backup"
	default:
		return nil
	}
	return AtField(p.cause("immutable-field", item.ID, reason+", and "+objection, fix), item, field)
}

// LostInRecreate says what a live object has that its successor would lack, or returns "".
func (p *Planner) LostInRecreate(item *Item, live *unstructured.Unstructured) string {
	taken, _ := TakenOver(live)
	body, record := p.Body(item, nil).Object, p.NewRecord(item, event.Recreate)
	keys := slices.DeleteFunc(undeclaredKeys(taken), func(key string) bool { return text(body, "data", key)+text(body, "binaryData", key) != "" })
	switch {
	case len(keys) > 0:
		return "the values of " + strings.Join(keys, ", ")
	case adoptedSecret(&record, live) != "":
		return "a Secret that existed before the bundle"
	case len(record.Claims) > 0:
		return "generated values, which the data on a volume may need"
	case wiring.Is(item.ID, kinds.Service) && text(live.Object, "spec", "type") == loadBalancer:
		return "its load balancer, and with it its external address"
	case wiring.Is(item.ID, kinds.Job, kinds.Pod):
		return "" // what others write on these is about one run
	}
	if paths := othersFields(taken, body); len(paths) > 0 {
		return "what others have set: " + strings.Join(paths[:min(len(paths), fewNames)], ", ")
	}
	return ""
}

// othersFields returns the paths of the settings that other managers have made, and that are not declared.
func othersFields(live *unstructured.Unstructured, declared map[string]any) (paths []string) {
	for _, other := range otherManagers(live) {
		if !strings.HasPrefix(other.name, kube.Manager) {
			paths = append(paths, other.beyond(nil, declared)...)
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return claim.Incidental(live, path) || path == "metadata.annotations" || path == "metadata.labels"
	})
	return sortedSet(paths)
}
