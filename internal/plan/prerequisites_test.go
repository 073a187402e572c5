package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// expectPrerequisites takes lines such as "user one > operator op 2 true": the two bundles with an object's name
// each, the state that is needed, and whether that is required. One that starts with ! must match nothing.
func expectPrerequisites(t *testing.T, members []member, lines ...string) {
	t.Helper()
	var all []string
	for bundle, needs := range NewPlatform(plannersOf(t, members...)...).Order() {
		for from, list := range needs {
			for _, need := range list {
				all = append(all, fmt.Sprint(bundle, " ", from.ID.Name, " > ", need.Bundle, " ", need.Node.ID.Name, " ", int(need.Node.State), " ", need.Required))
			}
		}
	}
	for _, line := range lines {
		prefix, absent := strings.CutPrefix(line, "!")
		if slices.ContainsFunc(all, func(got string) bool { return strings.HasPrefix(got, prefix) }) == absent {
			t.Errorf("want %q, in:\n%s", line, strings.Join(all, "\n"))
		}
	}
}

func TestBundlesThatRunApartGetTheOrderOfThePlatform(t *testing.T) {
	user, operator := member{name: "user", after: userDocs}, member{name: "operator", after: operatorDocs}
	expectPrerequisites(t, []member{user, operator},
		"user one > operator things.example.test 1 true", "user one > operator op 2 true", "!user settings", "!operator",
		"user  > operator op 2 true") // for its hooks

	policy := member{name: "policy", after: []string{deploymentDoc("guard", ""), serviceDoc("guard"), webhookDoc("guard", "", "configmaps", "")}}
	expectPrerequisites(t, []member{user, operator, policy}, "user settings > policy guard 2 false")

	// Each needs a part of the other, so dependsOn gives way for that part, and hooks wait for nothing more.
	operator.after, user.options.DependsOn = slices.Clone(operatorDocs), []string{"operator"}
	operator.after[1] = deploymentDoc("op", "volumes: [{name: a, configMap: {name: settings}}]")
	expectPrerequisites(t, []member{user, operator}, "operator op > user settings 0 true", "user one > operator  0 true", "!user settings", "!user  >")
}

func TestBundlesAreLinkedIfTheyServeAnAPIBetweenThem(t *testing.T) {
	documents := upgradeRelease{versions: "v1 v2"}.documents()
	linked := NewPlatform(plannersOf(t, member{name: "crds", after: documents[:1]}, member{name: "operator", after: documents[1:]},
		member{name: "user", after: []string{customDoc("Widget", "one", "")}})...).Linked()
	if got := fmt.Sprint(slices.Compact(linked)); got != "[[crds operator] [operator crds]]" {
		t.Errorf("the linked bundles are %s", got)
	}
}

func TestOnlyWhatIsNewWaitsForAnotherBundle(t *testing.T) {
	before := []string{configMapDoc("same", ""), configMapDoc("drifted", ""), configMapDoc("changed", "")}
	after := []string{before[0], before[1], configMapDoc("changed", "labels: {a: b}"), configMapDoc("new", "")}
	p := plannersOf(t, member{name: "user", before: before, after: after})[0]
	for id := range p.Snapshot.Live {
		if id.Name == "drifted" {
			delete(p.Snapshot.Live, id)
		}
	}
	whole := p.Build()
	var waiting []string
	for _, step := range p.Postpone(whole, func(wiring.Node) string { return "it needs more" }).Steps {
		if step.ID.Kind == "ConfigMap" && step.Refusal != nil && step.Refusal.ID == event.IDAwaitsBundle {
			waiting = append(waiting, step.ID.Name)
		}
	}
	if slices.Sort(waiting); !slices.Equal(waiting, []string{"changed", "new"}) {
		t.Errorf("%v wait", waiting)
	}
	if slices.ContainsFunc(whole.Steps, func(s *Step) bool { return s.Refusal != nil }) {
		t.Error("the plan was changed")
	}
}
