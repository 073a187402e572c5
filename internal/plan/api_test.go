package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const awaitedCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true}]},
  status: {conditions: [{type: Established, status: "True"}]}}`

var awaitedAt = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// awaitedAPI returns a served API, with a validating webhook for each piece of YAML.
func awaitedAPI(t *testing.T, hooks ...string) *API {
	api := &API{Goal: Goal{Groups: []string{"example.com"}}, Parts: []*unstructured.Unstructured{liveObject(t, awaitedCRD)}, Catalog: &kinds.Catalog{}}
	api.Catalog.Add(kinds.Resource{Group: "example.com", Version: "v1", Kind: "Widget", Plural: "widgets", Namespaced: true})
	for _, hook := range hooks {
		api.Configurations = append(api.Configurations, liveObject(t, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
  metadata: {name: hooks, creationTimestamp: %q}, webhooks: [{name: check.example.com, %s}]}`, awaitedAt.Format(time.RFC3339), hook)))
	}
	return api
}

func ruleFor(group string) string {
	return fmt.Sprintf(`rules: [{apiGroups: [%q], apiVersions: ["*"], resources: ["*"], operations: [CREATE]}]`, group)
}

func TestAnAPILacksWhatIsKnownToBeComing(t *testing.T) {
	own := ruleFor("example.com")
	for want, test := range map[string]struct {
		hooks  []string
		change func(*API)
	}{
		"": {[]string{own}, func(a *API) { a.Roles = []wiring.Role{wiring.Validating} }},
		"serves exampel.com (the cluster has example.com)": {nil, func(a *API) { a.Groups, a.Parts = []string{"exampel.com"}, nil }},
		"it is not established":                            {nil, func(a *API) { delete(a.Parts[0].Object, "status") }},
		"discovery does not list":                          {nil, func(a *API) { a.Catalog = &kinds.Catalog{} }},
		"no CRD serves Gadget.example.com":                 {nil, func(a *API) { a.Kinds = []schema.GroupKind{{Group: "example.com", Kind: "Gadget"}} }},
		"no mutating webhook":                              {[]string{own}, func(a *API) { a.Roles = []wiring.Role{wiring.Mutating} }},
		"no validating webhook":                            {[]string{ruleFor("*")}, func(a *API) { a.Roles = []wiring.Role{wiring.Validating} }},
		"which its bundle declares":                        {nil, func(a *API) { a.Declared = []manifest.ID{wiring.IDOf(kinds.Validating, "", "hooks")} }},
		"is not active yet":                                {[]string{own + ", objectSelector: {matchExpressions: [{key: slipway.dev/probe, operator: Exists}]}"}, func(*API) {}},
		"has no rules":                                     {[]string{"rules: []"}, func(*API) {}},
	} {
		api := awaitedAPI(t, test.hooks...)
		test.change(api)
		if got := api.Lacks(awaitedAt); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("it lacks %q, want %q", got, want)
		}
	}
	if got := awaitedAPI(t, "rules: []").Lacks(awaitedAt.Add(time.Hour)); got != "" {
		t.Errorf("a webhook that never gets rules holds it up: %s", got)
	}
}

func TestAnAPIWaitsForItsOwnWebhooksAndThoseThatCanFailIt(t *testing.T) {
	for hook, want := range map[string]struct {
		endpoints int
		quiet     time.Duration
	}{
		ruleFor("example.com"):                             {1, quietWithWebhooks},
		ruleFor("example.com") + ", failurePolicy: Ignore": {1, quietWithWebhooks},
		ruleFor("*"):                             {1, quietWithout},
		ruleFor("*") + ", failurePolicy: Ignore": {0, quietWithout},
		ruleFor("*") + ", namespaceSelector: {matchLabels: {a: b}}": {0, quietWithout},
		ruleFor("other.org"): {0, quietWithout},
	} {
		api := awaitedAPI(t, hook)
		if _, quiet := api.Newest(); len(api.Endpoints()) != want.endpoints || quiet != want.quiet {
			t.Errorf("%s: it waits for %v, and %s of quiet", hook, api.Endpoints(), quiet)
		}
	}
}
