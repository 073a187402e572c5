package real

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/certmanager"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/internal/build"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

// A project is the folder of an operator that kubebuilder has scaffolded. None of its code is edited.
type project struct {
	*testing.T
	dir, kubebuilder string
}

// newProject scaffolds the kind Widget in v1, with a controller and admission webhooks.
func newProject(t *testing.T) project {
	p := project{T: t, dir: t.TempDir(), kubebuilder: module("kubebuilder").binary(t)}
	p.run(p.kubebuilder, "init --domain example.test --repo example.test/operator --project-name my-operator --fetch-deps=false")
	// trust-manager has the scaffold's controller-runtime. Starting from its versions of all modules spares compiling them again.
	goMod, err := os.ReadFile("trust-manager/go.mod")
	check(t, err)
	goMod = regexp.MustCompile(`(?m)^module .*`).ReplaceAll(toolLine.ReplaceAll(goMod, nil), []byte("module example.test/operator"))
	check(t, os.WriteFile(filepath.Join(p.dir, "go.mod"), goMod, 0o600))
	p.run(p.kubebuilder, "create api --group lab --version v1 --kind Widget --resource --controller --make=false")
	p.run(p.kubebuilder, "create webhook --group lab --version v1 --kind Widget --defaulting --programmatic-validation --make=false")
	return p
}

// addVersion scaffolds v2, and the conversion between it and v1, which stays the stored version.
func (p project) addVersion() {
	p.run(p.kubebuilder, "create api --group lab --version v2 --kind Widget --resource --controller=false --make=false")
	p.run(p.kubebuilder, "create webhook --group lab --version v1 --kind Widget --conversion --spoke v2 --make=false")
}

func (p project) run(program, args string) {
	p.Helper()
	cmd := exec.CommandContext(p.Context(), program, strings.Fields(args)...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), build.StaticEnv()...)
	output(p, cmd)
}

// release compiles the project as it is now, as the image my-operator with a tag, and takes a copy of its manifests.
// The project's own Makefile builds controller-gen from its Go module.
func (p project) release(tag string) (lab.Program, slipway.Bundle) {
	image, dir := "my-operator:"+tag, p.TempDir()
	p.run("make", "generate manifests")
	output(p, goCommand(p, p.dir, "build", "-ldflags=-s -w", "-o", filepath.Join(dir, "operator"), "./cmd"))
	check(p, os.CopyFS(dir, os.DirFS(filepath.Join(p.dir, "config"))))
	manifests := edited(kustomize.Dir(filepath.Join(dir, "default")), "controller:latest", image)
	return lab.Program{Image: image, Binary: filepath.Join(dir, "operator")}, slipway.Bundle{Name: "my-operator", Sources: []source.Source{manifests}}
}

const usersWidget = `{apiVersion: lab.example.test/v1, kind: Widget, metadata: {name: users}, spec: {foo: bar}}`

func TestKubebuilder(t *testing.T) {
	p := newProject(t)
	first, from := p.release("1")
	p.addVersion()
	second, to := p.release("2")

	life{
		programs: []lab.Program{first, second},
		prepare:  (*scene).ensureCertManager,
		from:     from, to: to,
		usersObjects: usersWidget,
		installed:    (*scene).wantWidgetsFoo,
		upgraded: func(s *scene) {
			s.wantCount("widgets.v2.lab.example.test", 1)
			s.wantScaffoldsLossNamed()
		},
		deleted: (*scene).wantWidgetsFoo,
	}.run(t)

	t.Run("as its guide says", func(t *testing.T) {
		s := newScene(t, second)
		makefile, err := os.ReadFile(filepath.Join(p.dir, "Makefile"))
		check(t, err)
		// Of two recipes for a target, make takes the later.
		check(t, os.WriteFile(filepath.Join(p.dir, "Makefile"), fmt.Appendf(makefile, "\n%s", guideBlock(t, "kubebuilder", "make")), 0o600))
		s.shell(p.dir, "sed -i 's/^spec:$/spec: {}/' config/samples/lab_v1_widget.yaml")
		s.shell(p.dir, "make deploy IMG="+second.Image)
		s.wantCount("widgets.v2.lab.example.test", 1)
		s.wantQuietDoctor()
		s.shell(p.dir, "make undeploy")
		for _, name := range s.extensions() {
			if !strings.Contains(name, "cert-manager") {
				t.Errorf("%s is still there", name)
			}
		}
	})
}

// ensureCertManager is what the guide puts into a project's end-to-end tests.
func (s *scene) ensureCertManager() {
	s.Helper()
	manifest := certManager(s)
	_, err := certmanager.Ensure(s.Context(), s.user.Config, certmanager.Options{Version: certchart.Version, Source: func(string) source.Source { return manifest }})
	check(s, err)
}

func (s *scene) wantWidgetsFoo() {
	s.Helper()
	for _, widget := range s.wantCount("widgets.v1.lab.example.test", 1) {
		if foo, _, _ := unstructured.NestedString(widget.Object, "spec", "foo"); foo != "bar" {
			s.Errorf("the Widget has the spec %v", widget.Object["spec"])
		}
	}
}

// wantScaffoldsLossNamed holds that storage does not move through the scaffold's conversion, which copies only metadata.
func (s *scene) wantScaffoldsLossNamed() {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), runLimit)
	defer cancel()
	result, err := s.client.Migrate(ctx, []string{"widgets.lab.example.test"}, slipway.MigrateOptions{To: "v2"})
	if trouble := troubleIn(result); err == nil || !strings.Contains(trouble, "spec.foo is dropped in default/users") {
		s.Errorf("the migration ended with %v\n%s", err, trouble)
	}
	s.wantStorageVersion("widgets.lab.example.test", "v1")
	s.wantWidgetsFoo()
}
