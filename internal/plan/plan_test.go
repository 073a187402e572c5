package plan

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// finished returns a plan as a run gets it.
func (s *situation) finished(options Options, documents ...string) (*Planner, *Plan) {
	s.t.Helper()
	b := s.plan(options, documents...)
	return b.Planner, b.finish()
}

// idOfConfigMap returns the identity of a ConfigMap in the fixture's namespace.
func idOfConfigMap(name string) manifest.ID {
	return manifest.ID{Kind: "ConfigMap", Namespace: "ns", Name: name}
}

func causeID(cause *event.Cause) string {
	if cause == nil {
		return ""
	}
	return cause.ID
}

// randomPlan draws an install, an upgrade, a rollback or a delete.
func randomPlan(t *rapid.T) (*situation, *Planner, *Plan) {
	s, options := newSituation(t), Options{Operation: Install}
	if rapid.IntRange(0, 3).Draw(t, "history") > 0 {
		disturb(t, s.installed(randomDocuments(t, "installed")...))
		options = randomOptions(t)
		options.TakeOwnership, options.DeleteData = rapid.Bool().Draw(t, "takes over"), rapid.Bool().Draw(t, "deletes data")
	}
	planner, p := s.finished(options, randomDocuments(t, "declared")...)
	return s, planner, p
}

func TestAPlanSurvivesAJSONRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, _, p := randomPlan(t)
		var read *Plan
		if err := json.Unmarshal([]byte(asJSON(p)), &read); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(p, read, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestNothingChangesAFinishedPlan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, planner, p := randomPlan(t)
		step := rapid.SampledFrom(append([]*Step{{}}, p.Steps...)).Draw(t, "refused")
		p = p.With(nil, []event.Cause{*planner.Cause("forbidden", step.ID, "no", ""), {ID: "reconciler-active"}})
		results := make([]Result, len(p.Steps))
		for i, step := range p.Steps {
			results[i] = Result{Done: rapid.IntRange(0, 20).Draw(t, "fails") < 20, Retained: step.Retains}
		}
		before, records := asJSON(p), RecordsOf(s.inventory.Records, s.snapshot.Catalog)
		for _, use := range []struct {
			name string
			call func()
		}{
			{"Confine", func() { planner.Confine(p) }},
			{"With", func() { p.With([]event.Cause{{ID: "warning"}}, []event.Cause{{ID: "refusal"}}) }},
			{"ForReview", func() { p.ForReview() }},
			{"Within", func() { p.Within(&Plan{}) }},
			{"Takeovers", func() { p.Takeovers() }},
			{"WriteAhead", func() { planner.WriteAhead(records, p) }},
			{"WriteBack", func() { planner.WriteBack(records, p, results) }},
			{"Export", func() { planner.Export(p) }},
			{"Accesses", func() { planner.Accesses(p) }},
			{"Save", func() { planner.Save(p, "cluster") }},
		} {
			if use.call(); asJSON(p) != before {
				t.Fatalf("%s changed the plan", use.name)
			}
		}
	})
}

func TestAPlanHoldsNoContent(t *testing.T) {
	_, p := newSituation(t).finished(Options{}, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: its-content}}")
	if text := asJSON(p); strings.Contains(text, "its-content") || !strings.Contains(text, "ConfigMap") {
		t.Errorf("the plan is %s", text)
	}
}

func TestOnlyALackOfRightsIsAWarningInAReview(t *testing.T) {
	p := (&Plan{}).With([]event.Cause{{ID: "slow"}}, []event.Cause{{ID: "forbidden"}, {ID: "denied"}}).ForReview()
	if !slices.Equal(causeIDs(p.Warnings), []string{"slow", "forbidden"}) || !slices.Equal(causeIDs(p.Refusals), []string{"denied"}) {
		t.Errorf("it warns of %v and refuses for %v", p.Warnings, p.Refusals)
	}
}

func TestAConfinedRefusalStopsOnlyItsObject(t *testing.T) {
	s := newSituation(t)
	planner, p := s.finished(Options{}, configMapDoc("a", ""), configMapDoc("b", ""))
	p = planner.Confine(p.With(nil, []event.Cause{*planner.Cause("denied", idOfConfigMap("a"), "no", ""), {ID: "of-the-run"}}))
	for name, want := range map[string]string{"a": "denied", "b": ""} {
		if got := causeID(p.Index().Step(idOfConfigMap(name), event.ActionApply).Refusal); got != want {
			t.Errorf("%s is refused for %q, want %q", name, got, want)
		}
	}
	records := Records{}
	if planner.WriteAhead(records, p); len(records) != 1 || !slices.Equal(causeIDs(p.Refusals), []string{"of-the-run"}) {
		t.Errorf("it records %v and is refused for %v", records, p.Refusals)
	}
}
