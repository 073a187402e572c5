package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
)

// A member is a bundle of a platform: what it had installed, and what it declares now.
type member struct {
	name          string
	before, after []string
	options       Options
}

func bundleNamed(t tester, name string, documents []string, s *situation) *Bundle {
	target := fixtureTarget
	target.Name = name
	var objects []*manifest.Object
	if len(documents) > 0 {
		objects = fixtureObjects(t, documents...)
	}
	bundle, err := NewBundle(target, objects, s.snapshot.Catalog)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return bundle
}

func plannersOf(t tester, members ...member) (planners []*Planner) {
	placing := newSituation(t)
	for _, m := range members {
		for _, r := range Defined(bundleNamed(t, m.name, slices.Concat(m.after), placing).Objects()) {
			placing.snapshot.Catalog.Add(r)
		}
	}
	catalog := newSituation(t).snapshot.Catalog
	for _, m := range members {
		s := newSituation(t)
		s.snapshot.Catalog = catalog
		for _, item := range bundleNamed(t, m.name, m.before, placing).Items {
			live := item.Content().DeepCopy()
			setManager(live, kube.Manager, "Apply", fieldSetOf(managed(live)))
			s.exists(live)
			s.inventory.Records = append(s.inventory.Records, state.Record{ID: item.ID, UID: live.GetUID(), ResourceVersion: "1", Hash: item.Hash, Ready: true})
		}
		if m.options.AllowShrink = true; m.options.Wait == "" {
			m.options.Wait = event.WaitAll
		}
		planners = append(planners, NewPlanner(bundleNamed(t, m.name, m.after, placing), s.inventory, s.snapshot, m.options))
	}
	return planners
}

// planOfAll returns a builder with the steps of all the bundles.
func planOfAll(t tester, members ...member) *builder {
	return &builder{Steps: NewPlatform(plannersOf(t, members...)...).build().steps()}
}

var (
	operatorDocs = []string{crdDoc("Thing"), deploymentDoc("op", ""), serviceDoc("op"), rightsDocs("op", "example.test", "things", "update"), webhookDoc("op", "example.test", "things", "")}
	userDocs     = []string{customDoc("Thing", "one", ""), configMapDoc("settings", "")}
	deleting     = Options{Operation: Delete}
)

func TestAStepWaitsOnlyForWhatItNeedsOfAnotherBundle(t *testing.T) {
	p := planOfAll(t, member{name: "user", after: userDocs}, member{name: "operator", after: operatorDocs})
	expectOrder(t, p,
		"apply Thing ns/one > probe ValidatingWebhookConfiguration/op", "apply Thing ns/one > wait CustomResourceDefinition/things.example.test",
		"apply ConfigMap ns/settings | apply Deployment ns/op")

	// Each needs a part of the other.
	mounting := slices.Clone(operatorDocs)
	mounting[1] = deploymentDoc("op", "volumes: [{name: a, configMap: {name: settings}}]")
	p = planOfAll(t, member{name: "user", after: userDocs}, member{name: "operator", after: mounting})
	expectOrder(t, p, "apply Deployment ns/op > apply ConfigMap ns/settings", "apply Thing ns/one > wait Deployment ns/op")
}

func TestDependsOnHoldsABundleButGivesWayToWiring(t *testing.T) {
	p := planOfAll(t,
		member{name: "late", after: []string{configMapDoc("late", ""), configMapDoc("settings", "")}, options: Options{DependsOn: []string{"early"}}},
		member{name: "early", after: []string{deploymentDoc("op", "volumes: [{name: a, configMap: {name: settings}}]")}})
	expectOrder(t, p, "apply ConfigMap ns/late > wait Deployment ns/op", "apply Deployment ns/op > apply ConfigMap ns/settings")
}

func TestAWebhookFollowsItsBackendInAnotherBundle(t *testing.T) {
	backend, hook := []string{deploymentDoc("op", ""), serviceDoc("op")}, webhookDoc("op", "", "configmaps", "")
	p := planOfAll(t,
		member{name: "base", before: []string{hook}, after: []string{strings.Replace(hook, "configmaps", "secrets", 1)}},
		member{name: "server", before: backend, after: []string{deploymentDoc("op", "hostname: new"), serviceDoc("op")}})
	expectOrder(t, p, "apply ValidatingWebhookConfiguration/op > drain Deployment ns/op")
	if drain := stepOf(p, "drain Deployment ns/op"); drain.plan.Bundle.Name != "server" {
		t.Errorf("the drain is a step of %s", drain.plan.Bundle.Name)
	}
}

func TestABundleGoesOnlyAfterThoseThatNeedIt(t *testing.T) {
	other := []string{configMapDoc("other", "")}
	p := planOfAll(t,
		member{name: "operator", before: operatorDocs, after: operatorDocs, options: deleting},
		member{name: "user", before: userDocs, after: userDocs, options: deleting},
		member{name: "other", before: other, after: other, options: deleting})
	expectOrder(t, p,
		"delete ValidatingWebhookConfiguration/op > delete Thing ns/one", "delete Deployment ns/op > delete ConfigMap ns/settings",
		"delete Deployment ns/op | delete ConfigMap ns/other", "delete Thing ns/one | delete Deployment ns/op")
}

func TestAPruneWaitsForAnotherBundlesPodsToLetGo(t *testing.T) {
	mounts := func(name string) []string {
		return []string{deploymentDoc("app", "volumes: [{name: a, configMap: {name: "+name+"}}]")}
	}
	p := planOfAll(t,
		member{name: "config", before: []string{configMapDoc("old", "")}, after: []string{configMapDoc("new", "")}},
		member{name: "app", before: mounts("old"), after: mounts("new")})
	expectOrder(t, p, "apply Deployment ns/app > apply ConfigMap ns/new", "delete ConfigMap ns/old > wait Deployment ns/app")
}

