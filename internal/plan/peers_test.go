package plan

import (
	"fmt"
	"testing"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func TestAPeerIsAnotherBundleOfTheSameStateNamespace(t *testing.T) {
	bundle := newSituation(t).bundle(configMapDoc("a", ""))
	marks := func(name, stateNamespace, more string) string {
		return fmt.Sprintf("labels: {%s: %s}, annotations: {%s: %s, %s}", manifest.BundleLabel, name, manifest.StateAnnotation, stateNamespace, more)
	}
	for metadata, want := range map[string]string{
		"":                                   "",
		helmMarks:                            "",
		marks("other", "slipway-system", ""): "other",
		marks("addon", "slipway-system", ""): "",
		marks("other", "elsewhere", ""):      "",
		marks("other", "slipway-system", manifest.RetainedAnnotation+": 'true'"): "",
	} {
		if got := PeerOf(bundle, madeByOthers(t, metadata)); got != want {
			t.Errorf("%s: got %q, want %q", metadata, got, want)
		}
	}
	if got := PeerOf(bundle, nil); got != "" {
		t.Errorf("an absent object is %q's", got)
	}
}
