package write

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
)

func object(t *testing.T, document string) *unstructured.Unstructured {
	t.Helper()
	parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: []byte(document)}})
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Objects[0].DeepCopy()
}

func TestAnExemptionGoesByTheLabelOnlyWhereTheObjectHasItThroughout(t *testing.T) {
	labelled := func(bundle string) *unstructured.Unstructured {
		live := &unstructured.Unstructured{}
		live.SetLabels(map[string]string{manifest.BundleLabel: bundle})
		return live
	}
	const mark = manifest.BundleLabel + "=addon"
	secret, namespace := kube.At(kinds.Secret, "ns", "a"), kube.At(kinds.Namespace, "", "a")
	for name, test := range map[string]struct {
		ref             kube.Ref
		live            *unstructured.Unstructured
		namespace, mark string
	}{
		"a new object":           {secret, nil, "ns", mark},
		"one of the bundle":      {secret, labelled("addon"), "ns", mark},
		"one to be adopted":      {secret, labelled("other"), "ns", ""},
		"the bundle's namespace": {namespace, labelled("addon"), "", mark},
		"a namespace to adopt":   {namespace, labelled(""), "a", ""},
	} {
		want := webhook.Exemption{Resource: test.ref.Resource, Namespace: test.namespace, Name: "a", Mark: test.mark}
		if diff := cmp.Diff(want, exemption(test.ref, test.live, "addon")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
