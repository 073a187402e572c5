package starter

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnEmptyHelmDefaultsLeavesTheOtherDefaults(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "helmfile.yaml")
	if err := os.WriteFile(file, []byte("helmDefaults:\n  # wait: true\nkubeVersion: v1.30.0\nreleases: [{name: web, namespace: web, chart: ./web}]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	draft, err := FromHelmfile(file, filepath.Join(dir, "slipway.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if got := draft.bundles[0].Sources[0].KubeVersion; got != "v1.30.0" {
		t.Errorf("kubeVersion is %q", got)
	}
}
