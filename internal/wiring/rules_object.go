package wiring

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

func needNamespace(w *World, add func(Need)) {
	for _, object := range w.objects {
		if namespace := object.GetNamespace(); namespace != "" {
			add(structural(manifest.IDOf(object), Node{IDOf(kinds.Namespace, "", namespace), Exists}, "which holds it"))
		}
	}
}

// needAPI holds a custom resource until its kind is served and can be converted.
func needAPI(w *World, add func(Need)) {
	for _, object := range w.objects {
		id, gvk := manifest.IDOf(object), object.GroupVersionKind()
		definition := w.definitions[gvk.GroupKind()]
		if definition == nil {
			add(structural(id, Node{IDOf(kinds.APIService, "", gvk.Version+"."+gvk.Group), Answers}, "which serves its API group"))
			continue
		}
		owner := IDOf(kinds.CRD, "", definition.Name)
		add(structural(id, Node{owner, Ready}, "which defines its kind"))
		if definition.Converts {
			add(Need{
				From: Node{id, Exists}, To: Node{owner, Answers}, Tier: CustomAdmission,
				Reason: "the conversion webhook of " + definition.Name + ", which converts it",
			})
		}
	}
}

// needRole lets the API server see what a binding grants, which it must unless the caller may bind anything.
func needRole(w *World, add func(Need)) {
	for _, object := range slices.Concat(w.OfKind(kinds.ClusterRoleBinding), w.OfKind(kinds.RoleBinding)) {
		add(structural(manifest.IDOf(object), Node{roleOf(typed[rbacv1.RoleBinding](object.Object)), Exists}, "which it grants"))
	}
}

// needTokenAccount keeps Kubernetes from deleting a token whose account it cannot find.
func needTokenAccount(w *World, add func(Need)) {
	for _, secret := range w.OfKind(kinds.Secret) {
		if account := Annotation(secret, corev1.ServiceAccountNameKey); account != "" {
			add(structural(manifest.IDOf(secret), Node{IDOf(kinds.ServiceAccount, secret.GetNamespace(), account), Exists}, "whose token it holds"))
		}
	}
}

func needStorageClass(w *World, add func(Need)) {
	for _, claim := range w.OfKind(kinds.VolumeClaim) {
		class := IDOf(kinds.StorageClass, "", manifest.Field[string](claim.Object, "spec", "storageClassName"))
		add(structural(manifest.IDOf(claim), Node{class, Exists}, "which provisions it"))
	}
}

func needDependencies(w *World, add func(Need)) {
	for _, object := range w.objects {
		dependencies, _ := Dependencies(object) // Check reports the error
		for _, to := range dependencies {
			add(Need{
				From: Node{manifest.IDOf(object), Exists}, To: Node{to, Ready}, Tier: DependsOn,
				Reason: to.String() + ", which its depends-on annotation names",
			})
		}
	}
}
