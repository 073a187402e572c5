package e2e

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/internal/registry"
)

// labManifests reads a file or a folder of the corpus, and gives Cluster API's variables their defaults.
func labManifests(t testing.TB, rel string) (manifests [][]byte) {
	t.Helper()
	variable := regexp.MustCompile(`\$\{[A-Z_]+:=([^}]*)\}`)
	labCheck(t, filepath.WalkDir(corpus(t, rel), func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".yaml" {
			manifests = append(manifests, variable.ReplaceAll(labRead(t, path), []byte("$1")))
		}
		return err
	}))
	return manifests
}

func TestLabBringsUpTheCorpusWithoutSlipway(t *testing.T) {
	t.Parallel()
	onlyInSweep(t)
	type scene struct {
		paths []string
		old   bool
		stuck []string
	}
	speaker := []string{"DaemonSet/speaker"}
	for _, s := range []scene{
		{paths: []string{"argo-cd/v3.5.1.yaml", "metrics-server/v0.7.2.yaml", "ingress-nginx/v1.11.3.yaml", "cert-manager/v1.5.3.yaml"}},
		{paths: []string{"gatekeeper/v3.14.0.yaml", "metallb/v0.13.12.yaml", "cert-manager/v1.7.1.yaml"}, stuck: speaker},
		{paths: []string{"gatekeeper/v3.23.0.yaml", "metallb/v0.16.1.yaml", "cert-manager/v1.11.1.yaml"}, stuck: speaker},
		{paths: []string{"knative-serving/v1.23.0.yaml", "metrics-server/v0.8.1.yaml", "ingress-nginx/v1.15.1.yaml", "cert-manager/v1.6.1.yaml"}},
		{paths: []string{"kube-prometheus", "gateway-api"}},
		{paths: []string{"kyverno/v1.15.1.yaml"}},
		{paths: []string{"cert-manager/v1.20.2.yaml", "cluster-api/v1.11.0.yaml"}},
		{paths: []string{"cert-manager/v1.21.1.yaml", "cluster-api/v1.12.0.yaml"}},
		{paths: []string{"cert-manager/v1.1.0.yaml", "aws-load-balancer-controller/v2.2.4.yaml"}, old: true},
		{paths: []string{"cert-manager/v0.16.1.yaml"}, old: true},
	} {
		t.Run(s.paths[0], func(t *testing.T) {
			t.Parallel()
			var options lab.Options
			if s.old {
				options = oldest(t)
			}
			c := fresh(t, options)
			for _, path := range s.paths {
				labCheck(t, c.Apply(t.Context(), labManifests(t, path)...))
				if filepath.Dir(path) == "cert-manager" && path >= "cert-manager/v1" {
					labCheck(t, c.Apply(t.Context(), []byte(certchart.Issuers)))
					labAwaitSecret(t, c, "default", certchart.IssuedSecret)
				}
			}
			labEventually(t, func(ctx context.Context) error {
				left, err := c.Unfinished(ctx, "")
				if err == nil && !slices.Equal(left, s.stuck) {
					return fmt.Errorf("unfinished: %v, want %v", left, s.stuck)
				}
				return err
			})
			labEventually(t, func(ctx context.Context) error { return labAllWired(ctx, c) })
		})
	}
}

// labAllWired checks that each registration has a CA and that each API is discoverable.
func labAllWired(ctx context.Context, c *lab.Cluster) error {
	var all []unstructured.Unstructured
	for _, resource := range []schema.GroupVersionResource{registry.Mutating, registry.Validating, registry.CRDs} {
		list, err := c.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		all = append(all, list.Items...)
	}
	for _, object := range all {
		for _, link := range (registry.Registration{Unstructured: &object}).Links() {
			if link["caBundle"] == nil {
				return fmt.Errorf("%s %s has no CA", object.GetKind(), object.GetName())
			}
		}
	}
	_, _, err := c.Client.Discovery().ServerGroupsAndResources()
	return err
}
