package kustomize_test

import (
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/sourcetest"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

func TestAnEmptiedResourceFileIsNamed(t *testing.T) {
	sourcetest.Isolate(t)
	for content, named := range map[string]bool{
		"": true, "---\n": true, "apiVersion: v1\nitems: []\nkind: List\n": true, "# kind: Secret\n": false, secret: false,
	} {
		sourcetest.Write(t, map[string]string{"kustomization.yaml": "resources: [a.yaml, b.yaml]\n", "a.yaml": deployment, "b.yaml": content})
		files, _ := sourcetest.Read(t, kustomize.Dir("."), source.Target{})
		if got := slices.ContainsFunc(files, func(f source.File) bool { return f.Name == "b.yaml" && f.Discovered && f.Data == nil }); got != named {
			t.Errorf("with %q, the file is named as empty: %t", content, got)
		}
	}
}
