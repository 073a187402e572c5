package real

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/gitserver"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

const (
	sourceController    module = "source-controller"
	kustomizeController module = "kustomize-controller"

	kustomizations = "kustomizations.v1.kustomize.toolkit.fluxcd.io"
)

func fluxPrograms(t testing.TB) []lab.Program {
	return []lab.Program{sourceController.plays(t, "source-controller"), kustomizeController.plays(t, "kustomize-controller")}
}

// fluxKustomization joins both controllers in one namespace. Their own config/default would download one of them.
const fluxKustomization = `
namespace: flux-system
resources:
  - source-controller/crd
  - source-controller/rbac
  - source-controller/manager
  - kustomize-controller/crd
  - kustomize-controller/rbac
  - kustomize-controller/manager
`

// fluxBundle is both controllers, with one argument in place of their log level.
func fluxBundle(t testing.TB, arg string) slipway.Bundle {
	dir := t.TempDir()
	for _, m := range []module{sourceController, kustomizeController} {
		check(t, os.CopyFS(filepath.Join(dir, string(m)), os.DirFS(m.path(t, "config"))))
	}
	check(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(fluxKustomization), 0o600))
	return slipway.Bundle{Name: "flux", Namespace: "flux-system", Sources: []source.Source{edited(kustomize.Dir(dir), "--log-level=info", arg)}}
}

// fluxSync is what `flux bootstrap` makes: a repository, and a Kustomization for its folder cluster.
const fluxSync = `
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: flux-system, namespace: flux-system},
  spec: {url: "URL/fleet.git", ref: {branch: main}, interval: 2s}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: flux-system, namespace: flux-system},
  spec: {sourceRef: {kind: GitRepository, name: flux-system}, path: ./cluster, prune: true, interval: 10m, retryInterval: 2s}}
`

// A repository is on a Git server that the pods of a cluster can reach.
type repository struct {
	*scene
	server *gitserver.Server
	// url is the server's address for pods, and dir the folder that exports are written into.
	url, dir string
}

func newRepository(s *scene) *repository {
	server, err := gitserver.Start(s.TempDir(), "")
	check(s, err)
	s.Cleanup(server.Close)
	local, err := url.Parse(server.URL)
	check(s, err)
	port, err := strconv.Atoi(local.Port())
	check(s, err)
	ip, remove := s.cluster.Expose(port)
	s.Cleanup(remove)
	return &repository{scene: s, server: server, url: "http://" + ip + ":443", dir: s.TempDir()}
}

func (r *repository) commit(files map[string]string) string {
	r.Helper()
	hash, err := r.server.Commit("fleet", files)
	check(r, err)
	return hash
}

// export runs the real command for a bundle in the folder cluster, commits that, and returns the commit's hash.
func (r *repository) export(name string, sources ...source.Source) string {
	r.Helper()
	args := []string{"export", name, "--for", "flux", "--output-dir", "cluster/" + name}
	for _, s := range sources {
		files, err := s.Read(r.Context(), source.Target{})
		check(r, err)
		for _, file := range files {
			path := filepath.Join(r.TempDir(), filepath.Base(file.Name))
			check(r, os.WriteFile(path, file.Data, 0o600))
			args = append(args, "-f", path)
		}
	}
	command := filepath.Join(r.dir, "slipway")
	output(r, exec.CommandContext(r.Context(), "go", "build", "-C", "../..", "-o", command, "./cmd/slipway"))
	cmd := exec.CommandContext(r.Context(), command, args...)
	cmd.Dir, cmd.Env = r.dir, []string{"HOME=" + r.dir}
	r.Log(output(r, cmd))
	files, folder := map[string]string{}, os.DirFS(r.dir)
	check(r, fs.WalkDir(folder, "cluster", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		files[path] = string(content)
		return err
	}))
	return r.commit(files)
}

// awaitApplied returns once Kustomizations are ready at a commit.
func (r *repository) awaitApplied(hash string, names ...string) {
	r.Helper()
	for _, name := range names {
		r.awaitCondition(kustomizations, "flux-system/"+name, "Ready", "True: Applied revision: main@sha1:"+hash)
	}
}

// reconcile does what `flux reconcile kustomization` does, which spares the wait for the interval.
func (r *repository) reconcile(name string) {
	r.Helper()
	now := time.Now().Format(time.RFC3339Nano)
	r.merge(kustomizations, "flux-system/"+name, `{"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":"`+now+`"}}}`)
	r.eventually(func(context.Context) error {
		live := r.object(kustomizations, "flux-system/"+name)
		if handled, _, _ := unstructured.NestedString(live.Object, "status", "lastHandledReconcileAt"); handled != now {
			return fmt.Errorf("the Kustomization %s was not reconciled: %v", name, live.Object["status"])
		}
		return nil
	})
}
