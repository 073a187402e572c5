package claim

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// The field managers of installers.
const (
	clientSideApply     = "kubectl-client-side-apply"
	serverSideApply     = "kubectl"
	helmManager         = "helm"
	helmController      = "helm-controller"
	kustomizeController = "kustomize-controller"
	argoController      = "argocd-controller"
	oldArgoController   = "argocd-application-controller"
	kappManager         = "kapp"
	clusterctlManager   = "clusterctl"
	// beforeFirstApply is given all that an object held when tracking began.
	beforeFirstApply = "before-first-apply"
	// genericManager is any Go program that does not name itself, as early Helm 3.
	genericManager = "Go-http-client"
)

// IsOwn reports whether an entry of managedFields is that of Slipway's applies.
func IsOwn(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == kube.Manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// ByHand reports whether a field manager is one of the tools with which a person changes an object.
func ByHand(manager string) bool {
	manager = strings.TrimSuffix(manager, ".exe")
	return slices.ContainsFunc([]string{"kubectl", "oc", "k9s", "curl", "Mozilla", "node-fetch", "dashboard", "OpenAPI"},
		func(tool string) bool { return manager == tool || strings.HasPrefix(manager, tool+"-") })
}

// isInstaller tells the manager that wrote a manifest from a controller, and
// from a person's kubectl edit, patch, label, scale or rollout.
func isInstaller(live *unstructured.Unstructured, entry metav1.ManagedFieldsEntry, fields *fieldpath.Set) bool {
	if entry.Subresource != "" {
		return false
	}
	switch strings.TrimSuffix(entry.Manager, ".exe") {
	case clientSideApply, serverSideApply, "kubectl-create", "kubectl-replace", "kubectl-last-applied", beforeFirstApply,
		helmManager, helmController, kustomizeController, argoController, oldArgoController, kappManager, clusterctlManager:
		return true
	}
	// A controller may copy the marks of an object to its children.
	if metav1.GetControllerOf(live) != nil {
		return false
	}
	return ownsAMark(fields) || entry.Manager == genericManager && ownsACreationField(fields)
}

// ownsAMark finds an installer under any name: Helm inside Terraform, or a
// kubectl that was given --field-manager.
func ownsAMark(fields *fieldpath.Set) bool {
	return slices.ContainsFunc(
		[]mark{lastApplied, releaseName, helmHook, kustomizationName, argoTrackingID, kappApp, clusterctlOwned, clusterctlCore},
		func(m mark) bool { return fields.Has(m.path()) })
}

// ownsACreationField looks for fields that an object is created with and that no
// controller has a reason to change.
func ownsACreationField(fields *fieldpath.Set) (owns bool) {
	exact := []string{"type", "spec.group", "spec.sessionAffinity", "webhooks[].sideEffects", "spec.template.spec.restartPolicy", "metadata.labels." + managedBy.key}
	// A loop over the library's All panics if it ends early.
	fields.Iterate(func(path fieldpath.Path) {
		p := Dotted(path)
		owns = owns || Within(p, "roleRef", "spec.selector") || slices.Contains(exact, p)
	})
	return owns
}

// FieldsOf returns the fields of an entry of managedFields. One that cannot be read has none, so it is left alone.
func FieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 == nil || fields.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
		return fieldpath.NewSet()
	}
	return fields
}

// WithFields returns an entry of managedFields with other fields.
func WithFields(entry metav1.ManagedFieldsEntry, fields *fieldpath.Set) metav1.ManagedFieldsEntry {
	raw, _ := fields.ToJSON() // what was read from JSON can be written as JSON
	entry.FieldsType, entry.FieldsV1 = "FieldsV1", metav1.NewFieldsV1(string(raw))
	return entry
}

// Dotted writes a path as "spec.ports[].nodePort".
func Dotted(path fieldpath.Path) string {
	var text strings.Builder
	for _, element := range path {
		if element.FieldName == nil {
			text.WriteString("[]")
		} else {
			text.WriteString("." + *element.FieldName)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// Within reports whether a dotted path is one of roots or lies under one.
func Within(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		rest, ok := strings.CutPrefix(path, root)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}
