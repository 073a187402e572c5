package plan

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Build makes the plan of each bundle, in the order of the planners. A step may need one of another plan.
func (all *Platform) Build() []*Plan {
	builders := all.build()
	plans := make([]*Plan, len(builders))
	for i, b := range builders {
		plans[i] = b.finish()
	}
	return plans
}

// builders are those of one platform.
type builders []*builder

// connect adds the steps and their needs, which may form cycles. It takes all bundles through
// each phase before the next, since a rule may refer to any step of an earlier one.
func (all *Platform) connect() builders {
	bs, byPlanner := make(builders, len(all.planners)), map[*Planner]*builder{}
	for i, p := range all.planners {
		bs[i] = p.newBuilder()
		bs[i].builders, byPlanner[p] = byPlanner, bs[i]
	}
	bs.each((*builder).addItems, (*builder).addUpgradeOrder, (*builder).followFirstDeclarer)
	all.world.EachNeed(func(need wiring.Need) { cmp.Or(byPlanner[all.declarers[need.From.ID]], bs[0]).addNeed(need) })
	bs.each((*builder).addPhases, (*builder).addDependsOn)
	return bs
}

func (all *Platform) build() builders {
	bs := all.connect()
	bs.orderRemovals()
	bs.each((*builder).check)
	breakCycles(bs.steps())
	bs.each((*builder).markBackendNeeds)
	bs.trim()
	bs.proveForWrites()
	bs.sort()
	return bs
}

func (bs builders) each(phases ...func(*builder)) {
	for _, phase := range phases {
		for _, b := range bs {
			phase(b)
		}
	}
}

func (bs builders) steps() (all []*node) {
	for _, b := range bs {
		all = append(all, b.Steps...)
	}
	return all
}

// of returns the builder of the bundle that declares an object, or else this one.
func (p *builder) of(id manifest.ID) *builder { return cmp.Or(p.builders[p.declarer(id)], p) }

// followFirstDeclarer lets the bundles that share an object write it one after the other.
func (p *builder) followFirstDeclarer() {
	if p.platform == nil {
		return
	}
	for _, item := range p.items {
		if first := p.builders[p.platform.declarers[item.ID]]; first != p {
			p.writing(item.ID).need(first.Step(item.ID, event.ActionApply), wiring.Structure, item.ID.String()+", which bundle "+first.Bundle.Name+" declares too")
		}
	}
}

// dependencies returns the builders of the bundles that this one is said to depend on.
func (p *builder) dependencies() (named builders) {
	for _, other := range p.others {
		if slices.Contains(p.Options.DependsOn, other.Bundle.Name) {
			named = append(named, p.builders[other])
		}
	}
	return named
}

// addDependsOn holds all of a bundle's writes until the bundles that it names work.
func (p *builder) addDependsOn() {
	if p.Options.Operation == Delete {
		return
	}
	for _, other := range p.dependencies() {
		for _, item := range p.items {
			if !item.implicit {
				p.writing(item.ID).need(other.working(), wiring.DependsOn, "bundle "+other.Bundle.Name+", which dependsOn names")
			}
		}
	}
}

// working returns the gate behind all that a bundle declares, as far as its run waits for that.
func (p *builder) working() *node {
	if p.works == nil {
		p.works = p.gate("bundle " + p.Bundle.Name + " works")
		for _, step := range p.Steps {
			if step.Item != nil && step.Action != event.ActionDelete && p.wanted(step) {
				p.works.need(step, wiring.Phase, step.Summary)
			}
		}
	}
	return p.works
}
