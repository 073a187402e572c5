package plan

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A transfer is that of a node port or an address from one declared Service to another.
type transfer struct {
	from, to *Item
	what     string
}

// orderAllocations writes a Service after the one that gives up a node port or an address for it.
// Services that wait for each other are refused, since no order of writes would work.
func (p *builder) orderAllocations() {
	transfers := p.transfers()
	for _, t := range transfers {
		if waitsFor(transfers, t.from, t.to) {
			p.refuse(AtField(p.cause("held-by-predecessor", t.to.ID, "asks for "+t.what+", which "+t.from.ID.String()+" cannot release until this Service has changed",
				"Kubernetes cannot exchange them in one step: apply one of these Services with an unused port or address first, and then these files"), t.to, "spec"))
		} else {
			p.writing(t.to.ID).need(p.writing(t.from.ID), wiring.Structure, t.from.ID.String()+" updated first, because it still uses "+t.what)
		}
	}
}

func (p *builder) transfers() (transfers []transfer) {
	services := slices.DeleteFunc(slices.Clone(p.items), func(item *Item) bool { return !wiring.Is(item.ID, kinds.Service) || !p.changes(item.ID) })
	holders := map[string]*Item{}
	for _, item := range services {
		if live := p.Live(item.ID); live != nil {
			for _, held := range allocations(live) {
				holders[held] = item
			}
		}
	}
	for _, item := range services {
		for _, wanted := range allocations(item.Content()) {
			t := transfer{from: holders[wanted], to: item, what: wanted}
			if t.from != nil && !slices.Contains(allocations(t.from.Content()), wanted) {
				transfers = appendNew(transfers, t)
			}
		}
	}
	return transfers
}

// waitsFor reports whether a Service needs something that another holds, directly or through others.
func waitsFor(transfers []transfer, service, other *Item) bool {
	reached := []*Item{service}
	for i := 0; i < len(reached); i++ {
		for _, t := range transfers {
			if t.to == reached[i] {
				reached = appendNew(reached, t.from)
			}
		}
	}
	return slices.Contains(reached, other)
}
