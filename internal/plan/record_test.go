package plan

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/state"
)

// outlineOf gives, by name, the flags of each record.
func outlineOf(records Records) map[string]string {
	outline := map[string]string{}
	for id, r := range records {
		outline[id.Name] = "recorded"
		for i, flag := range []bool{r.Hash != "", r.Ready, r.Unverified, r.Retained, r.Orphan} {
			if flag {
				outline[id.Name] += []string{" hash", " ready", " unverified", " retained", " orphan"}[i]
			}
		}
	}
	return outline
}

func TestWhatIsAboutToBeWrittenIsRecordedWithoutAHash(t *testing.T) {
	s := newSituation(t).installed(valueDoc("old", ""), configMapDoc("same", ""), configMapDoc("dropped", ""))
	records := RecordsOf(s.inventory.Records, s.snapshot.Catalog)
	if planner, p := s.finished(Options{}, valueDoc("old", ""), configMapDoc("same", "")); planner.WriteAhead(records, p) {
		t.Error("a plan that only deletes has something to record")
	}
	planner, p := s.finished(Options{}, valueDoc("new", ""), configMapDoc("same", ""), configMapDoc("added", ""))
	orphan := state.Record{ID: idOfConfigMap("child"), UID: "child", Orphan: true}
	p.Steps = append(p.Steps, &Step{Action: event.ActionDelete, ID: orphan.ID, Record: &orphan})
	changed := planner.WriteAhead(records, p)
	want := map[string]string{"a": "recorded", "added": "recorded", "child": "recorded orphan", "same": "recorded hash ready", "dropped": "recorded hash ready"}
	if diff := cmp.Diff(want, outlineOf(records)); diff != "" || !changed {
		t.Errorf("changed is %t\n%s", changed, diff)
	}
	if id := idOfConfigMap("a"); records[id].UID != s.snapshot.Live[id].GetUID() {
		t.Error("the record has lost its UID")
	}
}

func TestANamespaceThatIsOnlyCreatedIsNotRecorded(t *testing.T) {
	s, records := newSituation(t), Records{}
	delete(s.snapshot.Live, namespaceID("ns"))
	planner, p := s.finished(Options{}, configMapDoc("a", ""))
	if planner.WriteAhead(records, p); p.Index().Step(namespaceID("ns"), event.ActionApply) == nil || len(records) != 1 {
		t.Errorf("it records %v", outlineOf(records))
	}
}

func TestAWrittenRecordKeepsReadinessOnlyIfNothingChanged(t *testing.T) {
	s, id := newSituation(t).installed(valueDoc("old", "")), idOfConfigMap("a")
	planner, _ := s.finished(Options{}, valueDoc("new", ""))
	item, written := planner.Item(id), madeByOthers(t, "")
	for change, want := range map[event.Change]state.Record{
		event.Unchanged: {Seen: s.inventory.Records[0].Seen, Ready: true},
		event.Update:    {Seen: Seen(written)},
		event.Create:    {Seen: Seen(written)},
	} {
		want.ID, want.UID, want.ResourceVersion, want.Hash, want.Origin = id, "theirs", "9", item.Hash, item.Origin
		want.Keys = []string{"key"}
		if diff := cmp.Diff(want, planner.WrittenRecord(item, change, written)); diff != "" {
			t.Errorf("%s: %s", change, diff)
		}
	}
	if got := planner.WrittenRecord(item, event.Unchanged, nil); got.UID != s.inventory.Records[0].UID || got.ResourceVersion != "1" {
		t.Errorf("what is gone is recorded as %+v", got)
	}
}

