package plan

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// valueDoc is the ConfigMap a, with one value and further fields.
func valueDoc(value, fields string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: " + value + "}, " + fields + "}"
}

// madeByOthers returns the ConfigMap a as someone else would create it.
func madeByOthers(t tester, metadata string) *unstructured.Unstructured {
	live := fixtureObjects(t, configMapDoc("a", "namespace: ns, "+metadata))[0].DeepCopy()
	live.SetUID("theirs")
	live.SetResourceVersion("9")
	setManager(live, "kubectl-create", "Update", map[string]any{})
	return live
}

const helmMarks = "annotations: {meta.helm.sh/release-name: theirs, meta.helm.sh/release-namespace: ns}"

func TestAnApplyWritesOnlyWhatItsPlanCovers(t *testing.T) {
	type object = *unstructured.Unstructured
	same := func(live object) object { return live }
	others := func(metadata string) func(object) object {
		return func(object) object { return madeByOthers(t, metadata) }
	}
	ownedBy := func(name string) func(object) object {
		return func(object) object {
			live := madeByOthers(t, "")
			live.SetOwnerReferences([]metav1.OwnerReference{{Kind: "ConfigMap", Name: name}})
			return live
		}
	}
	ourOwn := func(object) object {
		live := newSituation(t).installed(valueDoc("new", "")).snapshot.Live[idOfConfigMap("a")]
		live.SetUID("just made")
		return live
	}
	absent, installed := func(*situation) {}, func(s *situation) { s.installed(valueDoc("old", "")) }
	immutableField := func(s *situation) { s.installed(valueDoc("old", "immutable: true")) }
	unreadable := func(s *situation) { s.snapshot.Unreadable[idOfConfigMap("a")] = "forbidden" }
	for name, test := range map[string]struct {
		before    func(*situation)
		takesOver bool
		now       func(object) object
		want      event.Change
		refusal   string
	}{
		"still absent":                          {before: absent, now: same, want: event.Create},
		"made by this run, whose reply is lost": {before: absent, now: ourOwn, want: event.Create},
		"made by someone else":                  {before: absent, now: others(""), refusal: changedMeanwhile},
		"made by Helm":                          {before: absent, now: others(helmMarks), refusal: "owned-by-other"},
		"made by Helm, with a takeover":         {before: absent, takesOver: true, now: others(helmMarks), refusal: "owned-by-other"},
		"made by another bundle":                {before: absent, now: others("labels: {" + manifest.BundleLabel + ": other}"), refusal: "owned-by-other"},
		"made for an object of the bundle":      {before: absent, now: ownedBy("owner"), want: event.Adopt},
		"made for another object":               {before: absent, now: ownedBy("stranger"), refusal: changedMeanwhile},
		"as it was":                             {before: installed, now: same, want: event.Update},
		"deleted":                               {before: installed, now: func(object) object { return nil }, want: event.Create},
		"replaced by someone else":              {before: installed, now: others(""), refusal: changedMeanwhile},
		"made immutable":                        {before: installed, refusal: changedMeanwhile, now: func(live object) object { live.Object["immutable"] = true; return live }},
		"moved to another bundle": {before: installed, refusal: "owned-by-other", now: func(live object) object {
			rewrite(live, kube.Manager, "other", "metadata", "labels", manifest.BundleLabel)
			return live
		}},
		"to be recreated, and as it was": {before: immutableField, now: same, want: event.Recreate},
		"to be recreated, and replaced": {before: immutableField, refusal: changedMeanwhile, now: func(live object) object {
			live.SetUID("another")
			live.SetLabels(nil)
			return live
		}},
		"to be adopted":                      {before: func(s *situation) { s.exists(madeByOthers(t, "")) }, now: same, want: event.Adopt},
		"to be taken from Helm":              {before: func(s *situation) { s.exists(madeByOthers(t, helmMarks)) }, takesOver: true, now: same, want: event.Adopt},
		"unread, and nobody's":               {before: unreadable, now: others(""), want: event.Adopt},
		"unread, and Helm's":                 {before: unreadable, now: others(helmMarks), refusal: "owned-by-other"},
		"unread and Helm's, with a takeover": {before: unreadable, takesOver: true, now: others(helmMarks), want: event.Adopt},
	} {
		t.Run(name, func(t *testing.T) {
			s, id := newSituation(t), idOfConfigMap("a")
			test.before(s)
			planner, p := s.finished(Options{ApplyOptions: event.ApplyOptions{TakeOwnership: test.takesOver}}, valueDoc("new", ""), configMapDoc("owner", ""))
			change, cause := planner.RecheckApply(p.Index().Step(id, event.ActionApply), planner.Item(id), test.now(s.snapshot.Live[id].DeepCopy()))
			if causeID(cause) != test.refusal || cause == nil && change != test.want {
				t.Errorf("got %q and %v, want %q and %q", change, cause, test.want, test.refusal)
			}
		})
	}
}

func TestADeletionHitsOnlyWhatItsPlanListed(t *testing.T) {
	type change = func(*situation)
	id := idOfConfigMap("a")
	nothing, gone := func(*situation) {}, func(s *situation) { delete(s.snapshot.Live, id) }
	keep := func(s *situation) {
		set(s.snapshot.Live[id].Object, "keep", "metadata", "annotations", "helm.sh/resource-policy")
	}
	fill := func(s *situation) { rewrite(s.snapshot.Live[id], "operator", "x", "data", "theirs") }
	replace := func(s *situation) { s.snapshot.Live[id].SetUID("another") }
	// Without a hash, the record fits any object that bears the bundle's marks.
	unfinished := func(s *situation) { s.inventory.Records[0].Hash = "" }
	for name, test := range map[string]struct {
		planned, now change
		want         Fate
		why          string
	}{
		"as it was":                         {nothing, nothing, Deleted, ""},
		"gone":                              {nothing, gone, Gone, ""},
		"replaced":                          {nothing, replace, Disowned, "not-owned"},
		"replaced by one with the marks":    {unfinished, replace, Disowned, "not-owned"},
		"marked to be kept":                 {nothing, keep, Kept, "keep-annotation"},
		"filled":                            {nothing, fill, Retained, "holds-data"},
		"no longer marked to be kept":       {keep, nothing, Kept, "keep-annotation"},
		"no longer filled":                  {fill, nothing, Retained, "holds-data"},
		"back after the plan saw it gone":   {gone, nothing, Disowned, "not-owned"},
		"read only now":                     {func(s *situation) { gone(s); s.snapshot.Unreadable[id] = "forbidden" }, nothing, Deleted, ""},
		"read only now, and another object": {func(s *situation) { gone(s); s.snapshot.Unreadable[id] = "forbidden" }, replace, Disowned, "not-owned"},
	} {
		t.Run(name, func(t *testing.T) {
			then, now := newSituation(t).installed(valueDoc("old", "")), newSituation(t).installed(valueDoc("old", ""))
			test.planned(then)
			test.now(now)
			planner, p := then.finished(Options{ApplyOptions: event.ApplyOptions{AllowShrink: true}}, configMapDoc("b", ""))
			step := p.Index().Step(id, event.ActionDelete)
			if fate, cause := planner.RecheckFate(step, step.Record, now.snapshot.Live[id], Impact{}); fate != test.want || causeID(cause) != test.why {
				t.Errorf("got %v and %v, want %v and %q", fate, cause, test.want, test.why)
			}
		})
	}
}
