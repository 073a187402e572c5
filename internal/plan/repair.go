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

// A RepairSnapshot is what a repair knows of a cluster.
type RepairSnapshot struct {
	Findings []*diagnose.Finding
	Wiring   []event.Chain
	// Registrations holds every configuration of webhooks, and the CRDs and APIServices that fixes name.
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

// A Repair is a plan whose steps fix findings.
type Repair struct {
	*Plan
	// Inputs holds that of each step, by its index.
	Inputs []*StepInput
	// Withheld holds, for each finding that has to be named, what its fix would do.
	Withheld []event.Cause
	// Recurred holds the objects that an earlier round changed, and whose finding asks for the same again.
	Recurred map[manifest.ID]*diagnose.Finding
	// Keys identify the fixes, from one plan to the next.
	Keys []string
	// Terms are what the user agrees to: each fix, for the very object or revision that was seen.
	Terms []string
}

// A repairBuilder is a Repair in the making.
type repairBuilder struct {
	*builder
	repair Repair
	inputs map[*node]*StepInput
}

// A StepInput is what a step of a repair works with.
type StepInput struct {
	Finding   *diagnose.Finding
	AutoFixes []diagnose.AutoFix
	// Endpoints are those that a probe step waits for.
	Endpoints []wiring.Endpoint
	Price     string
}

// Repair plans the least drastic fix of each finding. It leaves out those whose keys were tried before.
func (c *RepairSnapshot) Repair(consent Consent, tried []string) *Repair {
	r := &repairBuilder{builder: NoBundle(nil).newBuilder(), inputs: map[*node]*StepInput{}, repair: Repair{Recurred: map[manifest.ID]*diagnose.Finding{}}}
	chosen := map[*diagnose.Finding][]candidate{}
	restores := false
	for _, f := range c.Findings {
		if named := consent.names(f); named || !consent.Only {
			candidates := c.pinned(c.candidates(f, named))
			if warning := c.leftToRun(f, candidates); warning != nil {
				r.Warnings = append(r.Warnings, *warning)
				continue
			}
			chosen[f] = r.allowedFixes(f, candidates, named, tried)
			restores = restores || slices.ContainsFunc(chosen[f], func(o candidate) bool { return o.action == event.ActionRestore })
		}
	}
	for _, f := range c.Findings {
		// A bundle that comes back may bring the controller, and finishes its own webhooks.
		r.addSteps(f, slices.DeleteFunc(chosen[f], func(o candidate) bool {
			return restores && (o.action == event.ActionRelease || o.action == event.ActionFinish)
		}))
	}
	r.order()
	r.sort()
	for _, step := range r.Steps {
		r.repair.Inputs = append(r.repair.Inputs, r.inputs[step])
	}
	r.repair.Plan = r.finish()
	return &r.repair
}

// allowedFixes returns the candidates that may be taken, and notes why the others may not.
func (r *repairBuilder) allowedFixes(f *diagnose.Finding, candidates []candidate, named bool, tried []string) (allowed []candidate) {
	var withheld, risks []string
	for _, o := range candidates {
		switch {
		case o.risk != "" && !named:
			withheld, risks = appendNew(withheld, o.summary), appendNew(risks, o.risk)
		case !slices.Contains(tried, o.key()):
			allowed = append(allowed, o)
		case o.action != event.ActionExempt: // that one is meant not to last
			r.repair.Recurred[o.id] = f
		}
	}
	if len(withheld) > 0 {
		r.repair.Withheld = append(r.repair.Withheld, event.Cause{
			ID: f.ID, Object: f.Object, Message: f.Selector() + " was skipped, because its fix needs your go-ahead: " + strings.Join(risks, "; "),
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

// addSteps adds the steps of one finding: its fixes, the proof that they worked, and a nudge for what it held.
func (r *repairBuilder) addSteps(f *diagnose.Finding, candidates []candidate) {
	var steps []*node
	var awaited []wiring.Endpoint
	for _, o := range candidates {
		step := r.addStep(f, o.id, o.action, o.summary)
		input := r.inputs[step]
		input.AutoFixes, r.repair.Keys, r.repair.Terms = append(input.AutoFixes, o.fix), append(r.repair.Keys, o.key()), append(r.repair.Terms, o.key()+" "+o.subject)
		input.Price = cmp.Or(o.risk, input.Price)
		steps, awaited = appendNew(steps, step), append(awaited, o.awaits...)
	}
	if len(awaited) > 0 {
		probe := r.addStep(f, awaited[0].Owner, event.ActionProbe, "wait until "+awaited[0].String()+" responds")
		r.inputs[probe].Endpoints = append(r.inputs[probe].Endpoints, awaited...)
		probe.follow(steps)
		steps = []*node{probe}
	}
	for _, name := range f.Held {
		if len(steps) > 0 {
			r.addStep(f, namespaceID(name), event.ActionNudge, nudgeWords(name)).follow(steps)
		}
	}
}

func (r *repairBuilder) addStep(f *diagnose.Finding, id manifest.ID, action event.Action, summary string) *node {
	step := r.add(id, action, summary)
	if r.inputs[step] == nil {
		r.inputs[step] = &StepInput{Finding: f}
	}
	return step
}

func (s *node) follow(steps []*node) {
	for _, other := range steps {
		s.need(other, wiring.Phase, "the step to "+other.Summary)
	}
}

// order puts each kind of fix after those that clear its way.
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
	for i, input := range r.Inputs {
		if f := input.Finding; !slices.Contains(findings, f) {
			findings = append(findings, f)
			exported.Findings = append(exported.Findings, f.Export())
		}
		exported.Steps = append(exported.Steps, event.Remedy{Step: plan.Steps[i], Finding: slices.Index(findings, input.Finding) + 1, Price: input.Price})
	}
	return exported
}
