package cli

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// These only read settings; nothing is dialled.
func TestASuggestedCommandRepeatsTheConnectionButNoCredential(t *testing.T) {
	const kubeconfig = `
clusters: [{name: one, cluster: {server: "https://one.example"}}, {name: two, cluster: {server: "https://two.example"}}]
contexts: [{name: dev, context: {cluster: one}}]
current-context: dev
`
	for _, tt := range []struct {
		args          string
		program       advice.Program
		cluster, want string
	}{
		{"", advice.Slipway, "", "slipway x"},
		{"--request-timeout 5s --token hunter2", advice.Kubectl, "", "kubectl x"},
		{"--context dev --state-namespace team", advice.Slipway, "", "slipway x --context dev --state-namespace team"},
		{"--context dev --state-namespace team", advice.SlipwayAnyState, "", "slipway x --context dev"},
		{"--context dev --state-namespace team", advice.Flux, "", "flux x --context dev"},
		{"--context dev", advice.SlipwayOnFile, "", "slipway x --config 'my platform.yaml'"},
		{"--context it's;$(odd)", advice.Helm, "", `helm x --kube-context 'it'\''s;$(odd)'`},
		{"--state-namespace team", advice.Slipway, "eu", "slipway x --context eu --state-namespace team"},
		{"--as me --as-group a --as-group b --insecure-skip-tls-verify", advice.Kubectl, "", "kubectl x --insecure-skip-tls-verify --as me --as-group a --as-group b"},
		{"--server https://me:hunter2@api.example?key=hunter2", advice.Kubectl, "", "kubectl x --server https://api.example"},
		{"--cluster two --as me", advice.Helm, "", "helm x --kube-apiserver https://two.example --kube-as-user me"},
	} {
		a := &app{connection: connectionWith(t, kubeconfig, strings.Fields(tt.args)...), configFile: "my platform.yaml"}
		words := advice.Words{Flags: a.suggestedFlags(t.Context()), Cluster: tt.cluster}
		if got := words.Text(tt.program.Command("x")); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.args, got, tt.want)
		}
	}
}
