package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A breakage is a route that the release cuts short.
type breakage struct {
	was, is route
}

// breakage compares the route of a live endpoint with that of the endpoint that takes its place. It returns nil if nothing gets worse.
func (c *change) breakage(live, e wiring.Endpoint) *breakage {
	was, is := follow(live, c.before, c.before), follow(e, c.after, c.after)
	_, dropped := c.dropped[e.Service]
	switch {
	case is.gap == noGap, is.sameAs(was):
	case is.gap == noService && !dropped: // a Service that never was is found with the other references
	case is.mayWork() && (was.gap != noGap || was.Service != is.Service):
	case is.gap == noContainerPort && !slices.ContainsFunc(was.backends, was.reaches):
	case !was.mayWork() && was.gap != noWorkload && c.declarers[e.Owner] == nil:
	default:
		return &breakage{was, is}
	}
	return nil
}

// lostBackends finds the webhooks and APIServices, declared or live, that would have no pod to call.
func (c *change) lostBackends() []finding {
	findings := c.withoutBackend(c.after.Endpoints())
	// A webhook that the sources lack may stay after all, since they may be only a part of their release.
	unpruned := c.changeBy(nil)
	dropped := slices.DeleteFunc(slices.Clone(unpruned.after.Endpoints()), func(e wiring.Endpoint) bool { return c.after.Object(e.Owner) != nil })
	for _, f := range unpruned.withoutBackend(dropped) {
		f.Evidence = append(f.Evidence, f.Object.String()+" is not in the sources; this is no problem if the release deletes it too")
		findings = append(findings, f.riskIf(len(c.dropped) < len(c.declarers)))
	}
	return findings
}

// withoutBackend names each cause once.
func (c *change) withoutBackend(endpoints []wiring.Endpoint) (findings []finding) {
	callers := map[string][]wiring.Endpoint{}
	byCause := map[string]finding{}
	for _, e := range endpoints {
		if e.Service.Name == "" || e.CallsAPIServer() {
			continue
		}
		live, _ := endpointOfSameName(c.before.Object(e.Owner), e)
		if b := c.breakage(live, e); b != nil {
			f := c.lostBackend(b)
			key := fmt.Sprint(f.Severity, f.HandledByApply, f.Message)
			byCause[key], callers[key] = f, append(callers[key], e)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byCause)) {
		f, subject := byCause[key], callers[key][0].String()
		if others := callers[key][1:]; len(others) > 0 {
			subject, f.Evidence = fmt.Sprintf("%s and %d more", subject, len(others)), append(few(others), f.Evidence...)
		}
		verb := " may"
		if f.isFault() {
			verb = " would"
		}
		f.Message = subject + verb + " have no backend: " + f.Message
		findings = append(findings, f)
	}
	return findings
}

// lostBackend returns a finding whose message is only the reason.
func (c *change) lostBackend(b *breakage) finding {
	cause := &event.Cause{ID: string(NoBackend), Object: new(b.is.Owner.Object())}
	gone, owner, dropped := c.droppedPart(b)
	if dropped {
		cause.Message = fmt.Sprintf("the release no longer has %s, which %s would therefore delete", gone, owner)
		cause.Fix = fmt.Sprintf("keep %s, or change or remove %s in the same release", gone, b.is.Owner)
	} else {
		cause.Message, cause.Fix = b.is.explain()
	}
	f := fault(cause).riskIf(!c.certain(b))
	if bundle, item, path := c.culprit(b); item != nil {
		f.Cause, f.Bundle = *plan.AtField(bundle.Locate(cause), item, path), bundle.Bundle.Name
	}
	if dropped && !c.whole(owner) {
		f.Evidence = append(f.Evidence, partialSources)
		f = f.riskIf(c.onlyCallers())
	}
	if caller := c.after.Object(b.is.Owner); dropped && gone == b.is.Service && c.madeAtRunTime(caller) {
		// A controller that registers its own webhooks points them at its new Service.
		return f.handled("deletes " + b.is.Owner.String() + " with the Service, once that is in its bundle").
			riskIf(len(c.world().Patchers(b.is.Endpoint)) > 0)
	}
	return f
}

