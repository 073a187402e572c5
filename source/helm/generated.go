package helm

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// generated returns a function that names the entries of a Secret or a ConfigMap, as KIND/NAME/KEY, that do
// not follow from the chart and its values. They change with other random values and other looked-up values.
func (r *renderer) generated(ctx context.Context) func(*document) []string {
	// A chart reads such an object, or Slipway does for it, to keep a value that was made up.
	if !slices.ContainsFunc(slices.Collect(maps.Keys(r.cluster.seen)), func(ref kube.Ref) bool { return hasEntries(ref.Kind) }) {
		return func(*document) []string { return nil }
	}
	other := *r
	other.cluster = r.cluster.withOtherValues()
	output, _ := other.render(ctx, r.chart.Chart, newRecorder().functions(time.Now())) // without it, no entry is known to be declared
	again := map[string]any{}
	for _, d := range documents(output, nil) {
		maps.Copy(again, entries(d.object()))
	}
	return func(d *document) (names []string) {
		for name, value := range entries(d.object()) {
			if again[name] != value {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		return names
	}
}

func hasEntries(kind string) bool { return kind == kinds.Secret.Kind || kind == kinds.ConfigMap.Kind }

// entries returns the texts in a Secret or a ConfigMap, by KIND/NAME/KEY.
func entries(o *unstructured.Unstructured) map[string]any {
	all := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		values, _ := o.Object[field].(map[string]any)
		for key, value := range values {
			if text, ok := value.(string); ok && hasEntries(o.GetKind()) {
				all[o.GetKind()+"/"+o.GetName()+"/"+key] = text
			}
		}
	}
	return all
}

// withOtherValues returns a view in which each value of the Secrets and ConfigMaps seen so far is another.
func (v *view) withOtherValues() *view {
	const prefix = "eHgK" // a line in base64, which leaves both base64 and PEM valid
	other := *v
	other.seen, other.unanswered = maps.Clone(v.seen), maps.Clone(v.unanswered)
	for ref, found := range v.seen {
		if hasEntries(ref.Kind) {
			other.seen[ref] = runtime.DeepCopyJSON(found)
			data, _ := other.seen[ref]["data"].(map[string]any)
			for key, value := range data {
				text, _ := value.(string)
				data[key] = prefix + text
			}
		}
	}
	return &other
}
