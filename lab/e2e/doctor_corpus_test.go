package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
)

// doctorCrowd is as much of the corpus as can share a cluster.
var doctorCrowd = []string{
	"cert-manager/v1.21.1.yaml", "cluster-api/v1.12.0.yaml", "argo-cd/v3.5.1.yaml", "gateway-api", "kube-prometheus", "kyverno/v1.15.1.yaml",
	"ingress-nginx/v1.15.1.yaml", "metallb/v0.16.1.yaml", "knative-serving/v1.23.0.yaml", "gatekeeper/v3.23.0.yaml",
}

// doctorInstallCorpus also holds that nothing is predicted of a sound manifest.
func doctorInstallCorpus(t testing.TB, c *lab.Cluster, paths []string) *examine.Diagnosis {
	t.Helper()
	for _, path := range paths {
		manifests := labManifests(t, path)
		if certain, likely := examine.Predict(t.Context(), doctorClient(t, c.Config), doctorWorld(t, manifests...)); len(certain)+len(likely) > 0 {
			t.Errorf("of %s, %v is certain and %v likely", path, certain, likely)
		}
		labCheck(t, c.Apply(t.Context(), manifests...))
		if filepath.Dir(path) == "cert-manager" && path >= "cert-manager/v1" {
			labCheck(t, c.Apply(t.Context(), []byte(certchart.Issuers)))
		}
	}
	labEventually(t, func(ctx context.Context) error { return labAllWired(ctx, c) })
	return doctorUntil(t, c, func(d *examine.Diagnosis) error {
		if d.Report.Count(event.Fault)+len(d.Report.Unchecked) > 0 {
			return fmt.Errorf("found %v", doctorNames(d.Findings))
		}
		return nil
	})
}

func TestDoctorFindsNoFaultInHealthyAddOns(t *testing.T) {
	t.Parallel()
	type scene struct {
		paths []string
		old   bool
	}
	scenes := []scene{
		{paths: []string{"metrics-server/v0.8.1.yaml", "ingress-nginx/v1.15.1.yaml", "metallb/v0.16.1.yaml", "gatekeeper/v3.23.0.yaml"}},
		{paths: doctorCrowd},
		{paths: []string{"cert-manager/v1.5.3.yaml", "metrics-server/v0.7.2.yaml", "ingress-nginx/v1.11.3.yaml"}},
		{paths: []string{"cert-manager/v1.6.1.yaml", "metallb/v0.13.12.yaml", "gatekeeper/v3.14.0.yaml"}},
		{paths: []string{"cert-manager/v1.7.1.yaml"}},
		{paths: []string{"cert-manager/v1.11.1.yaml"}},
		{paths: []string{"cert-manager/v1.20.2.yaml", "cluster-api/v1.11.0.yaml"}},
		{paths: []string{"cert-manager/v1.1.0.yaml", "aws-load-balancer-controller/v2.2.4.yaml"}, old: true},
		{paths: []string{"cert-manager/v0.16.1.yaml"}, old: true},
		{paths: []string{"cert-manager/v0.15.1.yaml"}, old: true},
	}
	if !*sweep {
		scenes = scenes[:1]
	}
	for _, s := range scenes {
		t.Run(s.paths[0], func(t *testing.T) {
			t.Parallel()
			corpus(t, s.paths[0])
			var options lab.Options
			if s.old {
				options = oldest(t)
			}
			d := doctorInstallCorpus(t, fresh(t, options), s.paths)
			for _, chain := range d.Report.Wiring {
				t.Logf("%s %s: %s %s", chain.Role, chain.Name, chain.Health, chain.Message)
			}
			if !slices.ContainsFunc(d.Report.Wiring, func(chain event.Chain) bool { return chain.Health == event.Answers }) {
				t.Error("nothing was proven to answer")
			}
		})
	}
}

// BenchmarkDoctorAgainstKubectl times both programs on the same crowded cluster.
// kubectl lists, in its default form, the kinds that doctor was seen to read.
func BenchmarkDoctorAgainstKubectl(b *testing.B) {
	kubectl, err := exec.LookPath("kubectl")
	if err != nil {
		b.Skip("needs kubectl on the PATH")
	}
	slipway, c := slipwayBinary(b), fresh(b, lab.Options{})
	doctorInstallCorpus(b, c, doctorCrowd)
	user, err := c.User("doctor", lab.Admins)
	labCheck(b, err)
	run := func(b *testing.B, program string, args ...string) {
		if output, err := exec.Command(program, append(args, "--kubeconfig", user.Kubeconfig)...).CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, output)
		}
	}
	run(b, slipway, "doctor")
	requests, err := c.Requests(user.Name)
	labCheck(b, err)
	var all, builtin []string
	for _, r := range requests {
		if name := strings.TrimSuffix(r.Resource+"."+r.Group, "."); r.Resource != "" && (r.Verb == "list" || r.Verb == "get") && !slices.Contains(all, name) {
			if all = append(all, name); kinds.Builtin(r.Group) {
				builtin = append(builtin, name)
			}
		}
	}
	b.Logf("doctor made %d requests for %d kinds, of which %d are built in", len(requests), len(all), len(builtin))
	cache := "--cache-dir=" + b.TempDir()
	for _, command := range []struct {
		name, program string
		args          []string
	}{
		{"doctor", slipway, []string{"doctor"}},
		{"kubectl", kubectl, []string{"get", "-A", cache, strings.Join(all, ",")}},
		{"kubectl-builtin-kinds", kubectl, []string{"get", "-A", cache, strings.Join(builtin, ",")}},
	} {
		b.Run(command.name, func(b *testing.B) {
			for b.Loop() {
				run(b, command.program, command.args...)
			}
		})
	}
}