func TestWhatARunRecordsOfItsSteps(t *testing.T) {
	id := idOfConfigMap("a")
	old := state.Record{ID: id, UID: "uid", Hash: "old", Ready: true}
	ahead, written := state.Record{ID: id}, &state.Record{ID: id, UID: "uid", Hash: "new"}
	apply, wait, arm := Step{Action: event.ActionApply, ID: id}, Step{Action: event.ActionWait, ID: id}, Step{Action: event.ActionArm, ID: id}
	deletion, gate := Step{Action: event.ActionDelete, ID: id, Record: &old}, Step{Action: event.ActionGate}
	applied, done, failed := Result{Done: true, Record: written}, Result{Done: true}, Result{}
	for name, test := range map[string]struct {
		before     state.Record
		steps      []Step
		results    []Result
		unverified bool
		want       string
		saves      bool
	}{
		"applied and ready":         {ahead, []Step{apply, wait}, []Result{applied, done}, false, "recorded hash ready", true},
		"applied, and not ready":    {ahead, []Step{apply, wait}, []Result{applied, failed}, false, "recorded hash", true},
		"not waited for":            {ahead, []Step{apply}, []Result{applied}, true, "recorded hash unverified", true},
		"ready in an earlier run":   {old, []Step{apply}, []Result{{Done: true, Record: &old}}, true, "recorded hash ready", false},
		"not applied":               {ahead, []Step{apply, wait}, []Result{failed, failed}, false, "recorded", false},
		"armed":                     {ahead, []Step{apply, arm}, []Result{applied, applied}, false, "recorded hash ready", true},
		"not armed":                 {ahead, []Step{apply, arm}, []Result{applied, failed}, false, "recorded", true},
		"not the bundle's":          {ahead, []Step{apply}, []Result{done}, false, "", true},
		"deleted":                   {old, []Step{deletion}, []Result{done}, false, "", true},
		"deleted in a failed run":   {old, []Step{deletion, gate}, []Result{done, failed}, false, "recorded hash ready", false},
		"retained":                  {old, []Step{deletion}, []Result{{Done: true, Retained: true}}, false, "recorded hash ready retained", true},
		"a hook of a failed run":    {ahead, []Step{apply, {Action: event.ActionDelete, ID: id}, gate}, []Result{applied, done, failed}, false, "", true},
		"an orphan of this run":     {state.Record{ID: id, Orphan: true}, []Step{gate}, []Result{done}, false, "", true},
		"an orphan of a failed run": {state.Record{ID: id, Orphan: true}, []Step{gate}, []Result{failed}, false, "recorded orphan", false},
		"only seen in a new version": {
			old, []Step{apply}, []Result{{Done: true, Record: &state.Record{ID: id, UID: "uid", Hash: "old", Seen: "x", ResourceVersion: "7"}}}, false, "recorded hash ready", false,
		},
	} {
		p, records := &Plan{}, Records{id: test.before}
		for i, step := range test.steps {
			step.Index = i
			p.Steps = append(p.Steps, &step)
		}
		if test.unverified {
			p.Unverified = append(p.Unverified, id)
		}
		if saves := NoBundle(nil).WriteBack(records, p, test.results); outlineOf(records)["a"] != test.want || saves != test.saves {
			t.Errorf("%s: got %v and %t, want %q and %t", name, outlineOf(records), saves, test.want, test.saves)
		}
	}
}

func TestWhichRevisionARollbackApplies(t *testing.T) {
	good, bad, cutShort := event.Revision{Converged: true}, event.Revision{}, event.Revision{RollbackOf: 1}
	for name, test := range map[string]struct {
		history      []event.Revision
		number, want int
	}{
		"no revision":                    {nil, 0, 0},
		"only one":                       {[]event.Revision{good}, 0, 0},
		"the one before":                 {[]event.Revision{good, good, good}, 0, 2},
		"past those that failed":         {[]event.Revision{good, bad, bad}, 0, 1},
		"none has converged":             {[]event.Revision{bad, bad, bad}, 0, 2},
		"a rollback that was cut short":  {[]event.Revision{good, good, cutShort}, 0, 3},
		"a rollback that has converged":  {[]event.Revision{good, good, {RollbackOf: 1, Converged: true}}, 0, 2},
		"by number, although it failed":  {[]event.Revision{good, bad, good}, 2, 2},
		"by number, after one cut short": {[]event.Revision{good, good, cutShort}, 2, 2},
		"a number that is not stored":    {[]event.Revision{good, good}, 7, 0},
	} {
		var recorded state.Bundle
		for i, revision := range test.history {
			revision.Number = i + 1
			recorded.Revisions = append(recorded.Revisions, state.Revision{Revision: revision})
		}
		if got, found := RollbackTarget(recorded, test.number); got.Number != test.want || found != (test.want != 0) {
			t.Errorf("%s: got %d and %t, want %d", name, got.Number, found, test.want)
		}
	}
}

func TestATakeoverEndsOnlyWhenItsReleaseIsRetired(t *testing.T) {
	step := func(action event.Action, tool claim.Tool, name string) *Step {
		return &Step{Action: action, Claims: []claim.Claim{{Tool: tool, Name: name}}}
	}
	p := &Plan{Steps: []*Step{
		step(event.ActionRetire, claim.Helm, "retired"), step(event.ActionRetire, claim.Helm, "failed"),
		step(event.ActionApply, claim.Helm, "adopted"), step(event.ActionRetire, claim.Clusterctl, "namesake"),
	}}
	releases := []state.Release{{Name: "retired"}, {Name: "failed"}, {Name: "adopted"}, {Name: "namesake"}}
	left := TakeoversLeft(releases, p, []Result{{Done: true}, {}, {Done: true}, {Done: true}})
	if !slices.Equal(left, releases[1:]) || releases[0].Name != "retired" {
		t.Errorf("of %v, %v are left", releases, left)
	}
}
