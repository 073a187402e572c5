package plan

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/state"
)

// An upgrade changes the ConfigMap a, adds one and drops one.
type upgrade struct {
	*situation
	documents []string
	cluster   string
}

func newUpgrade(t *testing.T) *upgrade {
	s := newSituation(t).installed(valueDoc("old", ""), configMapDoc("same", ""), configMapDoc("dropped", ""))
	s.inventory.Revisions = []state.Revision{{Revision: event.Revision{Number: 1, Converged: true}}}
	return &upgrade{s, []string{valueDoc("new", ""), configMapDoc("added", ""), configMapDoc("same", "")}, "cluster"}
}

func (u *upgrade) changed() *unstructured.Unstructured {
	return u.snapshot.Live[idOfConfigMap("a")]
}

func (u *upgrade) save() (*Planner, *event.SavedPlan) {
	planner, p := u.finished(Options{Operation: Upgrade, ApplyOptions: event.ApplyOptions{AllowShrink: true}}, u.documents...)
	return planner, planner.Save(p, u.cluster)
}

// killed leaves the inventory as a run of these documents does before its first write.
func (u *upgrade) killed(documents ...string) {
	planner, p := u.finished(Options{Operation: Upgrade, ApplyOptions: event.ApplyOptions{AllowShrink: true}}, documents...)
	records := RecordsOf(u.inventory.Records, u.snapshot.Catalog)
	planner.WriteAhead(records, p)
	u.inventory.Records = records.Sorted()
	u.inventory.Revisions = append(u.inventory.Revisions, state.Revision{Revision: event.Revision{Number: 2}, Digest: planner.Bundle.Digest})
}

func TestWhatDepartsFromASavedPlan(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile func(*upgrade)
		// want is how the one difference begins.
		want string
	}{
		"nothing":                  {func(*upgrade) {}, ""},
		"the order of documents":   {func(u *upgrade) { slices.Reverse(u.documents) }, ""},
		"a status":                 {func(u *upgrade) { rewrite(u.changed(), "kubectl-edit", map[string]any{"phase": "x"}, "status") }, ""},
		"a controller's own field": {func(u *upgrade) { rewrite(u.changed(), "operator", "x", "data", "theirs") }, ""},
		"a field of no concern":    {func(u *upgrade) { rewrite(u.changed(), "kubectl-label", "x", "metadata", "labels", "team") }, ""},
		"a hand edit":              {func(u *upgrade) { rewrite(u.changed(), "kubectl-edit", "mine", "data", "key") }, "changed in the cluster: update"},
		"other content":            {func(u *upgrade) { u.documents[0] = valueDoc("newer", "") }, "other content: update"},
		"a further object":         {func(u *upgrade) { u.documents = append(u.documents, configMapDoc("more", "")) }, "not in the plan: create"},
		"a further deletion":       {func(u *upgrade) { u.documents = u.documents[:2] }, "not in the plan: delete"},
		"a deletion less":          {func(u *upgrade) { u.documents = append(u.documents, configMapDoc("dropped", "")) }, "no longer needed: delete"},
		"a deletion that is done":  {func(u *upgrade) { delete(u.snapshot.Live, idOfConfigMap("dropped")) }, "planned as \"delete"},
		"an object that appeared": {func(u *upgrade) {
			u.exists(fixtureObjects(t, configMapDoc("added", "namespace: ns"))[0].DeepCopy())
		}, "planned as \"create"},
		"another UID": {func(u *upgrade) {
			u.changed().SetUID("another")
			u.inventory.Records[slices.IndexFunc(u.inventory.Records, func(r state.Record) bool { return r.ID.Name == "a" })].UID = "another"
		}, "another object of the same name: update"},

		"a killed run": {func(u *upgrade) { u.killed(u.documents...) }, ""},
		"a killed run that made every write": {func(u *upgrade) {
			u.killed(u.documents...)
			u.snapshot = newSituation(t).installed(u.documents...).snapshot
		}, ""},
		"a killed run, and other content":      {func(u *upgrade) { u.killed(u.documents...); u.documents[0] = valueDoc("newer", "") }, "other content: update"},
		"a killed run, and a further deletion": {func(u *upgrade) { u.killed(u.documents...); u.documents = u.documents[:2] }, "not in the plan: delete"},
		"a killed run, and a hand edit": {func(u *upgrade) {
			u.killed(u.documents...)
			rewrite(u.changed(), "kubectl-edit", "mine", "data", "key")
		}, "changed in the cluster: update"},
		"a killed run, and an object that appeared": {func(u *upgrade) {
			u.killed(u.documents...)
			u.exists(fixtureObjects(t, configMapDoc("added", "namespace: ns"))[0].DeepCopy())
		}, "planned as \"create"},
		"a killed run of other sources": {func(u *upgrade) { u.killed(valueDoc("theirs", ""), configMapDoc("same", "")) }, "changed in the cluster: update"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUpgrade(t)
			_, saved := u.save()
			test.meanwhile(u)
			planner, now := u.save()
			cause := planner.Departure(saved, now)
			if (cause == nil) != (test.want == "") || cause != nil && !slices.ContainsFunc(cause.Evidence, func(line string) bool { return strings.HasPrefix(line, test.want) }) {
				t.Errorf("got %s, want %q", asJSON(cause), test.want)
			}
		})
	}
}

