package plan

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const helmPolicy = "helm.sh/resource-policy"

// keepMarks are the ways in which Slipway, Helm, Flux, Argo CD, kpt and kapp are told to leave an object.
var keepMarks = [][2]string{
	{manifest.KeepAnnotation, "true"},
	{helmPolicy, "keep"},
	{"kustomize.toolkit.fluxcd.io/prune", "disabled"},
	{"argocd.argoproj.io/sync-options", "Prune=false"},
	{"argocd.argoproj.io/sync-options", "Delete=false"},
	{"argocd.argoproj.io/sync-options", "Prune=confirm"},
	{"argocd.argoproj.io/sync-options", "Delete=confirm"},
	{"cli-utils.sigs.k8s.io/on-remove", "keep"},
	{"client.lifecycle.config.k8s.io/deletion", "detach"},
	{"kapp.k14s.io/delete-strategy", "orphan"},
}

func keepMark(live *unstructured.Unstructured) string {
	for _, mark := range keepMarks {
		for value := range strings.SplitSeq(wiring.Annotation(live, mark[0])+","+wiring.Label(live, mark[0]), ",") {
			if strings.EqualFold(strings.TrimSpace(value), mark[1]) {
				return mark[0] + ": " + mark[1]
			}
		}
	}
	return ""
}

// MarkedToKeep reports whether an object bears any tool's mark that it must not be pruned.
func MarkedToKeep(object *unstructured.Unstructured) bool { return keepMark(object) != "" }

// keptBy is keepMark for an object of the bundle. Charts put Helm's mark on their
// CRDs to guard the stored objects, which is what a delete of data asks to remove.
func (p *Planner) keptBy(live *unstructured.Unstructured) string {
	if p.Options.Operation == Delete && p.Options.DeleteData && wiring.Is(manifest.IDOf(live), kinds.CRD) && ours(live).has(fieldPath("metadata", "annotations", helmPolicy)) {
		live = withOwnMetadata(live)
		unstructured.RemoveNestedField(live.Object, "metadata", "annotations", helmPolicy)
	}
	return keepMark(live)
}
