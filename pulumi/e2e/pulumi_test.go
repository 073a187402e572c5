package e2e

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/pulumicli"
)

// tools is apart from the provider, which is installed as the guide says.
func tools() string { return filepath.Join(bin, "tools") }

var linkPulumi = sync.OnceValue(func() error {
	if err := os.Mkdir(tools(), 0o700); err != nil {
		return err
	}
	return pulumicli.Link(context.Background(), tools(), os.Stderr)
})

// A stack is a YAML program with a file back end, run by the real Pulumi.
type stack struct {
	t   *testing.T
	dir string
	env []string
}

func newStack(t *testing.T) *stack {
	t.Helper()
	if !*realPulumi {
		t.Skip("`make test-pulumi` runs this")
	}
	must(t, linkPulumi())
	home := t.TempDir()
	s := &stack{t, t.TempDir(), []string{
		"HOME=" + home, "USER=test", "PATH=" + tools(), "PULUMI_BACKEND_URL=file://" + home, "PULUMI_CONFIG_PASSPHRASE=test",
		"PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
	}}
	s.program("")
	s.run("stack init test")
	s.run("plugin install resource slipway 0.1.0 --file " + filepath.Join(bin, providerName))
	return s
}

func (s *stack) program(text string) {
	write(s.t, filepath.Join(s.dir, "Pulumi.yaml"), "name: platform\nruntime: yaml\n"+text)
}

func (s *stack) try(command string) (string, error) {
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(tools(), "pulumi"), append([]string{"--non-interactive", "--color=never"}, strings.Fields(command)...)...)
	cmd.Dir, cmd.Env = s.dir, s.env
	output, err := cmd.CombinedOutput()
	s.t.Logf("$ pulumi %s\n%.6000s", command, output)
	return string(output), err
}

func (s *stack) run(command string, words ...string) string {
	s.t.Helper()
	output, err := s.try(command)
	must(s.t, err)
	says(s.t, output, words...)
	return output
}

func (s *stack) fails(command string, words ...string) {
	s.t.Helper()
	output, err := s.try(command)
	if says(s.t, output, words...); err == nil {
		s.t.Fatal("it did not fail")
	}
}

// example returns the guide's YAML block that holds mark, with the lab's chart in place of the official one.
func example(t *testing.T, mark, from string) string {
	t.Helper()
	for _, block := range strings.Split(read(t, "../../docs/guides/pulumi.md"), "```yaml\n")[1:] {
		if block, _, _ = strings.Cut(block, "```"); strings.Contains(block, mark) {
			at := strings.Index(block, "resources:")
			indent := block[strings.LastIndex(block[:at], "\n")+1 : at]
			program := strings.ReplaceAll(block[at:], "\n"+indent, "\n")
			head, rest, found := strings.Cut(program, "    properties:\n")
			if !found {
				t.Fatalf("the example with %q has no place for the lab's chart", mark)
			}
			return head + "    properties:\n      from: " + from + "\n" + rest
		}
	}
	t.Fatalf("the guide has no example with %q", mark)
	return ""
}

// autopilot prefers the scenario's admission policy to the lab's authorizer, which other tests cover.
func autopilot(t *testing.T) *lab.Cluster {
	t.Helper()
	policy, err := os.ReadFile("../../../shared/scenarios/managed-kube-system.yaml")
	c := fresh(t, lab.Options{ManagedKubeSystem: err != nil})
	if err == nil {
		must(t, c.Apply(t.Context(), policy))
	}
	return c
}

func TestPulumiInstallsUpdatesRefreshesAndDestroysCertManager(t *testing.T) {
	s := newStack(t)
	c := autopilot(t)
	s.env = append(s.env, "KUBECONFIG="+operator(t, c))
	program := example(t, "runtime: yaml", chart(t))
	s.program(program)
	write(t, filepath.Join(s.dir, "issuers.yaml"), certchart.Issuers)

	if s.run("preview", "slipway:index:CertManager", "create ClusterIssuer/demo"); uid(t, c, deployments, "cert-manager", "cert-manager") != "" {
		t.Fatal("the preview installed it")
	}
	s.run("up --yes --skip-preview", "leader election", "✓ create Deployment cert-manager/cert-manager-webhook", certchart.Version)
	must(t, issued(t.Context(), c, certchart.IssuedSecret))
	s.run("up --yes --expect-no-changes")
	s.run("refresh --yes --expect-no-changes")

	before := deployment(t, c, "cert-manager-webhook")
	s.program(strings.Replace(program, "replicaCount: 2", "replicaCount: 1", 1))
	omits(t, s.run("up --yes --diff", "replicaCount: 2 => 1", "spec.replicas", "1 updated"), "replace")
	if after := deployment(t, c, "cert-manager-webhook"); after.UID != before.UID || *after.Spec.Replicas != 1 {
		t.Error("the webhook was not scaled in place")
	}
	write(t, filepath.Join(s.dir, "issuers.yaml"), strings.Replace(certchart.Issuers, "[demo.example.test]", "[demo.example.test, more.example.test]", 1))
	s.run("preview --diff", "update Certificate default/demo (issuers.yaml:", "more.example.test", "~ files", "1 to update")
	s.run("up --yes --skip-preview", "1 updated")

	must(t, c.Client.AppsV1().Deployments("cert-manager").Delete(t.Context(), "cert-manager", metav1.DeleteOptions{}))
	s.run("refresh --yes --diff", "Deployment cert-manager/cert-manager", "is missing", "1 updated")
	s.run("up --yes --skip-preview", "1 updated")
	usersCertificate(t, c)

	s.run("up --yes --skip-preview --replace urn:pulumi:test::platform::slipway:index:CertManager::cert-manager", "1 replaced")
	if deployment(t, c, "cert-manager-webhook").UID != before.UID {
		t.Error("a forced replacement installed it again")
	}
	s.run("destroy --yes", "certificates.cert-manager.io", "kept")
	removedButForUsersData(t, c, "cert-manager")
}

