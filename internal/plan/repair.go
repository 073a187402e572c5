package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Case is what a repair knows of a cluster.
type Case struct {
	Findings []*diagnose.Finding
	Wiring   []event.Chain
	// Registrations holds every configuration of webhooks, and the CRDs and APIServices that cures name.
	Registrations map[manifest.ID]*unstructured.Unstructured
	Bundles       []Installed
	// Runs are left alone, with all that belongs to their bundles.
	Runs []LiveRun
}

// Installed is what an inventory tells a repair.
type Installed struct {
	Name     string
	Revision int
	// Objects are all that it records, and Owns the Services among them.
	Objects, Owns []manifest.ID
	// Locked is true when a run is at work on it, or was killed.
	Locked bool
	// Prunes is true when it is locked, and records objects that its latest revision may not declare.
	Prunes bool
}

// A Repair is a plan whose steps cure findings.
type Repair struct {
	*Plan
	// Remedies holds that of each step, by its index.
	Remedies []*Remedy
	// Withheld holds, for each finding that has to be named, what its cure would do.
	Withheld []event.Cause
	// Relapsed holds the objects that an earlier round changed, and whose finding asks for the same again.
	Relapsed map[manifest.ID]*diagnose.Finding
	// Keys identify the cures, from one plan to the next.
	Keys []string
	// Terms are what the user agrees to: each cure, for the very object or revision that was seen.
	Terms []string
}

// A repairBuilder is a Repair in the making.
type repairBuilder struct {
	*builder
	repair   Repair
	remedies map[*node]*Remedy
}

// A Remedy is what a step of a repair works with.
type Remedy struct {
	Finding *diagnose.Finding
	Cures   []diagnose.Cure
	// Endpoints are those that a probe step waits for.
	Endpoints []wiring.Endpoint
	Price     string
}

// Repair plans the least drastic cure of each finding. It leaves out those whose keys were tried before.
func (c *Case) Repair(consent Consent, tried []string) *Repair {
	r := &repairBuilder{builder: NoBundle(nil).newBuilder(), remedies: map[*node]*Remedy{}, repair: Repair{Relapsed: map[manifest.ID]*diagnose.Finding{}}}
	chosen := map[*diagnose.Finding][]offer{}
	restores := false
	for _, f := range c.Findings {
		if named := consent.names(f); named || !consent.Only {
			offers := c.pinned(c.offers(f, named))
			if warning := c.leftToRun(f, offers); warning != nil {
				r.Warnings = append(r.Warnings, *warning)
				continue
			}
			chosen[f] = r.sift(f, offers, named, tried)
			restores = restores || slices.ContainsFunc(chosen[f], func(o offer) bool { return o.action == event.ActionRestore })
		}
	}
	for _, f := range c.Findings {
		// A bundle that comes back may bring the controller, and finishes its own webhooks.
		r.treat(f, slices.DeleteFunc(chosen[f], func(o offer) bool {
			return restores && (o.action == event.ActionRelease || o.action == event.ActionFinish)
		}))
	}
	r.order()
	r.sort()
	for _, step := range r.Steps {
		r.repair.Remedies = append(r.repair.Remedies, r.remedies[step])
	}
	r.repair.Plan = r.finish()
	return &r.repair
}

// sift returns the offers that may be taken, and notes why the others may not.
func (r *repairBuilder) sift(f *diagnose.Finding, offers []offer, named bool, tried []string) (allowed []offer) {
	var withheld, prices []string
	for _, o := range offers {
		switch {
		case o.price != "" && !named:
			withheld, prices = appendNew(withheld, o.summary), appendNew(prices, o.price)
		case !slices.Contains(tried, o.key()):
			allowed = append(allowed, o)
		case o.action != event.ActionExempt: // that one is meant not to last
			r.repair.Relapsed[o.id] = f
		}
	}
	if len(withheld) > 0 {
		r.repair.Withheld = append(r.repair.Withheld, event.Cause{
			ID: f.ID, Object: f.Object, Message: f.Selector() + " was skipped, because its fix needs your go-ahead: " + strings.Join(prices, "; "),
			Evidence: withheld[:min(len(withheld), fewNames)], Fix: f.RepairCommand(),
		})
	}
	return allowed
}

func appendNew[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}

// treat adds the steps of one finding: its cures, the proof that they worked, and a nudge for what it held.
func (r *repairBuilder) treat(f *diagnose.Finding, offers []offer) {
	var steps []*node
	var awaited []wiring.Endpoint
	for _, o := range offers {
		step := r.remedy(f, o.id, o.action, o.summary)
		remedy := r.remedies[step]
		remedy.Cures, r.repair.Keys, r.repair.Terms = append(remedy.Cures, o.cure), append(r.repair.Keys, o.key()), append(r.repair.Terms, o.key()+" "+o.subject)
		remedy.Price = cmp.Or(o.price, remedy.Price)
		steps, awaited = appendNew(steps, step), append(awaited, o.awaits...)
	}
	if len(awaited) > 0 {
		probe := r.remedy(f, awaited[0].Owner, event.ActionProbe, "wait until "+awaited[0].String()+" responds")
		r.remedies[probe].Endpoints = append(r.remedies[probe].Endpoints, awaited...)
		probe.follow(steps)
		steps = []*node{probe}
	}
	for _, name := range f.Held {
		if len(steps) > 0 {
			r.remedy(f, namespaceID(name), event.ActionNudge, nudgeWords(name)).follow(steps)
		}
	}
}

func (r *repairBuilder) remedy(f *diagnose.Finding, id manifest.ID, action event.Action, summary string) *node {
	step := r.add(id, action, summary)
	if r.remedies[step] == nil {
		r.remedies[step] = &Remedy{Finding: f}
	}
	return step
}

func (s *node) follow(steps []*node) {
	for _, other := range steps {
		s.need(other, wiring.Phase, "the step to "+other.Summary)
	}
}

// order puts each kind of cure after those that clear its way.
func (r *repairBuilder) order() {
	byAction := map[event.Action][]*node{}
	for _, step := range r.Steps {
		byAction[step.Action] = append(byAction[step.Action], step)
	}
	for _, step := range r.Steps {
		switch step.Action {
		case event.ActionRestore:
			step.follow(byAction[event.ActionExempt])
		case event.ActionRelease, event.ActionRecover, event.ActionMigrate:
			step.follow(byAction[event.ActionUnregister])
		case event.ActionFinish:
			// It lifts every exemption, also one that this repair still needs.
			if r.Step(step.ID, event.ActionExempt) != nil {
				step.follow(slices.Concat(byAction[event.ActionProbe], byAction[event.ActionNudge]))
			}
		}
	}
}

// Export returns the plan for the user.
func (r *Repair) Export() *event.RepairPlan {
	plan := NoBundle(nil).Export(r.Plan)
	exported := &event.RepairPlan{Withheld: r.Withheld, Warnings: plan.Warnings}
	var findings []*diagnose.Finding
	for i, remedy := range r.Remedies {
		if f := remedy.Finding; !slices.Contains(findings, f) {
			findings = append(findings, f)
			exported.Findings = append(exported.Findings, f.Export())
		}
		exported.Steps = append(exported.Steps, event.Remedy{Step: plan.Steps[i], Finding: slices.Index(findings, remedy.Finding) + 1, Price: remedy.Price})
	}
	return exported
}
