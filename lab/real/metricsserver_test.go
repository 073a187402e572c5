package real

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/helm"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

const (
	metricsServer module = "metrics-server"

	metricsAPI = "/v1beta1.metrics.k8s.io"

	apiServices = "apiservices.v1.apiregistration.k8s.io"
	configMaps  = "configmaps.v1."
	deployments = "deployments.v1.apps"
	namespaces  = "namespaces.v1."
)

// metricsManifests are the release's components.yaml, with more arguments for the server.
func metricsManifests(t testing.TB, args string) slipway.Bundle {
	release := kustomize.Dir(metricsServer.path(t, "manifests/overlays/release"))
	return slipway.Bundle{Name: "metrics-server", Sources: []source.Source{edited(release, "--metric-resolution=15s", args)}}
}

// The upgrade goes from the release's manifests to its chart, which has another selector.
func TestMetricsServer(t *testing.T) {
	chart := helm.Chart{Ref: metricsServer.path(t, "charts/metrics-server"), Set: []string{"args={--kubelet-insecure-tls}"}}
	from := metricsManifests(t, "--metric-resolution=15s")
	from.Namespace = "kube-system"
	life{
		programs: []lab.Program{metricsServer.plays(t, "metrics-server")},
		from:     from,
		to:       slipway.Bundle{Name: from.Name, Namespace: from.Namespace, Sources: []source.Source{chart}},
		usersObjects: `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`,
		installed: (*scene).wantNodeMetrics, upgraded: (*scene).wantNodeMetrics,
		deleted: func(s *scene) {
			s.deleteNamespace("after")
			s.awaitGone(namespaces, "/after")
		},
	}.run(t)
}

func TestADeadMetricsServerIsFoundAndRepaired(t *testing.T) {
	s := newScene(t, metricsServer.plays(t, "metrics-server"))
	s.apply(metricsManifests(t, "--metric-resolution=15s"))
	s.wantNodeMetrics()

	s.drop(deployments, "kube-system/metrics-server")
	s.awaitCondition(apiServices, metricsAPI, "Available", "False")
	s.deleteNamespace("stuck")
	s.awaitCondition(namespaces, "/stuck", "NamespaceDeletionDiscoveryFailure", "metrics.k8s.io")
	finding := s.wantFinding("backend-gone")
	if !slices.ContainsFunc(finding.Blocks, func(e slipway.Effect) bool { return e.Object.Name == "stuck" }) {
		t.Errorf("the finding does not name the namespace that is stuck: %+v", finding.Blocks)
	}

	s.must("the repair", func(ctx context.Context, c *slipway.Client, common slipway.RunOptions) (*slipway.Result, error) {
		result, err := c.Repair(ctx, slipway.RepairOptions{RunOptions: common})
		return &result.Result, err
	})
	s.awaitGone(namespaces, "/stuck")
	s.wantNodeMetrics()
	s.wantQuietDoctor()

	s.must("the delete", deleting("metrics-server"))
	if left := s.extensions(); len(left) > 0 {
		t.Errorf("the delete left %v", left)
	}
	s.wantQuietDoctor()
}

// wantNodeMetrics holds that the API answers at once, with what the server has read from the node.
func (s *scene) wantNodeMetrics() {
	s.Helper()
	if nodes := s.list("nodes.v1beta1.metrics.k8s.io"); len(nodes) != 1 || nodes[0].GetName() != lab.NodeName {
		s.Errorf("the metrics of nodes are %v", nodes)
	}
}

// deleteNamespace makes a namespace and starts its deletion.
func (s *scene) deleteNamespace(name string) {
	s.Helper()
	s.set(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name))
	s.drop(namespaces, "/"+name)
}
