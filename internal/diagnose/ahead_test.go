package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// addOn returns a namespace with a Service and a ready pod on each node, and a fail-closed webhook on the pods of some namespaces.
func addOn(name, guarded string, nodes ...string) []string {
	lines := []string{
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NAME}, webhooks: [{name: NAME.example.com, failurePolicy: Fail,
			clientConfig: {service: {namespace: NAME, name: hook}}, rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}],
			namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [` + guarded + `]}]}}]}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: NAME}}`,
		`{apiVersion: v1, kind: Service, metadata: {namespace: NAME, name: hook}, spec: {selector: {app: hook}, ports: [{port: 443}]}}`,
	}
	for i, node := range nodes {
		lines = append(lines, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: NAME, name: hook-%d, labels: {app: hook}}, spec: {nodeName: %s},
			status: {conditions: [{type: Ready, status: "True"}]}}`, i, node))
	}
	return replaced(lines, "NAME", name)
}

func replaced(lines []string, before, after string) (changed []string) {
	for _, line := range lines {
		changed = append(changed, strings.ReplaceAll(line, before, after))
	}
	return changed
}

func TestWhatADrainWouldMeet(t *testing.T) {
	budget := func(name, spec string) string {
		return `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: a, name: ` + name + `}, spec: {` + spec + `}}`
	}
	const ours = "selector: {matchLabels: {app: hook}}, "
	spread := func(more ...string) []string { return append(addOn("a", "shop", "east", "west"), more...) }
	for name, test := range map[string]struct {
		lines []string
		want  []ID
	}{
		"two nodes":                 {spread(), nil},
		"one pod":                   {addOn("a", "shop", "east"), []ID{WebhookSinglePod}},
		"one node":                  {addOn("a", "shop", "east", "east"), []ID{WebhookSingleNode}},
		"one pod that fails open":   {replaced(addOn("a", "shop", "east"), "Policy: Fail", "Policy: Ignore"), nil},
		"a budget with room":        {spread(budget("b", ours+"minAvailable: 1")), nil},
		"a budget for other pods":   {spread(budget("b", "selector: {matchLabels: {app: other}}, maxUnavailable: 0")), nil},
		"a budget with no selector": {spread(budget("b", "maxUnavailable: 0")), nil},
		"a budget for every pod":    {spread(budget("b", "selector: {}, maxUnavailable: 0")), []ID{DrainBlocked}},
		"a share that rounds up":    {spread(budget("b", ours+"minAvailable: 80%")), []ID{DrainBlocked}},
		"two budgets with room":     {spread(budget("b", ours+"minAvailable: 1"), budget("c", ours+"maxUnavailable: 1")), []ID{DrainBlocked}},
		"room that an unready pod takes": {spread(budget("b", ours+"maxUnavailable: 1"),
			`{apiVersion: v1, kind: Pod, metadata: {namespace: a, name: pending, labels: {app: hook}}}`), []ID{DrainBlocked}},
	} {
		facts := scene{objects: objectsOf(t, test.lines...)}
		if got := idsFound(conclude(facts, func(s *Snapshot) []*Finding { return Drain(s, facts.endpoint()) })); !slices.Equal(got, test.want) {
			t.Errorf("%s: found %v, want %v", name, got, test.want)
		}
	}
}

func TestWebhooksThatCouldNotStartTogether(t *testing.T) {
	for name, test := range map[string]struct {
		guarded  []string
		findings int
	}{
		"two that match each other":  {[]string{"b", "a", "a"}, 1},
		"a ring of three":            {[]string{"b", "c", "a"}, 1},
		"a chain":                    {[]string{"b", "c", "shop"}, 0},
		"each matches only its own":  {[]string{"a", "b", "c"}, 0},
		"all match all, and are one": {[]string{"a, b, c", "a, b, c", "a, b, c"}, 1},
	} {
		lines := slices.Concat(addOn("a", test.guarded[0], "east"), addOn("b", test.guarded[1], "east"), addOn("c", test.guarded[2], "east"))
		if got := conclude(scene{objects: objectsOf(t, lines...)}, ColdStart); len(got) != test.findings {
			t.Errorf("%s: found %v", name, got)
		}
		if got := conclude(scene{objects: objectsOf(t, replaced(lines, "Policy: Fail", "Policy: Ignore")...)}, ColdStart); len(got) > 0 {
			t.Errorf("%s, failing open: found %v", name, got)
		}
	}
}

