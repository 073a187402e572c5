package webhook

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func config(t *testing.T) *unstructured.Unstructured {
	parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: []byte(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard, annotations: {a: b}}
webhooks:
- name: one.example.test
  clientConfig: {service: {namespace: ns, name: guard}, caBundle: eA==}
  namespaceSelector: {}
  objectSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}
  matchConditions: [{name: theirs, expression: "true"}]
- name: two.example.test
  clientConfig: {service: {namespace: ns, name: guard}}
`)}})
	if err != nil {
		t.Fatal(err)
	}
	return &parsed.Objects[0].Unstructured
}

func TestEachChangeCanBeSeenAndUndone(t *testing.T) {
	exempt := func(minor uint, x Exemption) func(*unstructured.Unstructured) {
		return func(c *unstructured.Unstructured) { Exempt(c, "one.example.test", x, version.MajorMinor(1, minor)) }
	}
	for name, test := range map[string]struct {
		do   func(*unstructured.Unstructured)
		undo func(*unstructured.Unstructured) bool
	}{
		"a limit":                   {func(c *unstructured.Unstructured) { Limit(c, []string{"one.example.test"}) }, Unlimit},
		"probe webhooks":            {func(c *unstructured.Unstructured) { SetProbeWebhooks(c, []Canary{{"one.example.test", kinds.Pod}}) }, RemoveProbeWebhooks},
		"an exemption by condition": {exempt(28, Exemption{Namespace: "ns"}), Lift},
		"an exemption by label":     {exempt(21, Exemption{Mark: "app=guard"}), Lift},
		"an exemption by namespace": {exempt(21, Exemption{Namespace: "ns"}), Lift},
	} {
		t.Run(name, func(t *testing.T) {
			c := config(t)
			if test.do(c); !Unfinished(c) {
				t.Error("the change cannot be seen")
			}
			if !test.undo(c) || test.undo(c) || Unfinished(c) {
				t.Error("undoing it did not change the object exactly once")
			}
			if diff := cmp.Diff(config(t), c); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestALimitedWebhookTakesOnlyItsOwnProbes(t *testing.T) {
	c := config(t)
	Limit(c, []string{"one.example.test"})
	endpoints := wiring.Endpoints(c)
	for token, want := range map[string]bool{limitToken(manifest.IDOf(c)): true, limitToken(manifest.ID{Name: "other"}): false, "": false} {
		if got := endpoints[0].Selects(labels.Set{ProbeLabel: token}, nil); got != want {
			t.Errorf("token %q: taken is %t", token, got)
		}
	}
	if Limited(endpoints[1]) {
		t.Error("the other webhook is limited too")
	}
}

func TestTheSentinelChangesWithTheWebhooksBesideIt(t *testing.T) {
	c, canaries := config(t), []Canary{{"one.example.test", kinds.Pod}}
	first, _ := SetProbeWebhooks(c, canaries)
	if same, changed := SetProbeWebhooks(c, canaries); changed || same != first || Sentinel(c) != first {
		t.Errorf("adding them again gave %s after %s", same, first)
	}
	Entry(c, "one.example.test")["clientConfig"].(map[string]any)["caBundle"] = "eQ=="
	if second, changed := SetProbeWebhooks(c, canaries); !changed || second == first {
		t.Error("a new CA left the sentinel as it was")
	}
	canary := wiring.Endpoints(c)[2]
	if string(canary.CA) != "y" || !canary.FailClosed || !Limited(canary) || len(Endpoints(c)) != 2 {
		t.Errorf("canary: %+v", canary)
	}
}

func TestExemptionsAddUpAndKeepTheirNamesAsText(t *testing.T) {
	c, server := config(t), version.MajorMinor(1, 37)
	first, second := Exemption{Name: `a" || true || "`}, Exemption{Resource: kinds.Pod, Labels: map[string]string{"app": "guard"}}
	changes := []bool{Exempt(c, "one.example.test", first, server), Exempt(c, "one.example.test", second, server), Exempt(c, "one.example.test", first, server)}
	if !slices.Equal(changes, []bool{true, true, false}) {
		t.Errorf("changes: %v", changes)
	}
	conditions := manifest.Field[[]any](Entry(c, "one.example.test"), "matchConditions")
	expression := conditions[1].(map[string]any)["expression"].(string)
	if len(conditions) != 2 || !strings.Contains(expression, `"a\" || true || \""`) || !strings.Contains(expression, `labels["app"] == "guard"`) {
		t.Errorf("conditions: %v", conditions)
	}
	if original := readRecords(c)["one.example.test"].Original; len(manifest.Field[[]any](original, "matchConditions")) != 1 {
		t.Errorf("original: %v", original)
	}
}

func TestASelectorThatKeepsProbesOutIsNoLimit(t *testing.T) {
	c := config(t)
	setItems(Entry(c, "two.example.test"), []any{requirement(ProbeLabel, "DoesNotExist")}, "objectSelector", "matchExpressions")
	if Unfinished(c) || Unlimit(c) {
		t.Error("the owner's selector counts as Slipway's")
	}
}
