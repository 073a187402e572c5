package helm

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// markGenerated tells each Secret and ConfigMap which of its entries do not follow from the chart and its
// values. Those hold a generated value, or change with other random values and other looked-up values.
func (r *renderer) markGenerated(ctx context.Context, out *rendering) {
	if out.marked || len(out.calls) == 0 && !slices.ContainsFunc(out.lookups, func(l lookup) bool { return hasEntries(l.Kind) }) {
		return
	}
	out.marked = true
	again := r.otherEntries(ctx, out)
	for _, c := range out.calls {
		for _, p := range c.places {
			if o := p.document.object(); len(p.leaf.path) == 2 && !c.isPublic() {
				delete(again, o.GetKind()+"/"+o.GetName()+"/"+p.leaf.path[1].key)
			}
		}
	}
	for _, d := range out.documents {
		if d.isCRD() {
			continue
		}
		for name, value := range entries(d.object()) {
			if other, found := again[name]; !found || other != value {
				d.generated = append(d.generated, name)
			}
		}
		slices.Sort(d.generated)
	}
}

// otherEntries returns the entries of a render with other values for the generators that
// are not to be found in the output, and for the Secrets and ConfigMaps that are looked up.
func (r *renderer) otherEntries(ctx context.Context, out *rendering) map[string]string {
	s, known := out.setting, results{}
	for _, c := range out.calls {
		if c.places != nil || isPEM(c.Result[0]) {
			known[c.CallID] = c.Call
		}
	}
	s.found = withOtherValues
	other, _ := r.render(ctx, r.chart.Chart, s, known, nil) // without it, no entry is known to be declared
	all := map[string]string{}
	for _, d := range slices.DeleteFunc(other.documents, (*document).isCRD) {
		maps.Copy(all, entries(d.object()))
	}
	return all
}

func hasEntries(kind string) bool { return kind == kinds.Secret.Kind || kind == kinds.ConfigMap.Kind }

// entries returns the texts in a Secret or a ConfigMap, by KIND/NAME/KEY.
func entries(o *unstructured.Unstructured) map[string]string {
	all := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		for key, value := range manifest.MapAt(o.Object, field) {
			if text, ok := value.(string); ok && hasEntries(o.GetKind()) {
				all[o.GetKind()+"/"+o.GetName()+"/"+key] = text
			}
		}
	}
	return all
}

// withOtherValues returns a lookup's result with another value for each entry of a Secret or a ConfigMap.
func withOtherValues(l lookup) map[string]any {
	const prefix = "eHgK" // a line in base64, which leaves both base64 and PEM valid
	if data, ok := l.found["data"].(map[string]any); ok && hasEntries(l.Kind) {
		for key, value := range data {
			text, _ := value.(string)
			data[key] = prefix + text
		}
	}
	return l.found
}
