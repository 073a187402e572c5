package claim

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Prunes reports whether an owner deletes the objects that it no longer declares. It is true unless its settings can be read and say otherwise.
func Prunes(ctx context.Context, c Cluster, claim Claim) bool {
	if claim.Kind != kustomization || claim.Namespace == "" {
		return true
	}
	owners, _ := find(ctx, c, schema.GroupKind{Group: fluxGroup(claim.Kind), Kind: claim.Kind}, claim.Namespace, claim.Name)
	return len(owners) == 0 || manifest.MapAt(owners[0].Object, "spec")["prune"] != false
}

// PrunesCRDs reports whether an owner prunes a CRD that bears its mark, whatever objects that has. A
// HelmRelease does not count: it also marks the CRDs of a chart's crds/, and the others have Helm's mark too.
func (c Claim) PrunesCRDs() bool { return c.KeepAnnotation() != "" }

// KeepAnnotation returns what tells such an owner to leave a CRD.
func (c Claim) KeepAnnotation() string {
	switch {
	case c.Tool == Helm:
		return "helm.sh/resource-policy: keep"
	case c.Kind == kustomization:
		return "kustomize.toolkit.fluxcd.io/prune: disabled"
	case c.Tool == ArgoCD:
		return "argocd.argoproj.io/sync-options: Prune=false"
	case c.Tool == Kapp:
		return "kapp.k14s.io/delete-strategy: orphan"
	}
	return ""
}