// onlyCallers reports whether the sources declare nothing but webhooks and APIServices, as one file of a release does.
func (c *change) onlyCallers() bool {
	for id, b := range c.declarers {
		if len(wiring.Endpoints(b.Item(id).Content())) == 0 {
			return false
		}
	}
	return true
}

func (c *change) madeAtRunTime(caller *object) bool {
	id := manifest.IDOf(caller)
	return c.declarers[id] == nil && !wiring.Is(id, kinds.CRD) && len(claim.Of(caller, nil)) == 0 && !plan.MarkedToKeep(caller)
}

// droppedPart returns the Service or the workload whose pruning ends a route.
func (c *change) droppedPart(b *breakage) (manifest.ID, claim.Claim, bool) {
	ids := []manifest.ID{b.is.Service}
	if b.is.gap == noWorkload {
		ids = wiring.IDs(b.was.backends)
	}
	for _, id := range ids {
		if owner, dropped := c.dropped[id]; dropped {
			return id, owner, true
		}
	}
	return manifest.ID{}, claim.Claim{}, false
}

// certain is false where nobody needs the endpoint, or where its pods may come from something other than a workload that is known.
func (c *change) certain(b *breakage) bool {
	e := b.is.Endpoint
	switch {
	case e.Role == wiring.Conversion && !needed(c.after.Object(e.Owner), e):
		return false
	case b.is.gap == noWorkload && (b.was.gap == noWorkload || b.was.gap == noService || !maps.Equal(b.was.selector, b.is.selector)) && c.othersMakePods(e.Service.Namespace):
		return len(b.was.backends) > 0 && c.declarers[b.was.backends[0].ID] != nil
	}
	return b.was.mayWork() || b.was.gap != noWorkload && needed(c.after.Object(e.Owner), e)
}

// othersMakePods reports whether a namespace may have pods that are those of no known workload.
func (c *change) othersMakePods(namespace string) bool {
	world := c.world()
	known := c.Listed[namespace] || slices.ContainsFunc(world.Workloads(), func(w *wiring.Workload) bool { return w.ID.Namespace == namespace })
	return !known || len(world.Creators(kinds.Deployment, namespace)) > 0 ||
		world.HasCustomResources(func(id manifest.ID) bool {
			return !slices.Contains([]string{"Certificate", "Issuer", "ClusterIssuer"}, id.Kind)
		})
}

// needed is false for a webhook that fails open, and for a conversion webhook with nothing to convert.
func needed(owner *object, e wiring.Endpoint) bool {
	if definition, err := crd.Read(owner); err == nil {
		return len(definition.Versions) > 1
	}
	return e.FailClosed || e.Role == wiring.Aggregated
}

// culprit returns the declared object and the field that a reader should look at first.
func (c *change) culprit(b *breakage) (*Bundle, *plan.Item, string) {
	type place struct {
		id   manifest.ID
		path string
	}
	var backend manifest.ID
	if workloads := slices.Concat(b.is.backends, b.was.backends); len(workloads) > 0 {
		backend = workloads[0].ID
	}
	service := place{b.is.Service, cmp.Or(map[gap]string{noWorkload: "spec.selector", noSelector: "spec"}[b.is.gap], "spec.ports")}
	workload := place{backend, cmp.Or(map[gap]string{noWorkload: "spec.template.metadata.labels", noReplicas: "spec.replicas"}[b.is.gap], "spec.template.spec.containers")}
	places := []place{service, workload, {id: b.is.Owner}}
	switch {
	case b.is.gap == noService, b.is.gap == noServicePort && b.was.Service == b.is.Service && b.was.Port != b.is.Port:
		places = []place{{id: b.is.Owner}, service, {id: backend}}
	case b.is.gap == noReplicas, b.is.gap == noWorkload && maps.Equal(b.was.selector, b.is.selector), b.is.gap >= noNamedPort && b.was.target == b.is.target:
		places[0], places[1] = workload, service
	}
	for _, p := range places {
		if bundle := c.declarers[p.id]; bundle != nil {
			return bundle, bundle.Item(p.id), p.path
		}
	}
	// Nothing of the route is left in the sources.
	bundle, item := c.firstItem()
	return bundle, item, ""
}
