package wiring

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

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

// UsesOf returns the objects of some kinds among those that its pods name.
func (w *Workload) UsesOf(resources ...kinds.Resource) (ids []manifest.ID) {
	for _, use := range w.Uses() {
		if Is(use.ID, resources...) {
			ids = append(ids, use.ID)
		}
	}
	return ids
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
