package plan

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A webhook that fails open harms nobody while its Service is missing. A chart may therefore
// register one for a Service that the next chart brings, and the run lists it as unverified.

// OptionalServices returns the Services outside the bundle that its webhooks name, and may do without.
func (b *Bundle) OptionalServices() (services []manifest.ID) {
	for _, item := range b.Items {
		for _, e := range wiring.Endpoints(item.Content()) {
			if e.FailClosed = e.FailClosed && !e.PolicyOmitted; e.WorksWithoutService() && b.Declared(e.Service) == nil {
				services = appendNew(services, e.Service)
			}
		}
	}
	return services
}

// ServiceComesLater reports whether a webhook fails open, and its Service is neither in the bundle nor in the cluster.
func (p *Planner) ServiceComesLater(e wiring.Endpoint) bool {
	if current, found := p.liveEndpoint(e); found && e.PolicyOmitted && current.Service == e.Service {
		e.FailClosed = current.FailClosed
	}
	return e.WorksWithoutService() && p.responsible(e.Service).Bundle.Declared(e.Service) == nil && p.Live(e.Service) == nil && p.Snapshot.Unreadable[e.Service] == ""
}

// staysOpen reports whether a declared webhook keeps failing open, although it no longer says so. A chart may
// leave the policy to its controller after the install; with no Service yet, the default would refuse every request.
func (p *Planner) staysOpen(e wiring.Endpoint) bool { return e.FailClosed && p.ServiceComesLater(e) }

// WithoutService says what it means for such a webhook that its Service is missing.
func WithoutService(e wiring.Endpoint) string {
	return e.String() + " checks nothing until " + e.Service.String() + " exists"
}

// orderLaterServices holds a probe until the workloads that may create a missing Service are up.
// Where there are none, it is known beforehand that the webhook will not be proven.
func (p *builder) orderLaterServices(probe *node, endpoints []wiring.Endpoint) {
	for _, e := range slices.DeleteFunc(slices.Clone(endpoints), func(e wiring.Endpoint) bool { return !p.ServiceComesLater(e) }) {
		creators := p.World.Creators(kinds.Service, e.Service.Namespace)
		if len(creators) == 0 {
			p.Unverified[e.Owner] = true
		}
		for _, creator := range creators {
			owner := p.of(creator.ID)
			if item := owner.byID[creator.ID]; item != nil && item.Hook == nil && !owner.Exempt(item) {
				probe.need(p.ready(creator.ID), wiring.Preferred, creator.ID.String()+", which may create "+e.Service.String())
			}
		}
	}
}
