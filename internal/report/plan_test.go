package report

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/event"
)

// A sketch builds a plan by hand.
type sketch struct{ event.Plan }

func (s *sketch) add(action event.Action, change event.Change, object *event.Object, needs ...event.Need) int {
	step := event.Step{ID: len(s.Steps) + 1, Action: action, Change: change, Object: object, Needs: needs, Summary: string(action)}
	if object != nil {
		step.Summary = phrase(&step) + " " + object.String()
	}
	s.Steps = append(s.Steps, step)
	return step.ID
}

func (s *sketch) create(group, kind, name string, needs ...event.Need) int {
	return s.add(event.ActionApply, event.Create, &event.Object{Group: group, Kind: kind, Name: name, File: "addon.yaml", Line: len(s.Steps) + 1}, needs...)
}

func (s *sketch) await(write int) int {
	return s.add(event.ActionWait, "", s.Steps[write-1].Object, s.need(write, "written"))
}

func (s *sketch) need(step int, why string) event.Need {
	if object := s.Steps[step-1].Object; object != nil {
		why = object.String() + ", " + why
	}
	return event.Need{Step: step, Reason: why}
}

func addonPlan() *event.Plan {
	s := sketch{event.Plan{Bundle: "addon", Pending: true, Warnings: []event.Cause{deprecated}, Unverified: []event.Object{certificate}}}
	space := s.create("", "Namespace", "addon")
	inSpace := s.need(space, "which holds it")
	settings := s.add(event.ActionApply, event.Unchanged, &event.Object{Kind: "ConfigMap", Name: "settings"})
	var ready []event.Need
	for _, name := range []string{"controller", "webhook"} {
		account := s.create("", "ServiceAccount", name, inSpace)
		s.create("", "Service", name, inSpace)
		workload := s.create("apps", "Deployment", name, inSpace, s.need(account, "which its pods run as"), s.need(settings, "which its pods use"))
		ready = append(ready, s.need(s.await(workload), "which serves it"))
	}
	probe := s.add(event.ActionProbe, "", &event.Object{Kind: "APIService", Name: "v1.addon"}, ready[1], event.Need{Reason: "an aggregator that can reach pods"})
	s.create("", "Service", "late", inSpace, s.need(probe, "which its annotation names"))
	gate := s.add(event.ActionGate, "", nil, append(ready, s.need(probe, "answering"))...)
	s.add(event.ActionDelete, event.Delete, &event.Object{Kind: "Secret", Name: "old"}, s.need(gate, "the whole bundle works"))
	kept := s.add(event.ActionDelete, event.Keep, &definition, s.need(gate, "the whole bundle works"))
	s.Steps[kept-1].Cause = &holdsData
	return &s.Plan
}

func TestAPlanShowsItsStepsAndTheirReasons(t *testing.T) {
	plan := addonPlan()
	golden(t, "plan.txt", printed(t, func(p Printer) error { return p.Plan(plan, Grouped) }))
	golden(t, "plan-all.txt", printed(t, func(p Printer) error { return p.Plan(plan, EveryStep) }))
	golden(t, "plan.mmd", printed(t, func(p Printer) error { return Mermaid(p.Out, plan, Grouped) }))
}

func randomPlan(t *rapid.T) *event.Plan {
	var s sketch
	for i := range rapid.IntRange(0, 30).Draw(t, "steps") {
		var needs []event.Need
		if i > 0 {
			for _, id := range rapid.SliceOfN(rapid.IntRange(1, len(s.Steps)), 0, 3).Draw(t, "needs") {
				needs = append(needs, s.need(id, "needed"))
			}
		}
		object := &event.Object{Group: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "group"), Kind: rapid.SampledFrom([]string{"X", "Y"}).Draw(t, "kind"), Name: fmt.Sprint(i)}
		switch rapid.IntRange(0, 5).Draw(t, "sort") {
		case 0:
			s.add(event.ActionGate, "", nil, needs...)
		case 1:
			s.add(event.ActionApply, event.Unchanged, object, needs...)
		case 2:
			s.add(event.ActionProbe, "", object, needs...)
		case 3:
			s.await(s.add(event.ActionApply, event.Create, object, needs...))
		default:
			s.add(event.ActionApply, event.Create, object, needs...)
		}
	}
	return &s.Plan
}

func TestTheOutlineHidesNoStepAndNoOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := randomPlan(t)
		groupOf := map[int]*group{}
		drawn := map[*group]map[*group]bool{}
		for _, g := range outline(plan) {
			drawn[g] = map[*group]bool{}
			for _, to := range g.needs.groups() {
				if drawn[to] == nil || to == g {
					t.Fatalf("group %d needs %d, which is not before it", g.number, to.number)
				}
				for further := range drawn[to] {
					if g.needs[further] != nil {
						t.Fatalf("group %d shows %d, which %d implies", g.number, further.number, to.number)
					}
					drawn[g][further] = true
				}
				drawn[g][to] = true
			}
			for _, step := range g.steps {
				groupOf[step.ID] = g
			}
		}
		before := map[int][]*group{}
		for _, step := range plan.Steps {
			g := groupOf[step.ID]
			if g == nil && !idle(&step) && (step.Action != event.ActionWait || !groupOf[step.ID-1].awaited) {
				t.Fatalf("step %d is not shown", step.ID)
			}
			for _, need := range step.Needs {
				before[step.ID] = append(before[step.ID], before[need.Step]...)
			}
			if g == nil {
				continue
			}
			for _, earlier := range before[step.ID] {
				if !drawn[g][earlier] {
					t.Fatalf("no path shows that step %d follows group %d", step.ID, earlier.number)
				}
			}
			before[step.ID] = []*group{g}
		}
	})
}

func TestTheSamePlanIsAlwaysDrawnTheSameWay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := randomPlan(t)
		var first, second strings.Builder
		if Mermaid(&first, plan, Grouped) != nil || Mermaid(&second, plan, Grouped) != nil || first.String() != second.String() {
			t.Fatalf("first:\n%s\nsecond:\n%s", &first, &second)
		}
	})
}

// tenants returns a plan of 10,000 steps in which every namespace is alike.
func tenants() *event.Plan {
	var s sketch
	for i := range 2500 {
		inSpace := s.need(s.create("", "Namespace", fmt.Sprint(i)), "which holds it")
		account := s.create("", "ServiceAccount", fmt.Sprint(i), inSpace)
		s.await(s.create("apps", "Deployment", fmt.Sprint(i), inSpace, s.need(account, "which its pods run as")))
	}
	return &s.Plan
}

func TestALargeRegularPlanStaysSmall(t *testing.T) {
	if groups := outline(tenants()); len(groups) != 3 {
		t.Errorf("got %d groups, want 3", len(groups))
	}
}

func BenchmarkPlan(b *testing.B) {
	var chain sketch
	for last := chain.create("", "ConfigMap", "first"); last < 10000; {
		last = chain.create("", "ConfigMap", fmt.Sprint(last), chain.need(last, "which its annotation names"))
	}
	for name, plan := range map[string]*event.Plan{"tenants": tenants(), "chain": &chain.Plan} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := (Printer{Out: io.Discard}).Plan(plan, Grouped); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
