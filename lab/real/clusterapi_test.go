package real

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/bystander"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

// A clusterAPI is a release of Cluster API's core provider.
type clusterAPI struct {
	module
	tag string
}

// The older release stores v1beta1, and the newer one v1beta2.
var oldClusterAPI, newClusterAPI = clusterAPI{"cluster-api-old", "v1.8.4"}, clusterAPI{"cluster-api", "v1.13.6"}

func (c clusterAPI) program(t testing.TB) lab.Program {
	return c.plays(t, "cluster-api-controller:"+c.tag)
}

// components is the release's core-components.yaml, with its variables.
func (c clusterAPI) components(t testing.TB) source.Source {
	return edited(kustomize.Dir(c.path(t, "config/default")), "cluster-api-controller:main", "cluster-api-controller:"+c.tag)
}

// withCertManager is one bundle of the release and cert-manager.
func (c clusterAPI) withCertManager(t testing.TB) slipway.Bundle {
	unset := func(string) (string, bool) { return "", false }
	return slipway.Bundle{Name: "cluster-api", Sources: []source.Source{source.Substitute(c.components(t), unset), certManager(t)}}
}

func TestClusterAPI(t *testing.T) {
	clusters, err := os.ReadFile("testdata/clusters.yaml")
	check(t, err)
	life{
		programs: []lab.Program{oldClusterAPI.program(t), newClusterAPI.program(t)},
		from:     oldClusterAPI.withCertManager(t), to: newClusterAPI.withCertManager(t),
		usersObjects: string(clusters),
		losesData:    true,
		bystander:    []bystander.Target{pausedClusters("others")},
		sharesNoPath: true,
		installed:    func(s *scene) { s.wantCount("machines.v1beta1.cluster.x-k8s.io", 2) },
		upgraded: func(s *scene) {
			s.wantConvertedMachineDeployment()
			s.wantStorageVersion("clusters.cluster.x-k8s.io", "v1beta2")
			// A delete stops at the same losses, unless the new controller happens to have rewritten the objects.
			s.must("the migration", func(ctx context.Context, c *slipway.Client, options slipway.RunOptions) (*slipway.Result, error) {
				lossy := []string{"machines.cluster.x-k8s.io", "machinedeployments.cluster.x-k8s.io"}
				return c.Migrate(ctx, lossy, slipway.MigrateOptions{RunOptions: options, AcceptDataLoss: true})
			})
		},
		deleted: (*scene).wantConvertedMachineDeployment,
	}.run(t)
}

func TestClusterAPIsRealLossStopsItsUpgradeAndARollbackIsWhole(t *testing.T) {
	clusters, err := os.ReadFile("testdata/clusters.yaml")
	check(t, err)
	s := newScene(t, oldClusterAPI.program(t), newClusterAPI.program(t))
	s.apply(oldClusterAPI.withCertManager(t))
	// The rollback rewrites the Clusters while the newer release's webhook is in force, so it has to admit them.
	s.set(strings.Replace(string(clusters), "{paused: true}", "{paused: true, infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: LabCluster, name: paused}}", 1))
	s.wantCount("machines.v1beta1.cluster.x-k8s.io", 2)

	result, _ := s.client.Apply(t.Context(), newClusterAPI.withCertManager(t), slipway.ApplyOptions{RunOptions: slipway.RunOptions{Timeout: runLimit}})
	var lost []string
	for _, outcome := range result.Objects {
		if outcome.State == slipway.StateFailed {
			for _, line := range outcome.Cause.Evidence {
				field, _, _ := strings.Cut(line, " in ")
				lost = append(lost, outcome.Object.Name+": "+field)
			}
		}
	}
	// v1beta2 has no place for these. The older release's own defaults and controller wrote them.
	want := []string{
		"machinedeployments.cluster.x-k8s.io: spec.progressDeadlineSeconds is dropped",
		"machinedeployments.cluster.x-k8s.io: spec.revisionHistoryLimit is dropped",
		"machines.cluster.x-k8s.io: spec.infrastructureRef.uid is dropped",
	}
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(lost))); diff != "" {
		t.Fatalf("the losses differ:\n%s\n%s", diff, troubleIn(result))
	}
	s.wantStorageVersion("machines.cluster.x-k8s.io", "v1beta1")

	s.must("the rollback", func(ctx context.Context, c *slipway.Client, options slipway.RunOptions) (*slipway.Result, error) {
		return c.Rollback(ctx, "cluster-api", 0, slipway.ApplyOptions{RunOptions: options})
	})
	s.wantStorageVersion("clusters.cluster.x-k8s.io", "v1beta1")
	for _, workers := range s.wantCount("machinedeployments.v1beta1.cluster.x-k8s.io", 1) {
		if _, kept, _ := unstructured.NestedInt64(workers.Object, "spec", "progressDeadlineSeconds"); !kept {
			t.Errorf("the MachineDeployment has the spec %v", workers.Object["spec"])
		}
	}
	s.wantQuietDoctor()
}