func TestPulumiTakesOverAFailedRelease(t *testing.T) {
	s := newStack(t)
	c := fresh(t, lab.Options{ManagedKubeSystem: true})
	kubeconfig, from := operator(t, c), chart(t)
	s.env = append(s.env, "KUBECONFIG="+kubeconfig)
	release, helm := failedRelease(t, kubeconfig, from)
	before := deployment(t, c, release+"-cert-manager").UID
	s.program(example(t, release, from))
	write(t, filepath.Join(s.dir, "issuers.yaml"), certchart.Issuers)
	s.run("up --yes", "adopted")
	if output, err := helm("uninstall", release); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	must(t, issued(t.Context(), c, certchart.IssuedSecret))
	if s.run("up --yes --refresh --expect-no-changes"); deployment(t, c, release+"-cert-manager").UID != before {
		t.Error("the controller was installed again")
	}
}

func TestPulumiResumesImportsAndKeepsSecrets(t *testing.T) {
	s := newStack(t)
	c := shared(t)
	kubeconfig := read(t, c.Kubeconfig)
	quoted, err := json.Marshal(kubeconfig)
	must(t, err)
	// The second provider's context is an output of the first bundle, so the first preview does not know it.
	program := `resources:
  lab: {type: "pulumi:providers:slipway", properties: {kubeconfig: ` + string(quoted) + `}}
  web:
    type: slipway:index:Bundle
    properties:
      namespace: real
      files: [web.yaml]
      manifests: ["{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: '$${KEY}'}}"]
      variables: {KEY: {"fn::secret": hunter2-real}}
    options: {provider: "${lab}", customTimeouts: {create: 5s}}
  late:
    type: pulumi:providers:slipway
    properties: {kubeconfig: {"fn::select": ["${web.revision}", [none, none, "` + c.Kubeconfig + `"]]}}
  unknown-cluster:
    type: slipway:index:Bundle
    properties: {namespace: real, manifests: ["{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}"]}
    options: {provider: "${late}"}
  unknown-input:
    type: slipway:index:Bundle
    properties: {namespace: real, manifests: ["{apiVersion: v1, kind: ConfigMap, metadata: {name: c${web.revision}}}"]}
    options: {provider: "${lab}"}
`
	s.program(program)
	write(t, filepath.Join(s.dir, "web.yaml"), workload(lab.UnpullableImage))
	shown := s.run("preview --diff", "6 to create")
	s.fails("up --yes --skip-preview", "Deployment real/web (web.yaml:1)", lab.UnpullableImage)
	s.run("stack export", "initErrors")
	write(t, filepath.Join(s.dir, "web.yaml"), workload("lab.example/web:1"))
	shown += s.run("up --yes --diff", "1 updated", "3 created")
	shown += s.run("up --yes --expect-no-changes") + s.run("stack export", "ciphertext")
	omits(t, shown, "hunter2", "client-key-data", c.Kubeconfig)

	first := uid(t, c, deployments, "real", "web")
	other := newStack(t)
	other.env = append(other.env, "KUBECONFIG="+c.Kubeconfig)
	other.run("import slipway:index:Bundle web web --yes", "1 imported")
	if s.run("destroy --yes"); first == "" || uid(t, c, deployments, "real", "web") != "" {
		t.Error("the bundle was not made and destroyed")
	}
}

func TestPulumiMakesAPackageFromTheSchema(t *testing.T) {
	s := newStack(t)
	provider := filepath.Join(bin, providerName)
	write(t, filepath.Join(s.dir, "schema.json"), s.run("package get-schema "+provider, "slipway:index:CertManager"))
	s.run("schema check schema.json")
	s.run("package add " + provider)
	says(t, read(t, filepath.Join(s.dir, "Pulumi.yaml")), "packages:", "slipway")
}
