package e2e

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/helm"
)

func TestAPasswordThatAChartLooksUpIsMaskedWhereTheChartPutsIt(t *testing.T) {
	t.Parallel()
	p, chart := newPlot(t, shared(t)), t.TempDir()
	labCheck(t, p.cluster.Apply(t.Context(), p.text("{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NAME}, stringData: {password: Xk9-theirs}}")))
	labCheck(t, os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":       {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
		"templates/a.yaml": {Data: []byte(settingsWith(`{{ (lookup "v1" "Secret" .Release.Namespace "login").data.password | b64dec }}`))},
	}))
	bundle := p.bundle()
	bundle.Sources = []source.Source{helm.Chart{Ref: chart}}
	diff, err := p.Diff(t.Context(), bundle, slipway.ApplyOptions{})
	labCheck(t, err)
	showsNoSecret(t, "diff", diff)
}
