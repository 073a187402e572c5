package kustomize

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/sourcetest"
)

func TestAGeneratorsFileOfAnyFormatIsDecryptedOrRefused(t *testing.T) {
	sourcetest.Isolate(t)
	for name, plain := range sourcetest.Formats {
		sourcetest.Write(t, map[string]string{name: plain, "kustomization.yaml": "configMapGenerator: [{name: c, files: [k=" + name + "]}]"})
		sourcetest.Encrypt(t, name)
		sourcetest.WantError(t, Dir("."), name, advice.Pass(advice.SOPS))
		files, objects := sourcetest.Read(t, source.SOPS(Dir(".")), source.Target{})
		got := objects[0].Object["data"].(map[string]any)["k"].(string)
		if strings.TrimSpace(got) != strings.TrimSpace(plain) || !slices.Equal(files[0].Secrets, []string{sourcetest.Password}) {
			t.Errorf("%s became %q, with the secrets %q", name, got, files[0].Secrets)
		}
	}
}

func TestAnLFSPointerIsRefusedWhereverAKustomizationReadsIt(t *testing.T) {
	sourcetest.Isolate(t)
	for _, field := range []string{
		"configMapGenerator: [{name: c, files: [big]}]", "secretGenerator: [{name: c, envs: [big]}]",
		"resources: [big]", "patches: [{path: big}]", "replacements: [{path: big}]",
	} {
		sourcetest.Write(t, map[string]string{"big": sourcetest.LFSPointer, "kustomization.yaml": field})
		sourcetest.WantError(t, Dir("."), "big: this is a Git LFS pointer")
	}
}
