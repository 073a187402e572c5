package claim

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
)

func TestHowANewReleaseMeetsHelmsRecords(t *testing.T) {
	const ours, other = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: ours}}\n", "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}\n"
	releaseOf := func(chart, text, description string) NewRelease {
		summary := state.ChartSummary{Release: "web", Namespace: "apps", Name: chart, Revision: 1}
		return NewRelease{Chart: &state.Chart{ChartSummary: summary, Metadata: json.RawMessage(`{"name":"` + chart + `"}`)}, Manifest: text, Description: description}
	}
	for name, test := range map[string]struct {
		// existing holds revisions 1, 2 and so on.
		existing          []NewRelease
		written, obsolete int
		carries, refused  bool
	}{
		"there are none":                   {written: 1},
		"a takeover has emptied them":      {existing: []NewRelease{releaseOf("app", "", ""), releaseOf("app", "", "now")}, written: 3, obsolete: 2},
		"they keep an object":              {existing: []NewRelease{releaseOf("app", other, "")}, written: 2, obsolete: 1, carries: true},
		"they are another chart's":         {existing: []NewRelease{releaseOf("db", other, "")}, refused: true},
		"an interrupted run has written":   {existing: []NewRelease{releaseOf("app", "", ""), releaseOf("app", ours, "now")}, obsolete: 1},
		"and Helm has upgraded since then": {existing: []NewRelease{releaseOf("app", ours, "now"), releaseOf("app", ours, "Upgrade complete")}},
	} {
		var records []*unstructured.Unstructured
		for i, r := range test.existing {
			record, err := r.record("Secret", i+1)
			if err != nil {
				t.Fatal(err)
			}
			records = append([]*unstructured.Unstructured{record}, records...)
		}
		h, err := releaseOf("app", ours, "now").HandOver(records, []manifest.ID{{Kind: "ConfigMap", Namespace: "apps", Name: "ours"}})
		written, text := 0, ours
		if h.Record != nil {
			written, text = HelmRevision(h.Record), readRelease(h.Record).Manifest
		}
		if (err != nil) != test.refused || written != test.written || len(h.Obsolete) != test.obsolete || strings.Contains(text, other) != test.carries || !strings.Contains(text, ours) {
			t.Errorf("%s: it writes %d with %q, and deletes %d: %v", name, written, text, len(h.Obsolete), err)
		}
	}
}
