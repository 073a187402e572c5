package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// links describes an endpoint's chain, and marks where its findings lie.
func links(s *Snapshot, e wiring.Endpoint, findings []*Finding) (chain []event.Link) {
	add := func(part event.Part, text string) {
		link := event.Link{Part: part, Text: text}
		for _, f := range findings {
			if f.part == part && link.Finding == "" {
				link.Finding, link.Text = f.ID, cmp.Or(text, f.Object.String())
			}
		}
		if link.Text != "" {
			chain = append(chain, link)
		}
	}
	b := s.backend(e)
	if e.URL == "" {
		add(event.PartService, fmt.Sprintf("%s/%s:%d", e.Service.Namespace, e.Service.Name, e.Port))
		chain[0].Object = new(e.Service.Object())
	}
	add(event.PartNetwork, describeNetwork(e, b))
	add(event.PartPods, describePods(s, b))
	add(event.PartCA, describeCA(e))
	source, injector := "", ""
	if e.CASource.Name != "" {
		source = e.CASource.String()
	}
	if e.Injected {
		injectors, _ := s.injectors(e)
		injector = few(idsOf(injectors))
	}
	add(event.PartSource, source)
	add(event.PartInjector, injector)
	return chain
}

// describeNetwork leaves out the path of a URL, which may hold a token.
func describeNetwork(e wiring.Endpoint, b backend) string {
	if e.URL != "" {
		return hostOf(e)
	}
	if b.podPort == 0 {
		return ""
	}
	return fmt.Sprint("TCP port ", b.podPort)
}

func describePods(s *Snapshot, b backend) string {
	if !b.counted {
		return ""
	}
	if workloads, _ := s.behind(b); len(workloads) > 0 {
		return fmt.Sprintf("%s, %d ready", few(idsOf(workloads)), b.ready)
	}
	return fmt.Sprint(b.ready, " ready")
}

func describeCA(e wiring.Endpoint) string {
	switch bundle := parse(e.CA); {
	case e.Insecure:
		return "not verified"
	case len(bundle) > 0:
		return "valid until " + bundle.longest().NotAfter.UTC().Format(time.DateOnly)
	case !(call{Endpoint: e}).verifies():
		return "the system's trusted CAs"
	}
	return "none"
}
