package e2e

import (
	"testing"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/source"
)

func TestAChartFindsItsOwnObjectsMarkedAsUnderHelm(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	r := newSourceRelease(t, p.cluster, p.name, map[string]string{"a.yaml": `{{- $live := lookup "v1" "ConfigMap" .Release.Namespace "shared" }}
{{- if or (not $live) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live) .Release.Name) }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}}
{{- end }}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ .Release.Name }}}}`})
	client, err := slipway.New(p.cluster.Config, slipway.Options{})
	labCheck(t, err)
	for _, name := range []string{p.name, p.name, p.name + "-second"} {
		_, err := client.Apply(t.Context(), slipway.Bundle{Name: name, Namespace: p.name, Sources: []source.Source{r.chart}}, slipway.ApplyOptions{})
		labCheck(t, err)
		if shared := p.get("v1 ConfigMap", "shared"); shared == nil || shared.GetLabels()["slipway.dev/bundle"] != p.name || len(shared.GetAnnotations()) != 1 {
			t.Fatalf("after a run of %s it is %v", name, shared)
		}
	}
}
