package helm

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/sourcetest"
)

func TestOnlyEntriesThatDoNotFollowFromTheValuesCountAsGenerated(t *testing.T) {
	sourcetest.Isolate(t)
	sourcetest.Write(t, map[string]string{
		"app/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
		"app/templates/all.yaml": `{{- $found := lookup "v1" "Secret" "default" "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  user: {{ b64enc "admin" }}
  found: {{ .Values.given | default $found.data.found }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: db}
data: {host: db, drawn: {{ .Values.given | default (randAlpha 12) | quote }}}
`,
	})
	for given, want := range map[string]string{"": "ConfigMap/db/drawn Secret/db/found", "b2xk": ""} {
		cluster, _ := newView(t.Context(), source.Target{})
		cluster.catalog.Add(kinds.Secret)
		cluster.seen[kube.At(kinds.Secret, "default", "db")] = map[string]any{"data": map[string]any{"found": "b2xk"}}
		r, record, err := reading{options: Chart{Ref: "app"}, given: userValues{tree: map[string]any{"given": given}}, cluster: cluster}.resolve(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		got := r.chart.files(t.Context(), nil, documentsOf(record))[0].Generated
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("given %q, the generated entries are %q, want %q", given, got, want)
		}
	}
}
