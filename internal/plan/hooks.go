package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A phase is when in a run a hook is written.
type phase string

const (
	idle   phase = ""
	before phase = "pre-"
	after  phase = "post-"
)

// operation calls a run an install until a revision has converged, unless
// another tool has installed the objects before.
func (p *Planner) operation(inv state.Bundle) Operation {
	if operation := p.Options.Operation; operation == Rollback || !operation.Applies() {
		return operation
	}
	converged := inv.Converged()
	adopts := slices.ContainsFunc(p.World.Workloads(), func(w *wiring.Workload) bool {
		return !w.Finishes() && p.Live(w.ID) != nil && !p.marked(p.Live(w.ID))
	})
	fromHelm := func(item *Item) bool { return item.Hook == nil && len(OfHelm(p.Claims(item, p.Live(item.ID)))) > 0 }
	if converged || adopts || p.Options.TakeOwnership && slices.ContainsFunc(p.Bundle.Items, fromHelm) {
		return Upgrade
	}
	return Install
}

// runsHooks is false for a revision that has converged, unless a hook has a CA to put back.
func (p *Planner) runsHooks(inv state.Bundle) bool {
	latest := inv.Latest()
	switch {
	case p.Options.NoHooks:
		return false
	case p.Options.Operation == Delete:
		return p.hooksCanRun()
	case p.Options.Operation == Test, latest.Digest != p.Bundle.Digest || !latest.Converged:
		return true
	}
	return slices.ContainsFunc(p.Bundle.Items, func(item *Item) bool { return item.Hook != nil && p.calledFor(item.ID) })
}

// hooksCanRun is false once a delete has got past what the delete hooks run with.
func (p *Planner) hooksCanRun() bool {
	for _, item := range p.Bundle.Items {
		workload := wiring.ReadWorkload(item.Content())
		if workload == nil || p.phase(item) != before {
			continue
		}
		for _, id := range []manifest.ID{namespaceID(item.ID.Namespace), workload.Account()} {
			if record := p.records[id]; record != nil && !record.Hook && p.Live(id) == nil {
				return false
			}
		}
	}
	return true
}

// phase puts a hook of both phases first, where it then stays in place for the second.
func (p *Planner) phase(item *Item) phase {
	if p.skips(item) {
		return idle
	} else if p.Options.Operation == Test && isTest(item) {
		return before
	}
	for _, ph := range []phase{before, after} {
		if item.Hook != nil && slices.Contains(item.Hook.Events, string(ph)+string(p.operationOf(item))) {
			return ph
		}
	}
	return idle
}

// event returns the name by which Helm knows the hooks of a phase.
func (p *Planner) event(ph phase) string {
	if p.Options.Operation == Test {
		return string(Test)
	}
	return string(ph) + string(p.Options.Operation)
}

// addHooks runs hooks as Helm does: by phase, weight, kind and name, and Jobs one at a time.
func (p *builder) addHooks() {
	pre, post := p.chainHooks(before), p.chainHooks(after)
	name := string(p.Options.Operation) + " hooks"
	main := p.gate("the bundle's objects are in place")
	for _, item := range p.items {
		step := p.writing(item.ID)
		switch p.phase(item) {
		case idle:
			// Helm creates these before it runs any hook.
			if !wiring.Is(item.ID, kinds.CRD, kinds.Namespace) || step.Change != event.Create {
				step.need(pre, wiring.PreHook, "the pre-"+name)
			}
			if post != nil {
				p.beforePostHooks(main, item)
			}
		case after:
			step.need(pre, wiring.PreHook, "the pre-"+name)
			// A hook that injects a CA must not wait for the objects that wait for the CA.
			if !p.injects(item.ID) {
				step.need(main, wiring.Phase, "the bundle's objects, because it is one of the post-"+name)
			}
		}
	}
	p.preHooks = pre
	p.addHookCleanup(cmp.Or(post, pre))
	p.warnOfSecondRuns()
}

// warnOfSecondRuns finds a Job that Helm would run twice. A chart's own come as two Jobs.
func (p *builder) warnOfSecondRuns() {
	second := string(after) + string(p.Options.Operation)
	for _, item := range p.items {
		if p.phase(item) == before && wiring.Is(item.ID, kinds.Job, kinds.Pod) && slices.Contains(item.Hook.Events, second) {
			p.warn(p.cause("hook-runs-once", item.ID, "is both a pre and a post hook, and does not run a second time as a "+second+" hook", "declare it twice, under two names"))
		}
	}
}