func TestTheDeletionOfANeededBundleIsRefused(t *testing.T) {
	planners := plannersOf(t,
		member{name: "operator", before: operatorDocs, after: operatorDocs, options: deleting},
		member{name: "user", before: userDocs},
		member{name: "told", before: []string{configMapDoc("told", "")}, options: Options{DependsOn: []string{"operator"}}},
		member{name: "other", before: []string{configMapDoc("other", "")}})
	var got []string
	for _, cause := range CheckDependents(planners[:1], planners[1:])["operator"] {
		got = append(got, cause.Message+": "+strings.Join(cause.Evidence, "; "))
	}
	want := []string{
		"bundle user needs bundle operator: Thing ns/one needs CustomResourceDefinition/things.example.test, which defines its kind",
		"bundle told needs bundle operator: its dependsOn names operator",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if refusals := CheckDependents(planners[:3], planners[3:]); len(refusals) > 0 {
		t.Errorf("with its users, it is refused for %v", refusals)
	}
}

func TestOnlyWhatCanBeSharedMayBeDeclaredTwice(t *testing.T) {
	namespace := func(labels string) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: x, labels: {" + labels + "}}}"
	}
	for _, c := range []struct {
		a, b     string
		problems int
	}{
		{configMapDoc("a", ""), configMapDoc("a", ""), 1},
		{configMapDoc("a", ""), configMapDoc("a", "annotations: {slipway.dev/create-only: 'true'}"), 0},
		{crdDoc("Thing"), crdDoc("Thing"), 0},
		{namespace(""), namespace("a: b"), 0},
		{namespace("a: c"), namespace("a: b"), 1},
	} {
		s := newSituation(t)
		if got := DeclaredTwice([]*Bundle{bundleNamed(t, "a", []string{c.a}, s), bundleNamed(t, "b", []string{c.b}, s)}); len(got) != c.problems {
			t.Errorf("%s beside %s: %v", c.a, c.b, got)
		}
	}
}

func TestBundlesThatLeftAreThoseOfTheSameFile(t *testing.T) {
	stored := []event.Summary{{Name: "a", Platform: "a"}, {Name: "b", Platform: "a"}, {Name: "c", Platform: "a"}, {Name: "theirs", Platform: "x"}, {Name: "y", Platform: "x"}, {Name: "alone"}}
	for _, c := range []struct{ file, id, left string }{
		{"b c", "a", "a"}, {"new a b c", "a", ""}, {"theirs b c", "a", "a"}, {"alone", "alone", ""}, {"x", "x+", ""},
	} {
		bundles := strings.Fields(c.file)
		if id, left := PlatformID(bundles, stored), strings.Join(Left(bundles, stored), " "); id != c.id || left != c.left {
			t.Errorf("%s: the ID is %q, and %q have left", c.file, id, left)
		}
	}
}

// orderOf returns, for each step about an object, those that it waits for.
func orderOf(p *builder) map[string][]string {
	name := func(step *node) string { return string(step.Action) + " " + step.ID.String() }
	order := map[string][]string{}
	for _, step := range p.Steps {
		for earlier := range reach([]*node{step}, anyStep) {
			if step.ID.Kind != "" && earlier.ID.Kind != "" {
				order[name(step)] = append(order[name(step)], name(earlier))
			}
		}
		slices.Sort(order[name(step)])
	}
	return order
}

func TestSplittingABundleChangesNoOrder(t *testing.T) {
	documents := slices.Concat(operatorDocs, userDocs, []string{
		deploymentDoc("app", "volumes: [{name: a, configMap: {name: settings}}]"),
		deploymentDoc("policy", ""), serviceDoc("policy"), webhookDoc("policy", "", "configmaps", ""),
	})
	rapid.Check(t, func(t *rapid.T) {
		parts, chosen := map[int][]string{}, []string{}
		for _, document := range documents {
			if part := rapid.IntRange(-1, 3).Draw(t, "bundle"); part >= 0 {
				parts[part], chosen = append(parts[part], document), append(chosen, document)
			}
		}
		var members []member
		for _, part := range slices.Sorted(maps.Keys(parts)) {
			members = append(members, member{name: fmt.Sprint("part-", part), after: parts[part]})
		}
		if len(members) == 0 {
			return
		}
		split := planOfAll(t, members...)
		if diff := cmp.Diff(orderOf(planOfAll(t, member{name: "whole", after: chosen})), orderOf(split)); diff != "" {
			t.Error(diff)
		}
		for _, step := range split.Steps {
			if step.plan.Steps[step.Index] != step {
				t.Errorf("%s is not at its index", step.Summary)
			}
		}
	})
}

func BenchmarkPlanningBundles(b *testing.B) {
	for _, count := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			members := []member{{name: "operator", after: operatorDocs}}
			for i := range count {
				name := fmt.Sprint("app-", i)
				members = append(members, member{name: name, after: []string{
					customDoc("Thing", name, ""), configMapDoc(name, ""), serviceDoc(name), rightsDocs(name, "", "pods", "get"),
					deploymentDoc(name, "volumes: [{name: a, configMap: {name: "+name+"}}]"),
				}})
			}
			b.ReportAllocs()
			for b.Loop() {
				NewPlatform(plannersOf(b, members...)...).Build()
			}
		})
	}
}
