package wiring

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// The annotations by which other tools order objects.
const (
	DependsOnAnnotation  = "config.kubernetes.io/depends-on"
	WaveAnnotation       = "argocd.argoproj.io/sync-wave"
	ArgoHookAnnotation   = "argocd.argoproj.io/hook"
	hookAnnotation       = "helm.sh/hook"
	hookWeightAnnotation = "helm.sh/hook-weight"
	hookPolicyAnnotation = "helm.sh/hook-delete-policy"
)

// Annotation returns one annotation of an object, which may be nil, without copying the rest.
func Annotation(object *unstructured.Unstructured, key string) string {
	if object == nil {
		return ""
	}
	return manifest.Field[string](object.Object, "metadata", "annotations", key)
}

// Label is like Annotation.
func Label(object *unstructured.Unstructured, key string) string {
	if object == nil {
		return ""
	}
	return manifest.Field[string](object.Object, "metadata", "labels", key)
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

// Dependencies returns the objects that a depends-on annotation names.
func Dependencies(object *unstructured.Unstructured) ([]manifest.ID, error) {
	var ids []manifest.ID
	for _, item := range split(Annotation(object, DependsOnAnnotation)) {
		switch parts := strings.Split(item, "/"); {
		case len(parts) == 3 && segments(parts[1:]):
			ids = append(ids, manifest.ID{Group: parts[0], Kind: parts[1], Name: parts[2]})
		case len(parts) == 5 && parts[1] == "namespaces" && segments(parts[1:]):
			ids = append(ids, manifest.ID{Group: parts[0], Namespace: parts[2], Kind: parts[3], Name: parts[4]})
		default:
			return nil, fmt.Errorf("%q is neither GROUP/KIND/NAME nor GROUP/namespaces/NAMESPACE/KIND/NAME", item)
		}
	}
	return ids, nil
}

func segments(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !ValidName(name) })
}

// ValidName reports whether a name from a reference can stand in the path of a request.
func ValidName(name string) bool { return name != "" && len(content.IsPathSegmentName(name)) == 0 }

// ignoredNeeds returns the objects for which the user wants no derived need.
func ignoredNeeds(object *unstructured.Unstructured) ([]Pattern, error) {
	return ParsePatterns(split(Annotation(object, manifest.IgnoreNeedsAnnotation)))
}

// WaveOf returns an object's Argo CD wave.
func WaveOf(object *unstructured.Unstructured) (int, error) { return number(object, WaveAnnotation) }

func number(object *unstructured.Unstructured, key string) (int, error) {
	value := strings.TrimSpace(Annotation(object, key))
	if value == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(value)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", value)
	}
	return n, nil
}

// A Hook is an object that Helm would write around a release, not as part of it.
type Hook struct {
	// Events are such as "pre-install".
	Events                           []string
	Weight                           int
	DeleteOnSuccess, DeleteOnFailure bool
}

// HookOf returns an object's hook annotations, or nil if it is no hook.
func HookOf(object *unstructured.Unstructured) *Hook {
	events := split(strings.ToLower(Annotation(object, hookAnnotation)))
	// Helm 2 put CRDs first with crd-install, which the wiring does anyway.
	if len(events) == 0 || slices.Contains(events, "crd-install") {
		return nil
	}
	weight, _ := number(object, hookWeightAnnotation) // Helm takes a bad weight as 0
	policies := split(strings.ToLower(Annotation(object, hookPolicyAnnotation)))
	return &Hook{
		Events: events, Weight: weight,
		DeleteOnSuccess: slices.Contains(policies, "hook-succeeded"), DeleteOnFailure: slices.Contains(policies, "hook-failed"),
	}
}

// SkippedByArgoCD reports whether Argo CD's hook annotation keeps an object out
// of a sync that succeeds, as PreDelete, PostDelete, SyncFail and Skip do. So
// does a word that Argo CD does not know.
func SkippedByArgoCD(object *unstructured.Unstructured) bool {
	hooks := split(strings.ToLower(Annotation(object, ArgoHookAnnotation)))
	return len(hooks) > 0 && !slices.ContainsFunc(hooks, func(hook string) bool { return hook == "presync" || hook == "sync" || hook == "postsync" })
}

// Check returns the faults in the annotations that steer Slipway.
func Check(object *manifest.Object) manifest.Problems {
	var problems manifest.Problems
	report := func(key string, err error) {
		if err != nil {
			problems = append(problems, manifest.Problem{
				Origin: object.Locate("metadata.annotations[" + key + "]"),
				Cause:  fmt.Sprintf("annotation %s of %s: %v", key, object.ID(), err),
			})
		}
	}
	_, err := Dependencies(&object.Unstructured)
	report(DependsOnAnnotation, err)
	_, err = ignoredNeeds(&object.Unstructured)
	report(manifest.IgnoreNeedsAnnotation, err)
	_, err = WaveOf(&object.Unstructured)
	report(WaveAnnotation, err)
	for _, key := range []string{manifest.WaitAnnotation, manifest.KeepAnnotation, manifest.CreateOnlyAnnotation, manifest.CiphertextAnnotation} {
		if value := Annotation(&object.Unstructured, key); value != "" && value != "true" && value != "false" {
			report(key, fmt.Errorf(`%q is neither "true" nor "false"`, value))
		}
	}
	return problems
}
