package plan

import "github.com/slipway-k8s/slipway/internal/wiring"

// skips reports whether Argo CD's annotation keeps an item out of this run. A
// delete runs Helm's delete hooks, whatever else they are marked as.
func (p *Planner) skips(item *Item) bool { return item.Skipped && p.Options.Operation != Delete }

// warnOfSkipped names each object that is left out for that reason.
func (p *builder) warnOfSkipped() {
	for _, item := range p.Bundle.Items {
		if p.skips(item) {
			mark := wiring.ArgoHookAnnotation + ": " + wiring.Annotation(item.Content(), wiring.ArgoHookAnnotation)
			p.warn(p.cause("hook-omitted", item.ID, "is left out, since it is marked "+mark, "apply it yourself when it is due, or remove the annotation"))
		}
	}
}
