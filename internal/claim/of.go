package claim

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Of returns the claims on a live object, the caller's own bundle among them.
// declared may be nil. A mark that it carries as well is no claim, unless the
// object's field managers show that the tool itself put it there.
func Of(live, declared *unstructured.Unstructured) []Claim {
	if live == nil {
		return nil
	}
	e := evidence{live, declared}
	var claims []Claim
	for _, rule := range []func(evidence) (Claim, bool){
		bundleClaim, kustomizationClaim, helmReleaseClaim, argoClaim, kappClaim, helmClaim, clusterctlClaim,
	} {
		if claim, ok := rule(e); ok {
			claims = append(claims, claim)
		}
	}
	return claims
}

type evidence struct{ live, declared *unstructured.Unstructured }

// left returns a mark's value if it is the trace of a tool with one of the
// given field managers, and not just a part of the manifest.
func (e evidence) left(m mark, managers ...string) (string, bool) {
	value, ok := m.on(e.live)
	if declared, both := m.on(e.declared); both && declared == value && !e.wrote(m, managers...) {
		return "", false
	}
	return value, ok
}

func (e evidence) wrote(m mark, managers ...string) bool {
	named := func(entry map[string]any) bool { return slices.Contains(managers, manifest.StringAt(entry, "manager")) }
	if !slices.ContainsFunc(manifest.ManagedFields(e.live), named) {
		return false // without the cost of converting the entries
	}
	for _, entry := range e.live.GetManagedFields() {
		if slices.Contains(managers, entry.Manager) && FieldsOf(entry).Has(m.path()) {
			return true
		}
	}
	return false
}

func bundleClaim(e evidence) (Claim, bool) {
	name := label(manifest.BundleLabel).value(e.live)
	return Claim{Tool: Slipway, Name: name, Namespace: annotation(manifest.StateAnnotation).value(e.live)}, name != ""
}

func kustomizationClaim(e evidence) (Claim, bool) {
	name, _ := e.left(kustomizationName, kustomizeController)
	return Claim{Flux, kustomization, name, kustomizationNamespace.value(e.live)}, name != ""
}

// helmReleaseClaim comes with a Helm claim, as the controller drives Helm.
func helmReleaseClaim(e evidence) (Claim, bool) {
	name, _ := e.left(helmReleaseName, helmController)
	return Claim{Flux, helmRelease, name, helmReleaseNamespace.value(e.live)}, name != ""
}

func argoClaim(e evidence) (Claim, bool) {
	app, _ := e.left(argoInstance, argoController, oldArgoController)
	if id, ok := e.left(argoTrackingID, argoController, oldArgoController); ok {
		app = trackedBy(id, manifest.IDOf(e.live))
	} else if app == "" && e.wrote(instance, argoController, oldArgoController) {
		// Most charts set this label, so it counts only from Argo CD's own hand.
		app = instance.value(e.live)
	}
	if namespace, name, ok := strings.Cut(app, "_"); ok {
		return Claim{Tool: ArgoCD, Name: name, Namespace: namespace}, name != ""
	}
	return Claim{Tool: ArgoCD, Name: app}, app != ""
}

// trackedBy reads APP:GROUP/KIND:NAMESPACE/NAME. As in Argo CD, an annotation
// that names another object was only copied from it.
func trackedBy(trackingID string, id manifest.ID) string {
	parts := strings.SplitN(trackingID, ":", 3)
	if len(parts) < 3 || parts[1] != id.Group+"/"+id.Kind {
		return ""
	}
	namespace, name, _ := strings.Cut(parts[2], "/")
	if name != id.Name || id.Namespace != "" && namespace != id.Namespace {
		return ""
	}
	return parts[0]
}

func kappClaim(e evidence) (Claim, bool) {
	id, _ := e.left(kappApp, kappManager)
	return Claim{Tool: Kapp, Name: id}, id != ""
}

func helmClaim(e evidence) (Claim, bool) {
	if name, _ := e.left(releaseName, helmManager, helmController); name != "" {
		return Claim{Tool: Helm, Name: name, Namespace: releaseNamespace.value(e.live)}, true
	}
	// Helm does not mark the objects of hooks, nor any before 3.2. The usual
	// labels of a chart are then all that names the release.
	guess := Claim{Tool: Helm, Name: cmp.Or(instance.value(e.live), oldInstance.value(e.live)), Namespace: e.live.GetNamespace()}
	by, _ := e.left(managedBy)
	unmarked := by == string(Helm) && e.wrote(managedBy, genericManager)
	return guess, unmarked || e.wrote(helmHook, helmManager, helmController, genericManager)
}

func clusterctlClaim(e evidence) (Claim, bool) {
	if name, ok := e.left(clusterctlCore, clusterctlManager); ok {
		return Claim{Tool: Clusterctl, Kind: component, Name: name}, true
	}
	// The first label alone only asks clusterctl move to take a kind along.
	_, ok := e.left(clusterctlOwned, clusterctlManager)
	name := clusterctlProvider.value(e.live)
	return Claim{Tool: Clusterctl, Kind: provider, Name: name}, ok && name != ""
}
