package wiring

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A Workload is an object that runs pods.
type Workload struct {
	ID manifest.ID
	// Labels and Pod are those of its pods.
	Labels labels.Set
	Pod    corev1.PodSpec
	// Selector finds its pods. It is nil where the server has yet to make one.
	Selector *metav1.LabelSelector

	// hookPod is true for a bare pod that Helm would run to its end.
	hookPod bool
	grants  []grant
	// sources are the bindings and roles that its grants come from.
	sources []manifest.ID
}

var templatePaths = map[schema.GroupKind][]string{
	kinds.Pod.GroupKind():             {},
	kinds.Deployment.GroupKind():      {"spec", "template"},
	kinds.DaemonSet.GroupKind():       {"spec", "template"},
	kinds.StatefulSet.GroupKind():     {"spec", "template"},
	kinds.ReplicaSet.GroupKind():      {"spec", "template"},
	kinds.Job.GroupKind():             {"spec", "template"},
	{Kind: "ReplicationController"}:   {"spec", "template"},
	{Group: "batch", Kind: "CronJob"}: {"spec", "jobTemplate", "spec", "template"},
}

// RunsPods reports whether id is of a kind that runs pods.
func RunsPods(id manifest.ID) bool {
	_, ok := templatePaths[id.GroupKind()]
	return ok
}

// ReadWorkload returns an object as a workload, or nil if it runs no pods. Only
// the workloads of a World know their rights.
func ReadWorkload(object *unstructured.Unstructured) *Workload {
	if object == nil {
		return nil
	}
	id := manifest.IDOf(object)
	path, ok := templatePaths[id.GroupKind()]
	if !ok {
		return nil
	}
	template := manifest.Field[map[string]any](object.Object, path...)
	w := &Workload{ID: id, Pod: typed[corev1.PodSpec](manifest.Field[map[string]any](template, "spec"))}
	w.hookPod = Is(id, kinds.Pod) && HookOf(object) != nil && cmp.Or(w.Pod.RestartPolicy, corev1.RestartPolicyAlways) != corev1.RestartPolicyAlways
	w.Labels, _, _ = unstructured.NestedStringMap(template, "metadata", "labels")
	if selector := typed[metav1.LabelSelector](manifest.Field[map[string]any](object.Object, "spec", "selector")); selector.Size() > 0 {
		w.Selector = &selector
	}
	return w
}

// Account returns the ServiceAccount that its pods run as.
func (w *Workload) Account() manifest.ID {
	return IDOf(kinds.ServiceAccount, w.ID.Namespace, cmp.Or(w.Pod.ServiceAccountName, w.Pod.DeprecatedServiceAccount, "default"))
}

// Finishes reports whether it runs to completion, and so serves nothing.
func (w *Workload) Finishes() bool { return w.ID.Group == kinds.Job.Group || w.hookPod }

// Containers returns its init containers and its containers.
func (w *Workload) Containers() []corev1.Container {
	return slices.Concat(w.Pod.InitContainers, w.Pod.Containers)
}

// Selects reports whether a Service sends traffic to the workload's pods.
func Selects(service *unstructured.Unstructured, w *Workload) bool {
	if service == nil || w == nil || w.Finishes() || service.GetNamespace() != w.ID.Namespace {
		return false
	}
	selector, _, _ := unstructured.NestedStringMap(service.Object, "spec", "selector")
	return len(selector) > 0 && labels.SelectorFromValidatedSet(selector).Matches(w.Labels)
}

// Behind returns the world's workloads that a Service selects. The Service need not be in the world.
func (w *World) Behind(service *unstructured.Unstructured) []*Workload {
	if service == nil {
		return nil
	}
	selector, _, _ := unstructured.NestedStringMap(service.Object, "spec", "selector")
	if len(selector) == 0 {
		return nil
	}
	return filter(w.pods.candidates(service.GetNamespace(), selector), func(workload *Workload) bool { return Selects(service, workload) })
}

// Backends returns the workloads that serve an endpoint.
func (w *World) Backends(e Endpoint) []*Workload { return w.Behind(w.byID[e.Service]) }

// Serves reports whether a workload is the backend of some endpoint.
func (w *World) Serves(workload manifest.ID) bool {
	return slices.ContainsFunc(w.endpoints, func(e Endpoint) bool { return slices.Contains(IDs(w.Backends(e)), workload) })
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
