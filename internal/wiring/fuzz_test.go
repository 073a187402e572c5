package wiring

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func FuzzAnnotationsAreReadOrRefused(f *testing.F) {
	for _, seed := range []string{"apps/namespaces/a/Deployment/b,/Namespace/c", "Job.batch/ns/a", "-5", "pre-install, post-delete"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		object := &unstructured.Unstructured{}
		object.SetAnnotations(map[string]string{DependsOnAnnotation: text, manifest.IgnoreNeedsAnnotation: text, WaveAnnotation: text, hookAnnotation: text})
		_, _ = WaveOf(object)
		if hook := HookOf(object); hook != nil && len(hook.Events) == 0 {
			t.Error("a hook has no event")
		}
		ids, _ := Dependencies(object)
		for _, id := range ids {
			if id.Kind == "" || id.Name == "" {
				t.Errorf("it depends on %#v", id)
			}
		}
		patterns, _ := ignoredNeeds(object)
		for _, pattern := range patterns {
			if again, err := ParsePatterns([]string{pattern.String()}); err != nil || again[0] != pattern {
				t.Errorf("%q reads back as %v, %v", pattern, again, err)
			}
		}
	})
}
