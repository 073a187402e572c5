package claim

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// A mark is a label or an annotation.
type mark struct{ field, key string }

func label(key string) mark      { return mark{"labels", key} }
func annotation(key string) mark { return mark{"annotations", key} }

var (
	instance    = label("app.kubernetes.io/instance")
	oldInstance = label("release")
	managedBy   = label("app.kubernetes.io/managed-by")
	lastApplied = annotation("kubectl.kubernetes.io/last-applied-configuration")

	releaseName      = annotation("meta.helm.sh/release-name")
	releaseNamespace = annotation("meta.helm.sh/release-namespace")
	helmHook         = annotation("helm.sh/hook")

	kustomizationName      = label("kustomize.toolkit.fluxcd.io/name")
	kustomizationNamespace = label("kustomize.toolkit.fluxcd.io/namespace")
	helmReleaseName        = label("helm.toolkit.fluxcd.io/name")
	helmReleaseNamespace   = label("helm.toolkit.fluxcd.io/namespace")

	argoTrackingID = annotation("argocd.argoproj.io/tracking-id")
	argoInstance   = label("argocd.argoproj.io/instance")

	kappApp = label(kappPrefix + "app")

	clusterctlOwned    = label("clusterctl.cluster.x-k8s.io")
	clusterctlCore     = label("clusterctl.cluster.x-k8s.io/core")
	clusterctlProvider = label("cluster.x-k8s.io/provider")
)

const kappPrefix = "kapp.k14s.io/"

// on accepts a nil object.
func (m mark) on(u *unstructured.Unstructured) (string, bool) {
	if u == nil {
		return "", false
	}
	value, ok, _ := unstructured.NestedString(u.Object, "metadata", m.field, m.key)
	return value, ok
}

func (m mark) value(u *unstructured.Unstructured) string {
	value, _ := m.on(u)
	return value
}

func (m mark) path() fieldpath.Path { return fieldpath.MakePathOrDie("metadata", m.field, m.key) }

// drop removes marks from u, and reports whether it had any.
func drop(u *unstructured.Unstructured, marks ...mark) (dropped bool) {
	for _, m := range marks {
		if _, ok := m.on(u); ok {
			unstructured.RemoveNestedField(u.Object, "metadata", m.field, m.key)
			dropped = true
		}
	}
	return dropped
}
