package helm

import (
	"encoding/json"
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"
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
		read[ref.Path()] = []any{found["data"], found["spec"]} // a status or a resourceVersion moves by itself
	}
	encoded, _ := json.Marshal(read) // it is all data
	return digest(encoded)
}