func TestWhatACRDWouldBeDeletedWith(t *testing.T) {
	const (
		helm = "meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: shop"
		keep = "annotations: {helm.sh/resource-policy: keep, " + helm + "}"
		flux = "labels: {kustomize.toolkit.fluxcd.io/namespace: flux, kustomize.toolkit.fluxcd.io/name: "
	)
	for metadata, want := range map[string]string{
		"labels: {}": "",
		"ownerReferences: [{apiVersion: v1, kind: Namespace, name: shop}]": "Namespace/shop",
		"ownerReferences: [{apiVersion: v1, kind: Secret, name: record}]":  "",
		"annotations: {" + helm + "}":                                      "Helm release shop/app",
		"annotations: {meta.helm.sh/release-name: uninstalled}":            "",
		keep: "",
		keep + `, managedFields: [{manager: kubectl-annotate, fieldsV1: {"f:metadata": {"f:annotations": {"f:helm.sh/resource-policy": {}}}}}]`: "Helm release shop/app",
		flux + "prunes}": "Flux Kustomization flux/prunes",
		flux + "leaves}": "",
		flux + "prunes, kustomize.toolkit.fluxcd.io/prune: disabled}": "",
	} {
		definition := `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: NAME, ` + metadata + `}}`
		facts := scene{objects: objectsOf(t, strings.Replace(definition, "NAME", "a.test", 1), strings.Replace(definition, "NAME", "b.test", 1),
			`{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: record, labels: {owner: helm, name: app, status: deployed}}}`,
			`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {namespace: flux, name: prunes}, spec: {prune: true}}`,
			`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {namespace: flux, name: leaves}, spec: {prune: true, deletionPolicy: Orphan}}`)}
		got := conclude(facts, func(s *Snapshot) []*Finding { return Owners(s, facts.objects[:2]) })
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || got[0].Message != "deleting "+want+" would also delete the CRDs a.test, b.test") {
			t.Errorf("with %s: found %v, want the owner %q", metadata, got, want)
		}
	}
}

func TestEachFindingHasItsOwnSelector(t *testing.T) {
	state, held := wiring.IDOf(kinds.Namespace, "", "state"), wiring.IDOf(kinds.Secret, "shop", "db")
	findings := []*Finding{
		found(RunUnfinished, state, "").ofBundle("a"), found(RunUnfinished, state, "").ofBundle("b"),
		found(WebhookUnfinished, wiring.IDOf(kinds.Mutating, "", "hook"), ""), found(WebhookUnfinished, wiring.IDOf(kinds.Validating, "", "hook"), ""),
		found(FinalizerOrphaned, held, "").rootedIn("a.test/x"), found(FinalizerOrphaned, held, "").rootedIn("b.test/y"),
	}
	for _, f := range findings {
		f.fix("run").runRepair()
	}
	Distinguish(findings)
	var got []string
	for _, f := range findings {
		if command := f.Export().Command; f.Fix != "run: "+command {
			t.Errorf("the fix %q has the command %q", f.Fix, command)
		}
		got = append(got, strings.TrimPrefix(advice.Words{}.Text(f.Fix), "run: slipway repair "))
	}
	want := []string{
		"run-unfinished:a", "run-unfinished:b", "webhook-unfinished:hook:MutatingWebhookConfiguration", "webhook-unfinished:hook:ValidatingWebhookConfiguration",
		"finalizer-orphaned:shop/db:a.test/x", "finalizer-orphaned:shop/db:b.test/y",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