// beforePostHooks also waits for workloads, unless they seem to be waiting for the hook.
func (p *builder) beforePostHooks(gate *node, item *Item) {
	gate.need(p.Step(item.ID, event.ActionApply), wiring.PostHook, item.ID.String())
	if wait := p.Step(item.ID, event.ActionWait); wait != nil && wiring.RunsPods(item.ID) && p.wanted(wait) {
		gate.needUnless(edge{Step: wait, Reason: item.ID.String() + " ready", Unless: []manifest.ID{item.ID}, tier: wiring.PostHook})
	}
}

func (p *builder) injects(id manifest.ID) bool {
	return slices.ContainsFunc(p.World.Endpoints(), func(e wiring.Endpoint) bool { return slices.Contains(wiring.IDs(p.World.Injectors(e)), id) })
}

// kindRank puts the kinds that Helm loads before a Job or Pod of the same weight
// first. A Job may read them through the API, which no wiring shows.
func kindRank(id manifest.ID) int {
	if kinds.Builtin(id.Group) && !wiring.Is(id, kinds.Job, kinds.Pod, kinds.APIService, kinds.Mutating, kinds.Validating) {
		return 0
	}
	return 1
}

// chainHooks returns the gate behind the hooks of a phase, or nil if it has none.
func (p *builder) chainHooks(ph phase) *node {
	hooks := slices.DeleteFunc(slices.Clone(p.items), func(item *Item) bool { return p.phase(item) != ph })
	slices.SortStableFunc(hooks, func(a, b *Item) int {
		return cmp.Or(cmp.Compare(a.Hook.Weight, b.Hook.Weight), cmp.Compare(kindRank(a.ID), kindRank(b.ID)), cmp.Compare(a.ID.Name, b.ID.Name))
	})
	var lighter, gate, running *node
	var loaded []*Item
	for i, item := range hooks {
		if i == 0 || item.Hook.Weight != hooks[i-1].Hook.Weight {
			lighter, gate = gate, p.gate("the "+p.event(ph)+" hooks of weight "+strconv.Itoa(item.Hook.Weight)+" are done")
			gate.need(lighter, wiring.Phase, "the hooks of lower weight")
			loaded = nil
		}
		step := p.writing(item.ID)
		step.need(lighter, wiring.PreHook, "the hooks of lower weight")
		done := p.Step(item.ID, event.ActionApply)
		if wiring.Is(item.ID, kinds.Job, kinds.Pod) {
			step.need(running, wiring.PreHook, "the hook before it")
			for _, earlier := range loaded {
				step.need(p.Step(earlier.ID, event.ActionApply), wiring.PreHook, earlier.ID.String()+", a hook of the same weight")
			}
			done, running = p.ready(item.ID), p.ready(item.ID)
		} else {
			loaded = append(loaded, item)
		}
		gate.need(done, wiring.Phase, item.ID.String()+", which is a hook")
	}
	return gate
}

// addHookCleanup deletes the hooks that ask for it, and in a delete all of them.
func (p *builder) addHookCleanup(done *node) {
	for _, item := range p.items {
		if item.Hook == nil || !item.Hook.DeleteOnSuccess && p.Options.Operation != Delete || wiring.Is(item.ID, kinds.CRD, kinds.Namespace) {
			continue
		}
		step := p.add(item.ID, event.ActionDelete, "delete "+item.ID.String()+", a hook that has finished")
		step.Change = event.Delete
		step.need(p.ready(item.ID), wiring.Phase, item.ID.String()+" done")
		if p.Options.Operation == Test && wiring.Is(item.ID, kinds.Job, kinds.Pod) {
			continue // a test that has passed goes even if a later one fails
		}
		step.need(p.preHooks, wiring.PostHook, "the hooks finished")
		step.need(done, wiring.PostHook, "the hooks finished")
	}
}

// noteHooks records which hooks a run gave up on, and reports whether that is news. It also
// drops the records of hooks that are gone and not declared, which is not worth a save.
func (p *Planner) noteHooks(records Records, plan *Plan, results []Result) (changed bool) {
	if plan.Operation == Test || plan.Operation == Release {
		return false
	}
	failed := map[manifest.ID]bool{}
	for i, step := range plan.Steps {
		if results[i].Failed && step.Action != event.ActionDelete {
			failed[step.ID] = true
		}
	}
	for id, record := range records {
		switch {
		case !record.Hook:
		case plan.Operation != Delete && p.byID[id] == nil && !p.mayExist(id):
			delete(records, id)
			changed = changed || record.Failed
		case record.Failed != failed[id]:
			record.Failed = failed[id]
			records[id], changed = record, true
		}
	}
	return changed
}
