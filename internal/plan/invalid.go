package plan

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/validate"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Suspect is an object that the API server may refuse as it is declared.
type Suspect struct {
	Step     *Step
	Problems []validate.Problem
	// Refused is true if the API server has said so, to a dry-run.
	Refused bool
}

// An Invalid object is one that the API server is expected to refuse. That fails only the object and what needs it.
type Invalid struct {
	ID     manifest.ID
	Causes []event.Cause
	// Certain is true if nothing in the run could make the server accept it, so that the run need not try.
	Certain bool
}

// Writing returns the steps that write an object as it is declared.
func (p *Plan) Writing() []*Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step) bool { return s.Action != event.ActionApply || !s.Writes() || s.UsesInstalled })
}

// Suspects validates what some steps would write. Mutators are the cluster's mutating webhook configurations and policies, if known.
func (p *Planner) Suspects(steps []*Step, mutators []*unstructured.Unstructured) (suspects []Suspect) {
	objects, recreated := make([]*manifest.Object, len(steps)), map[manifest.ID]bool{}
	for i, step := range steps {
		objects[i] = p.asWritten(p.byID[step.ID])
		if step.Change == event.Recreate {
			recreated[step.ID] = true
		}
	}
	live := func(id manifest.ID) *unstructured.Unstructured {
		if recreated[id] {
			return nil
		}
		return p.Live(id)
	}
	byID := map[manifest.ID][]validate.Problem{}
	for _, problem := range validate.Objects(objects, validate.Options{Version: p.Snapshot.Version, Others: append(p.inForce(), mutators...), Live: live}).Problems {
		id := manifest.IDFrom(problem.Object)
		byID[id] = append(byID[id], problem)
	}
	for _, step := range steps {
		if problems := p.inThisRun(step, byID[step.ID]); len(problems) > 0 {
			suspects = append(suspects, Suspect{Step: step, Problems: problems})
		}
	}
	return suspects
}

// asWritten returns an item without the placeholder for a CA, which is all that Body drops and the API server would refuse.
func (p *Planner) asWritten(item *Item) *manifest.Object {
	if !wiring.Registers(item.ID) && !wiring.Is(item.ID, kinds.CRD, kinds.APIService) {
		return item.Object
	}
	written := *item.Object
	written.Unstructured = *p.Body(item, nil)
	return &written
}

// inForce returns the CRDs and the mutating admission that the platform's objects will meet, as far as the snapshot has them.
func (p *Planner) inForce() []*unstructured.Unstructured {
	others := slices.DeleteFunc(slices.Collect(maps.Values(p.Snapshot.Definitions)), func(u *unstructured.Unstructured) bool { return u == nil })
	world := p.World.Whole()
	for _, declared := range world.OfKind(kinds.CRD) {
		others = append(others, cmp.Or(p.stayingDefinition(manifest.IDOf(declared)), declared))
	}
	return slices.Concat(others, world.OfKind(kinds.Mutating), world.OfKind(kinds.MutatingPolicy))
}

// stayingDefinition returns the cluster's copy of a CRD, or nil if it has none or the run may change it.
func (p *Planner) stayingDefinition(id manifest.ID) *unstructured.Unstructured {
	owner := p.responsible(id)
	item := owner.byID[id]
	if item == nil {
		return p.Snapshot.Definitions[id]
	} else if replaced, _ := owner.Definitions(item); replaced != nil {
		return nil
	}
	return owner.Live(id)
}

// inThisRun leaves out the problems that the plan states otherwise, and casts doubt on those that the run itself may end.
func (p *Planner) inThisRun(step *Step, problems []validate.Problem) []validate.Problem {
	item := p.byID[step.ID]
	problems = slices.DeleteFunc(problems, func(problem validate.Problem) bool {
		served := p.Snapshot.Catalog != nil && !item.Unknown || p.Aggregates(item)
		return problem.ID == validate.ServerTooOld || problem.ID == validate.NotServed && (served || step.Cause != nil && !problem.Fault())
	})
	for i, problem := range problems {
		if problem.Fault() && p.mayRedefine(item) && p.World.Object(definitionOf(item)) == nil {
			problems[i].Doubt = "a workload of the bundle may update the CRD"
		}
	}
	return problems
}

// mayRedefine reports whether an item is a custom resource whose CRD a workload of the bundle may write.
func (p *Planner) mayRedefine(item *Item) bool { return !kinds.Builtin(item.ID.Group) && p.mayDefine() }

// CanTry reports whether a dry-run of a step's object would be judged by the same schema as its write.
func (p *Planner) CanTry(step *Step) bool {
	item := p.byID[step.ID]
	return !item.Unknown && step.Change != event.Recreate && (kinds.Builtin(item.ID.Group) || p.stayingDefinition(definitionOf(item)) != nil)
}