func TestClusterAPIAsItsGuideSays(t *testing.T) {
	s := newScene(t, newClusterAPI.program(t))
	files, err := newClusterAPI.components(t).Read(t.Context(), source.Target{})
	check(t, err)
	var components []byte
	for _, file := range files {
		components = fmt.Appendf(components, "---\n%s\n", file.Data)
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "core-components.yaml"), components, 0o600))

	printed := s.shell(dir, guideBlock(t, "cluster-api", "sh"))
	if strings.Contains(printed, "could not be tested") {
		t.Errorf("the run warns:\n%s", printed)
	}
	// Only with the guide's variable does the webhook take a Cluster that has a topology.
	s.set(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: managed}, spec: {topology: {classRef: {name: later}, version: v1.33.0}}}`)
	s.wantQuietDoctor()
}

// wantConvertedMachineDeployment holds that fields which v1beta2 has renamed arrived there.
func (s *scene) wantConvertedMachineDeployment() {
	s.Helper()
	for _, workers := range s.wantCount("machinedeployments.v1beta2.cluster.x-k8s.io", 1) {
		order, _, _ := unstructured.NestedString(workers.Object, "spec", "deletion", "order")
		drain, _, _ := unstructured.NestedInt64(workers.Object, "spec", "template", "spec", "deletion", "nodeDrainTimeoutSeconds")
		if order != "Oldest" || drain != 300 {
			s.Errorf("the MachineDeployment was not converted: %v", workers.Object["spec"])
		}
	}
}

// pausedClusters are Clusters of v1beta1, which both releases serve.
func pausedClusters(namespace string) bystander.Target {
	resource := schema.GroupVersionResource{Group: "cluster.x-k8s.io", Version: "v1beta1", Resource: "clusters"}
	return bystander.Target{Resource: resource, Namespace: namespace, Object: func(name string, n int64) *unstructured.Unstructured {
		cluster := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"paused": true, "infrastructureRef": map[string]any{
			"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1", "kind": "LabCluster", "name": name,
		}}}}
		cluster.SetGroupVersionKind(resource.GroupVersion().WithKind("Cluster"))
		cluster.SetName(name)
		cluster.SetAnnotations(map[string]string{"example.test/write": strconv.FormatInt(n, 10)})
		return cluster
	}}
}

// wantCount waits until a resource, named as for list, has a number of objects, and returns them.
func (s *scene) wantCount(resource string, want int) (objects []unstructured.Unstructured) {
	s.Helper()
	s.eventually(func(context.Context) error {
		if objects = s.list(resource); len(objects) != want {
			return fmt.Errorf("there are %d %s, want %d", len(objects), resource, want)
		}
		return nil
	})
	return objects
}

// wantStorageVersion holds which version a CRD stores new objects in.
func (s *scene) wantStorageVersion(name, want string) {
	s.Helper()
	crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	crd, err := s.cluster.Dynamic.Resource(crds).Get(s.Context(), name, metav1.GetOptions{})
	check(s, err)
	versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
	for _, version := range versions {
		if fields := version.(map[string]any); fields["storage"] == true {
			if diff := cmp.Diff(want, fields["name"]); diff != "" {
				s.Errorf("the storage version of %s differs:\n%s", name, diff)
			}
		}
	}
}
