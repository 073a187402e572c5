package helm

import (
	"encoding/json"
	"maps"
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// basis returns a digest of all that a render read, apart from chance and the clock, or "" if it read neither.
func (r *renderer) basis() string {
	if !r.varies {
		return ""
	}
	read := map[string]any{"values": r.context["Values"], "release": r.context["Release"], "cluster": r.context["Capabilities"]}
	var add func(*chart.Chart)
	add = func(c *chart.Chart) {
		read[c.ChartFullPath()] = c.Metadata
		for _, f := range slices.Concat(c.Templates, c.Files) {
			read[c.ChartFullPath()+"/"+f.Name] = f.Data
		}
		for _, dependency := range c.Dependencies() {
			add(dependency)
		}
	}
	add(r.chart.Chart)
	for ref, found := range r.cluster.seen {
		items, isList := found["items"].([]any)
		if !isList {
			items = []any{found}
		}
		for _, item := range items {
			content, _ := item.(map[string]any)
			// The bundle's own objects come and go with its runs, and a status or a resourceVersion moves by itself.
			if o := (unstructured.Unstructured{Object: content}); o.GetName() != "" && o.GetLabels()[manifest.BundleLabel] != r.release.name {
				rest := maps.Clone(content)
				rest["status"], rest["metadata"] = nil, []any{o.GetLabels(), o.GetAnnotations()}
				read[kube.At(ref.Resource, o.GetNamespace(), o.GetName()).Path()] = rest
			}
		}
	}
	encoded, _ := json.Marshal(read) // it is all data
	return digest(encoded)
}
