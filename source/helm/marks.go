package helm

import (
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// An ownRelease is the bundle as a chart's lookup sees it: its objects have the
// label and annotations by which Helm marks those of a release.
type ownRelease struct {
	name, namespace, bundle, stateNamespace string
	// crds returns the kinds and names in crds/. Parsing those is slow, and seldom needed.
	crds func() map[manifest.ID]bool
}

func kindsAndNames(crds []chart.CRD) map[manifest.ID]bool {
	ids := map[manifest.ID]bool{}
	for _, crd := range crds {
		text, _ := yamltext.Decode(crd.File.Data)
		for _, d := range yamltext.Split(text, nil) {
			root := d.Tree()
			ids[manifest.ID{Kind: yamltext.Field(root, "kind").Value, Name: yamltext.Field(root, "metadata", "name").Value}] = true
		}
	}
	return ids
}

// mark adds Helm's marks to what a lookup found: an object, or a list.
func (r ownRelease) mark(found map[string]any) {
	for _, content := range append(manifest.Maps(found, "items"), found) {
		if object := (&unstructured.Unstructured{Object: content}); r.holds(object) {
			labels, annotations := object.GetLabels(), object.GetAnnotations()
			labels["app.kubernetes.io/managed-by"] = "Helm"
			annotations["meta.helm.sh/release-name"], annotations["meta.helm.sh/release-namespace"] = r.name, r.namespace
			object.SetLabels(labels)
			object.SetAnnotations(annotations)
		}
	}
}

// holds reports whether a live object would be in the release: it is the
// bundle's, and neither a hook nor from crds/.
func (r ownRelease) holds(object *unstructured.Unstructured) bool {
	return r.inBundle(object) && object.GetAnnotations()[hookAnnotation] == "" && !r.crds()[manifest.ID{Kind: object.GetKind(), Name: object.GetName()}]
}

func (r ownRelease) inBundle(object *unstructured.Unstructured) bool {
	state := object.GetAnnotations()[manifest.StateAnnotation]
	return object.GetLabels()[manifest.BundleLabel] == r.bundle && state != "" && (state == r.stateNamespace || r.stateNamespace == "")
}
