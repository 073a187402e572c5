package e2e

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/configsync"
	"github.com/slipway-k8s/slipway/lab/flux"
)

// An exportRepo is a folder that the real command exports bundles into, each under its name.
type exportRepo struct {
	t          *testing.T
	tool, root string
}

func newExportRepo(t *testing.T, tool string) *exportRepo { return &exportRepo{t, tool, t.TempDir()} }

func (r *exportRepo) export(name string, manifests ...[]byte) string {
	r.t.Helper()
	args := []string{name}
	for _, manifest := range manifests {
		args = append(args, "-f", labFile(r.t, "manifest.yaml", manifest))
	}
	return r.run(args...)
}

// run has no kubeconfig to give.
func (r *exportRepo) run(args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), slipwayBinary(r.t), append([]string{"export", "--for", r.tool}, args...)...)
	cmd.Dir, cmd.Env = r.root, []string{"HOME=" + r.root}
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%v\n%s", err, output)
	}
	r.t.Logf("%s", output)
	return string(output)
}

// stages fails the test unless the Kustomizations fit Flux's API types.
func (r *exportRepo) stages(name string) []*kustomizev1.Kustomization {
	r.t.Helper()
	stages, err := flux.Kustomizations(filepath.Join(r.root, name))
	labCheck(r.t, err)
	return stages
}

func newFlux(t *testing.T, c *lab.Cluster) *flux.Controller {
	controller, err := flux.New(c.Config)
	labCheck(t, err)
	controller.Poll = 200 * time.Millisecond
	return controller
}

func (r *exportRepo) syncFlux(controller *flux.Controller, name string) {
	r.t.Helper()
	stages := r.stages(name)
	r.retry(func(ctx context.Context) error { return controller.Sync(ctx, r.root, stages) })
}

func (r *exportRepo) syncConfigSync(c *lab.Cluster, name string) {
	r.t.Helper()
	files, err := filepath.Glob(filepath.Join(r.root, name, "*", "*.yaml"))
	labCheck(r.t, err)
	var objects []*unstructured.Unstructured
	for _, file := range files {
		objects = append(objects, upgradeObjects(r.t, string(labRead(r.t, file)))...)
	}
	// cli-utils now and then misses that an object of a new kind is ready. The next pass sees it.
	reconciler := configsync.Reconciler{Name: name, Kubeconfig: c.Kubeconfig, CacheDir: r.t.TempDir(), Timeout: 10 * time.Second}
	r.retry(func(ctx context.Context) error { return reconciler.Sync(ctx, objects) })
}

// retry does what the tools do after a failed pass. None of them can tell when the API server has loaded a CA.
func (r *exportRepo) retry(pass func(context.Context) error) {
	r.t.Helper()
	labEventually(r.t, func(ctx context.Context) error {
		start := time.Now()
		err := pass(ctx)
		r.t.Logf("a pass of %s, %.1f s: %v", r.tool, time.Since(start).Seconds(), err)
		return err
	})
}
