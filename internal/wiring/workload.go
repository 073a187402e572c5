package wiring

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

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
	template := child(object.Object, path...)
	w := &Workload{ID: id, Pod: typed[corev1.PodSpec](child(template, "spec"))}
	w.hookPod = Is(id, kinds.Pod) && HookOf(object) != nil && cmp.Or(w.Pod.RestartPolicy, corev1.RestartPolicyAlways) != corev1.RestartPolicyAlways
	w.Labels, _, _ = unstructured.NestedStringMap(template, "metadata", "labels")
	if selector := typed[metav1.LabelSelector](child(object.Object, "spec", "selector")); selector.Size() > 0 {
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

// A Use is an object that a pod spec names.
type Use struct {
	ID manifest.ID
	// Optional is true when the pod starts without it.
	Optional bool
}

// Uses returns the Secrets, ConfigMaps, volume claims and classes that its pods name.
func (w *Workload) Uses() []Use {
	u := uses{namespace: w.ID.Namespace}
	for _, volume := range w.Pod.Volumes {
		u.volume(volume.VolumeSource)
	}
	for _, container := range w.Containers() {
		u.environment(container)
	}
	for _, secret := range w.Pod.ImagePullSecrets {
		u.add(kinds.Secret, secret.Name, ptr.To(true))
	}
	u.add(kinds.Resource{Group: "scheduling.k8s.io", Kind: "PriorityClass"}, w.Pod.PriorityClassName, nil)
	u.add(kinds.Resource{Group: "node.k8s.io", Kind: "RuntimeClass"}, ptr.Deref(w.Pod.RuntimeClassName, ""), nil)
	return u.list
}

type uses struct {
	namespace string
	list      []Use
}

func (u *uses) add(r kinds.Resource, name string, optional *bool) {
	use := Use{ID: IDOf(r, u.namespace, name), Optional: ptr.Deref(optional, false)}
	if name != "" && !slices.Contains(u.list, use) {
		u.list = append(u.list, use)
	}
}

func (u *uses) volume(v corev1.VolumeSource) {
	switch {
	case v.Secret != nil:
		u.add(kinds.Secret, v.Secret.SecretName, v.Secret.Optional)
	case v.ConfigMap != nil:
		u.add(kinds.ConfigMap, v.ConfigMap.Name, v.ConfigMap.Optional)
	case v.PersistentVolumeClaim != nil:
		u.add(kinds.VolumeClaim, v.PersistentVolumeClaim.ClaimName, nil)
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			if source.Secret != nil {
				u.add(kinds.Secret, source.Secret.Name, source.Secret.Optional)
			}
			if source.ConfigMap != nil {
				u.add(kinds.ConfigMap, source.ConfigMap.Name, source.ConfigMap.Optional)
			}
		}
	}
}

func (u *uses) environment(c corev1.Container) {
	for _, from := range c.EnvFrom {
		if from.SecretRef != nil {
			u.add(kinds.Secret, from.SecretRef.Name, from.SecretRef.Optional)
		}
		if from.ConfigMapRef != nil {
			u.add(kinds.ConfigMap, from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
		}
	}
	for _, variable := range c.Env {
		from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if from.SecretKeyRef != nil {
			u.add(kinds.Secret, from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
		}
		if from.ConfigMapKeyRef != nil {
			u.add(kinds.ConfigMap, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
		}
	}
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
	return filter(w.inNamespace[service.GetNamespace()], func(workload *Workload) bool { return Selects(service, workload) })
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
