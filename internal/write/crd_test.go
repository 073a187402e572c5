package write

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestRepointChangesOnlyTheAddressAndTheCA(t *testing.T) {
	type wiring struct{ annotations, clientConfig string }
	definition := func(w wiring, version string) *unstructured.Unstructured {
		conversion := "strategy: None"
		if w.clientConfig != "" {
			conversion = "strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {" + w.clientConfig + "}}"
		}
		return object(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.test, annotations: {%s}},
			spec: {group: example.test, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: %s, served: true, storage: true}], conversion: {%s}}}`,
			w.annotations, version, conversion))
	}
	const here, there = "service: {namespace: ns, name: here}", "service: {namespace: ns, name: there}"
	const oldCA, newCA, injected = ", caBundle: b2xk", ", caBundle: bmV3", "cert-manager.io/inject-ca-from: ns/serving"
	live := wiring{"", here + oldCA}
	for name, test := range map[string]struct{ live, declared, want wiring }{
		"the same":            {live, live, live},
		"no CA is declared":   {live, wiring{"", here}, live},
		"no webhook any more": {live, wiring{}, live},
		"no webhook yet":      {wiring{}, live, wiring{}},
		"another Service":     {live, wiring{"", there}, wiring{"", there + oldCA}},
		"another CA":          {live, wiring{"", here + newCA}, wiring{"", here + newCA}},
		"a URL":               {live, wiring{"", "url: 'https://example.test'"}, wiring{"", "url: 'https://example.test'" + oldCA}},
		"an injector":         {wiring{"team: a", here + oldCA}, wiring{injected, here}, wiring{"team: a, " + injected, here + oldCA}},
	} {
		got := definition(test.live, "v1")
		changed := repoint(got, definition(test.declared, "v2"))
		if diff := cmp.Diff(definition(test.want, "v1"), got); diff != "" || changed != (test.want != test.live) {
			t.Errorf("%s: changed is %t\n%s", name, changed, diff)
		}
	}
}