func TestDeletionsAreComparedByWhatTheyDoAndNotByTheirWords(t *testing.T) {
	deletion := func(summary string, mode event.DeletionMode, secret string) []event.SavedWrite {
		return []event.SavedWrite{{
			Action: event.ActionDelete, Object: idOfConfigMap("a").Object(), Change: event.Delete, UID: "uid", Summary: summary,
			Deletion: event.Deletion{Mode: mode, TLSSecret: secret},
		}}
	}
	now := deletion("delete a", event.DeletionBackUp, "tls")
	for name, test := range map[string]struct {
		planned []event.SavedWrite
		differs bool
	}{
		"other words":        {deletion("remove a", event.DeletionBackUp, "tls"), false},
		"no data to back up": {deletion("delete a", event.DeletionDelete, "tls"), true},
		"another Secret":     {deletion("delete a", event.DeletionBackUp, "other"), true},
		"no mode":            {deletion("delete a", "", ""), true},
	} {
		if got := differences(test.planned, now, false, false); len(got) > 0 != test.differs {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAPlanThatRetriesARunOrHasAHookCanBeResumed(t *testing.T) {
	hook := hooksJobDoc("migrate", "pre-upgrade", 0, "")
	u := newUpgrade(t)
	u.documents = append(u.documents, hook)
	u.killed(u.documents...)
	_, saved := u.save()
	maps.Copy(u.snapshot.Live, newSituation(t).installed(hook, configMapDoc("added", "")).snapshot.Live)
	if planner, now := u.save(); len(now.Writes) == 0 || planner.Departure(saved, now) != nil {
		t.Errorf("got %s for %s", asJSON(planner.Departure(saved, now)), asJSON(now))
	}
}

func TestOnlyValuesThatAWriteReplacesAreCompared(t *testing.T) {
	decode := func(text string) (value any) {
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	body := decode("{metadata: {annotations: {a: b}}, args: [one], webhooks: [{name: w, clientConfig: {url: here}}]}")
	for part, want := range map[string]int{
		"{metadata: {annotations: {seen: now}}}":                       0,
		"{metadata: {annotations: {a: b}}}":                            0,
		"{webhooks: [{name: w, clientConfig: {caBundle: rotated}}]}":   0,
		"{webhooks: [{name: theirs, clientConfig: {url: elsewhere}}]}": 0,
		"{webhooks: [{name: w, clientConfig: {url: elsewhere}}]}":      1,
		"{args: [two], metadata: {annotations: {a: c}}}":               2,
	} {
		if got := overwritten("", decode(part), body); len(got) != want {
			t.Errorf("%s: got %q, want %d values", part, got, want)
		}
	}
}

func TestValuesThatAChartMakesUpAreNoDifference(t *testing.T) {
	u := newUpgrade(t)
	save := func(value, basis string) (*Planner, *event.SavedPlan) {
		bundle := u.bundle(valueDoc(value, ""))
		bundle.Sources = &Sources{Bases: map[string]string{"in.yaml": basis}}
		planner := NewPlanner(bundle, u.inventory, u.snapshot, Options{Operation: Upgrade, ApplyOptions: event.ApplyOptions{NoPrune: true}})
		return planner, planner.Save(planner.Build(), u.cluster)
	}
	_, saved := save("first", "chart")
	for _, killed := range []bool{false, true} {
		if killed {
			u.killed(valueDoc("second", ""))
		}
		for basis, want := range map[string]string{"chart": "", "other chart": "plan-changed"} {
			if planner, now := save("third", basis); causeID(planner.Departure(saved, now)) != want {
				t.Errorf("%s, killed is %t: want %q", basis, killed, want)
			}
		}
	}
}

func TestASavedPlanIsForOneClusterAndBundle(t *testing.T) {
	u := newUpgrade(t)
	planner, saved := u.save()
	renamed := *saved
	renamed.Bundle, u.cluster = "other", "other"
	_, elsewhere := u.save()
	for _, now := range []*event.SavedPlan{&renamed, elsewhere} {
		if got := causeID(planner.Departure(saved, now)); got != "plan-changed" {
			t.Errorf("got %q for %s", got, asJSON(now))
		}
	}
}

func TestASavedPlanHoldsNoSecretValueAndNoUnkeyedHash(t *testing.T) {
	secret := func(value string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: " + value + "}}"
	}
	s := newSituation(t).installed(secret("old-password"))
	rewrite(s.snapshot.Live[s.inventory.Records[0].ID], "kubectl-edit", base64.StdEncoding.EncodeToString([]byte("edited-password")), "data", "password")
	planner, p := s.finished(Options{}, secret("new-password"))
	here, there := planner.Save(p, "this-cluster"), planner.Save(p, "that-cluster")
	for _, text := range []string{"old-password", "edited-password", "new-password", "this-cluster", planner.Items()[0].Hash, s.inventory.Records[0].Hash, s.inventory.Records[0].Seen} {
		if file := asJSON(here); strings.Contains(file, text) || strings.Contains(file, base64.StdEncoding.EncodeToString([]byte(text))) {
			t.Errorf("%s holds %s", file, text)
		}
	}
	if a, b := here.Writes[0], there.Writes[0]; a.Before == b.Before || a.After == b.After {
		t.Errorf("the digests do not depend on the cluster: %+v", a)
	}
}

func TestASecondPlanOfARunDeletesNoMoreThanTheFirst(t *testing.T) {
	step := func(action event.Action, change event.Change) []*Step {
		return []*Step{{Action: action, ID: idOfConfigMap("a"), UID: "uid", Change: change, Summary: "the step"}}
	}
	deletes, recreates := step(event.ActionDelete, event.Delete), step(event.ActionApply, event.Recreate)
	for name, test := range map[string]struct {
		first, second []*Step
		refused       bool
	}{
		"the same deletion":         {deletes, deletes, false},
		"a deletion less":           {deletes, nil, false},
		"a further update":          {nil, step(event.ActionApply, event.Update), false},
		"a further deletion":        {nil, deletes, true},
		"forgetting what is gone":   {nil, []*Step{{Action: event.ActionDelete, ID: idOfConfigMap("a"), Change: event.Delete}}, false},
		"deleting what was to stay": {step(event.ActionDelete, event.Keep), deletes, true},
		"the same recreate":         {recreates, recreates, false},
		"a recreate for an update":  {step(event.ActionApply, event.Update), recreates, true},
		"what was left open":        {step(event.ActionApply, event.Deferred), recreates, false},
	} {
		refusals := (&Plan{Steps: test.second}).Within(&Plan{Steps: test.first}).Refusals
		if (len(refusals) > 0) != test.refused || test.refused && !slices.Equal(refusals[0].Evidence, []string{"the step"}) {
			t.Errorf("%s: got %s", name, asJSON(refusals))
		}
	}
}
