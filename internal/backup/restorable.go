package backup

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// restorable returns a copy of live that can be created again.
func restorable(live *unstructured.Unstructured) map[string]any {
	object := live.DeepCopy()
	dropAllocated(object)
	dropCredentials(object)
	kept := &unstructured.Unstructured{Object: map[string]any{}}
	kept.SetName(object.GetName())
	kept.SetNamespace(object.GetNamespace())
	kept.SetAnnotations(annotations(object))
	labels := object.GetLabels()
	if delete(labels, manifest.BundleLabel); len(labels) > 0 {
		kept.SetLabels(labels)
	}
	if finalizers := slices.DeleteFunc(object.GetFinalizers(), isPartOfDeletion); len(finalizers) > 0 {
		kept.SetFinalizers(finalizers)
	}
	object.Object["metadata"] = kept.Object["metadata"]
	return object.Object
}

// dropAllocated has manifest clean an object as it does the output of kubectl
// get: of addresses, bindings and generated selectors. Only these groups have any.
func dropAllocated(object *unstructured.Unstructured) {
	if group := object.GroupVersionKind().Group; group != "" && group != "apps" && group != "batch" {
		return
	}
	text, err := json.Marshal(object.Object)
	if err != nil {
		return
	}
	// What manifest objects to is saved all the same, and a restore names its line.
	if bundle, _ := manifest.Parse([]manifest.File{{Data: text}}); len(bundle.Objects) == 1 {
		if status, ok := object.Object["status"]; ok {
			bundle.Objects[0].Object["status"] = status
		}
		object.Object = bundle.Objects[0].Object
	}
}

// dropCredentials unties a token from the UID of an account that may be new:
// Kubernetes would delete the Secret, and fills it again instead.
func dropCredentials(object *unstructured.Unstructured) {
	if object.GetAPIVersion() == "v1" && object.GetKind() == "Secret" && object.Object["type"] == string(corev1.SecretTypeServiceAccountToken) {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.ServiceAccountUIDKey)
		unstructured.RemoveNestedField(object.Object, "data", corev1.ServiceAccountTokenKey)
	}
}

func annotations(object *unstructured.Unstructured) map[string]string {
	kept := map[string]string{}
	maps.Copy(kept, object.GetAnnotations())
	maps.DeleteFunc(kept, func(key, _ string) bool { return isApplyDirective(key) })
	kept[manifest.CreateOnlyAnnotation] = "true"
	return kept
}

// isApplyDirective finds the annotations that would make a restore skip an object,
// run it as a hook, or wait for something that is gone.
func isApplyDirective(key string) bool {
	switch key {
	case manifest.StateAnnotation, manifest.UsersAnnotation, corev1.LastAppliedConfigAnnotation, "config.kubernetes.io/local-config", "config.kubernetes.io/depends-on":
		return true
	}
	return strings.HasPrefix(key, "helm.sh/hook") || strings.HasPrefix(key, "argocd.argoproj.io/hook")
}

func isPartOfDeletion(finalizer string) bool {
	return finalizer == metav1.FinalizerOrphanDependents || finalizer == metav1.FinalizerDeleteDependents ||
		finalizer == "customresourcecleanup.apiextensions.k8s.io"
}