// changesMutation reports whether a plan writes what may change how objects are mutated.
func (p *Planner) changesMutation(plan *Plan) bool {
	if p.platform != nil { // the other bundles' plans are not at hand
		return true
	}
	return slices.ContainsFunc(plan.Steps, func(s *Step) bool { return s.Writes() && (validate.Mutates(s.ID) || wiring.RunsPods(s.ID)) })
}

// Answered returns what is left of suspects once the API server has answered a dry-run of some. Its word outranks Slipway's.
func (p *Planner) Answered(plan *Plan, suspects []Suspect, answers map[manifest.ID]kube.Fault) (left []Suspect) {
	sameMutators := !p.changesMutation(plan)
	for _, s := range suspects {
		answer, asked := answers[s.Step.ID]
		if asked && answer.Class == kube.None {
			continue
		}
		refused := answer.Class == kube.Invalid || answer.Class == kube.UnknownField
		if refused && !p.mayRedefine(p.byID[s.Step.ID]) {
			s.Problems = slices.Clone(s.Problems)
			for i, problem := range s.Problems {
				if (problem.Fault() || answer.Blames(problem.Path)) && (sameMutators || !problem.Repairable()) {
					// A step reports a field that cannot change in its own way.
					s.Problems[i].Doubt, s.Refused = "", s.Refused || !problem.Transition
				}
			}
		}
		left = append(left, s)
	}
	return left
}

// WithSuspects returns a copy of a plan that lists the faults of suspects as invalid objects, and their other problems as warnings.
func (p *Planner) WithSuspects(plan *Plan, suspects []Suspect) *Plan {
	checked := plan.With(nil, nil)
	for _, s := range suspects {
		invalid, item := Invalid{ID: s.Step.ID, Certain: s.Refused}, p.byID[s.Step.ID]
		for _, problem := range s.Problems {
			if !problem.Fault() {
				checked.Warnings = append(checked.Warnings, problem.Cause())
				continue
			}
			invalid.Causes = append(invalid.Causes, problem.Cause())
			invalid.Certain = invalid.Certain || problem.ID == validate.UnknownField || problem.ID == validate.WrongType
		}
		// Others may be about to change a CRD that is not declared here.
		fixed := kinds.Builtin(item.ID.Group) || p.World.Object(definitionOf(item)) != nil && !p.mayDefine()
		if invalid.Certain = invalid.Certain && fixed && !item.Unknown; len(invalid.Causes) > 0 {
			checked.Invalid = append(checked.Invalid, invalid)
		}
	}
	return checked
}

// invalidAsRefusals returns a copy of a plan that is to be shown, with the faults of its invalid objects among the refusals.
func (p *Plan) invalidAsRefusals() *Plan {
	shown := p.With(nil, nil)
	shown.Steps, shown.Invalid = slices.Clone(p.Steps), nil
	invalid := map[manifest.ID]bool{}
	for _, object := range p.Invalid {
		shown.Refusals, invalid[object.ID] = append(shown.Refusals, object.Causes...), true
	}
	for i, step := range p.Steps {
		if invalid[step.ID] && step.Action == event.ActionApply && step.Cause != nil && step.Cause.ID == string(validate.NotServed) {
			shown.Steps[i] = new(*step)
			shown.Steps[i].Cause = nil // it would be said twice
		}
	}
	return shown
}

// ForRun returns a copy of a plan in which the objects that are certainly invalid fail at the start, so that nothing
// is deleted or migrated for their sake. The other invalid objects become warnings, and the API server decides.
func (p *Planner) ForRun(plan *Plan) *Plan {
	if len(plan.Invalid) == 0 {
		return plan
	}
	run, failing := plan.With(nil, nil), map[manifest.ID]bool{}
	run.Refusals, run.Invalid = nil, nil
	for _, invalid := range plan.Invalid {
		// A run that is refused as a whole has no step to tell of it.
		if failing[invalid.ID] = invalid.Certain && len(plan.Refusals) == 0; failing[invalid.ID] {
			run.Refusals = append(run.Refusals, invalid.failure())
		} else if !p.byID[invalid.ID].Unknown {
			run.Warnings = append(run.Warnings, invalid.Causes...)
		}
	}
	run = p.Confine(run)
	for _, step := range run.Steps {
		if failing[step.ID] && step.Refusal != nil {
			step.Needs = nil
		}
	}
	run.Refusals = plan.Refusals
	return run
}

// failure returns all faults as one cause, under the ID that the API server's own refusal has in a run.
func (i Invalid) failure() event.Cause {
	cause := i.Causes[0]
	if cause.ID != string(validate.UnknownField) {
		cause.ID = event.IDInvalid
	}
	for _, other := range i.Causes[1:] {
		at := manifest.Origin{File: other.File, Line: other.Line}
		cause.Evidence = append(cause.Evidence, at.String()+": it also "+other.Predicate+"; "+other.Fix)
	}
	return cause
}
