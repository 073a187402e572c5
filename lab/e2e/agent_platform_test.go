package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/internal/widget"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// command runs the built command on the agent's cluster, and checks its exit code and its output.
func (s *site) command(args string, code int, texts ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), slipwayBinary(s.t), append(strings.Fields(args), "--kubeconfig", s.user.Kubeconfig, "--state-namespace", s.state)...)
	output, _ := cmd.CombinedOutput() // the exit code says it
	if err := holdsAll(string(output), texts...); err != nil || cmd.ProcessState.ExitCode() != code {
		s.t.Fatalf("%s exits %d, want %d: %v\n%s", args, cmd.ProcessState.ExitCode(), code, err, output)
	}
	return string(output)
}

func agentDeployment(name, image string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: %[2]q}]}}}}
---
`, name, image)
}

func TestTheAgentBootstrapsBundlesInOrderAndReportsNoFault(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	addon := s.addon(testaddon.Options{RuntimeCRD: true})
	var definitions, rest string
	for _, object := range addon.Objects() {
		if kind := object.GetKind(); kind == "CustomResourceDefinition" || kind == "Namespace" {
			definitions += string(testaddon.YAML(object)) + "\n---\n"
		} else {
			rest += string(testaddon.YAML(object)) + "\n---\n"
		}
	}
	const hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}}\n---\n"
	s.commit("config", "base.yaml", definitions, "operator.yaml", rest, "late.yaml", agentMap("late", "1"),
		"data.yaml", hook+string(testaddon.YAML(addon.Widget("v1", s.name, "first", 1))), "gadget.yaml", string(testaddon.YAML(addon.Gadget(s.name, "first"))))
	s.configure("name: late, dependsOn: [data], GIT(config late.yaml)", "name: data, GIT(config data.yaml)", "name: gadget, GIT(config gadget.yaml)",
		"name: operator, GIT(config operator.yaml)", "name: base, GIT(config base.yaml)")
	requests := s.requestsDuring(func() {
		s.start()
		for _, bundle := range []string{"late", "gadget", "operator", "base"} {
			s.await(bundle, event.SyncReady)
		}
	})
	s.expect(widgetKind, "first", "spec tier", testaddon.DefaultTier)
	var writes []string
	for _, r := range requests {
		if name := r.Resource + "/" + r.Name; r.Writes() && slices.Contains([]string{"configmaps/hook", "widgets/first", "configmaps/late"}, name) {
			writes = append(writes, name)
		}
	}
	if got := strings.Join(writes, " "); got != "configmaps/hook widgets/first configmaps/late" {
		t.Errorf("it wrote %s", got)
	}
	s.expectNoFault()
	s.command("delete base --yes", 1, "bundle data needs bundle base", "--ignore-dependents")
	s.command("delete data --yes", 1, "its dependsOn names data")
}

func TestTheAgentPrunesAnOperatorOnlyAfterAnotherBundlesCustomResource(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	addon := s.addon(testaddon.Options{})
	s.configure("name: data, GIT(config data.yaml)", "name: operator, allowShrink: true, GIT(config operator.yaml)")
	s.commit("config", "operator.yaml", agentMap("operator", "1")+agentMap("unneeded", "1")+string(addon.Manifest()),
		"data.yaml", agentMap("data", "1")+string(testaddon.YAML(addon.Widget("v1", s.name, "first", 1))))
	s.start()
	s.await("data", event.SyncReady)
	s.await("operator", event.SyncReady)

	t.Log("a bundle that fails prunes nothing, so its Widget still needs the controller that removes its finalizer")
	const invalid = "{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: 99999}]}}"
	s.push("config", "operator.yaml", agentMap("operator", "1"), "data.yaml", agentMap("data", "1")+invalid)
	s.await("data", event.SyncFailing)
	s.await("operator", event.SyncProgressing, "these bundles still need them: data")
	s.awaitValue("unneeded", "")
	if s.get("apps/v1 Deployment", addon.Namespace+"/"+addon.Name) == nil || s.get(validatingKind, "/NAME") == nil {
		t.Fatal("the controller or its webhook was pruned first")
	}

	hash := s.push("config", "data.yaml", agentMap("data", "1"))
	s.await("data", event.SyncReady, hash)
	s.await("operator", event.SyncReady, hash)
	if s.get("apiextensions.k8s.io/v1 CustomResourceDefinition", "/"+addon.CRD()) != nil {
		t.Error("the CRD is left")
	}
}

func TestTheAgentsDoctorFindsNoFaultInABootstrap(t *testing.T) {
	t.Parallel()
	onlyInSweep(t)
	s := newSite(t, fresh(t, lab.Options{}))
	release, issuers, _, _ := certManagerFiles(t)
	addon := s.addon(testaddon.Options{CertManager: true})
	_, err := s.git.Commit("config", map[string]string{"cert-manager.yaml": release, "issuers.yaml": issuers})
	labCheck(t, err)
	s.commit("config", "addon.yaml", string(addon.Manifest()), "data.yaml", string(testaddon.YAML(addon.Widget("v1", s.name, "first", 1))))
	s.configure("name: data, GIT(config data.yaml)", "name: addon, GIT(config addon.yaml)", "name: issuers, GIT(config issuers.yaml)", "name: cert-manager, GIT(config cert-manager.yaml)")
	s.start("--doctor-interval", "1s")
	for _, bundle := range []string{"cert-manager", "issuers", "addon", "data"} {
		s.await(bundle, event.SyncReady)
	}
	s.eventually(func() error { return holdsAll(s.metrics(), "slipway_doctor_faults 0") })
	s.expectNoFault()
}

func (s *site) expectNoFault() {
	s.t.Helper()
	said := s.log() + s.events() + s.metrics()
	for _, fault := range []string{`"level":"WARN"`, `"level":"ERROR"`, "Warning ", `result="failed"`} {
		if strings.Contains(said, fault) {
			s.t.Errorf("it reported %s:\n%s", fault, s.events())
		}
	}
}

func TestARollbackUnderTheAgentHoldsUntilTheNextCommit(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	s.configure("name: app, GIT(config app.yaml)", "name: user, dependsOn: [app], GIT(config user.yaml)")
	s.commit("config", "app.yaml", agentMap("app", "1"), "user.yaml", agentMap("user", "1")+agentMap("same", "1"))
	s.start()
	s.await("user", event.SyncReady)

	t.Log("a run that is stuck holds up only what is new in the bundle that depends on it")
	s.push("config", "app.yaml", agentMap("app", "2")+agentDeployment("stuck", lab.UnpullableImage), "user.yaml", agentMap("user", "2")+agentMap("same", "1"))
	s.awaitValue("app", "2")
	s.await("user", event.SyncProgressing, "bundle app, which dependsOn names")
	s.drift("same")

	s.command("rollback app", 0, "until the next commit")
	s.await("app", event.SyncRolledBack)
	s.status("app", 0, "rolled-back", "stays rolled back until the next commit")
	s.stop()
	s.delete(mapKind, "app")
	s.start()
	s.awaitValue("app", "1")
	s.drift("app")
	s.expect(mapKind, "user", "data value", "1")

	s.await("app", event.SyncReady, s.push("config", "app.yaml", agentMap("app", "3")))
	s.expect(mapKind, "app", "data value", "3")
	s.awaitValue("user", "2")
}

func TestTheAgentLeavesASuspendedBundleAloneUntilItIsResumed(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	s.configure("name: app, GIT(config app.yaml)", "name: other, GIT(config other.yaml)", "name: off, suspend: true, GIT(config off.yaml)")
	s.commit("config", "app.yaml", agentMap("app", "1"), "other.yaml", agentMap("other", "1"))
	s.start()
	s.await("app", event.SyncReady)
	s.await("off", event.SyncSuspended)
	s.command("suspend absent", 1, "not found")
	s.command("resume off", 1, "suspend: true")
	s.command("suspend app", 0, "suspended", "slipway resume app")
	s.patch("kubectl-edit", mapKind, "app", `{"data": {"value": "by hand"}}`)
	s.stop()
	hash := s.commit("config", "app.yaml", agentMap("app", "2"), "other.yaml", agentMap("other", "2"))
	s.start()
	s.await("other", event.SyncReady, hash)
	s.expect(mapKind, "app", "data value", "by hand")
	s.command("resume app", 0)
	s.awaitValue("app", "2")
}

func TestTheAgentFollowsItsFileInGit(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	const file = `
environments: [{name: test, variables: {LEVEL: "1"}}, {name: production, variables: {LEVEL: "%d"}}]
bundles:
  - {name: chart, namespace: NAME, sources: [{chart: ../chart, valueFiles: [values.yaml]}]}
`
	const plain = "  - {name: plain, namespace: NAME, sources: [{path: plain.yaml}]}\n"
	s.commit("config", "clusters/slipway.yaml", fmt.Sprintf(file, 2), "clusters/values.yaml", "value: level-${LEVEL}",
		"chart/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}", "chart/templates/a.yaml", agentMap("chart", "{{ .Values.value }}"))
	flags := []string{"--git", s.git.URL + "/config.git", "--git-token-file", filepath.Join(s.dir, "token"), "--config", "clusters/slipway.yaml", "--env", "production"}
	s.command("agent --check "+strings.Join(flags, " "), 0, "valid")
	s.start(flags...)
	s.awaitValue("chart", "level-2")

	t.Log("one commit changes the file and what it names")
	hash := s.push("config", "clusters/slipway.yaml", fmt.Sprintf(file, 3)+plain, "clusters/plain.yaml", agentMap("plain", "1"))
	s.await("plain", event.SyncReady, hash)
	s.await("chart", event.SyncReady, hash)
	s.expect(mapKind, "chart", "data value", "level-3")

	t.Log("nothing of a commit with an invalid file is applied")
	s.push("config", "clusters/slipway.yaml", fmt.Sprintf(file, 4)+strings.Replace(plain, "plain.yaml", filepath.Join(s.dir, "token"), 1), "clusters/plain.yaml", agentMap("plain", "2"))
	s.eventually(func() error {
		return holdsAll(s.events(), "InvalidConfiguration", "clusters/slipway.yaml:5", "outside the repository")
	})
	s.command("agent --check "+strings.Join(flags, " "), 2, "clusters/slipway.yaml:5")
	s.drift("plain")
	s.expect(mapKind, "plain", "data value", "1")

	t.Log("a restart without the Git server")
	s.git.SetDown(true)
	s.stop()
	s.delete(mapKind, "chart")
	s.start(flags...)
	s.awaitValue("chart", "level-3")
	s.await("plain", event.SyncStale)

	t.Log("a kustomization cannot leave the checkout either")
	s.git.SetDown(false)
	s.write("outside.yaml", agentMap("outside", "1"))
	hash = s.push("config", "clusters/slipway.yaml", fmt.Sprintf(file, 5)+plain+"  - {name: built, namespace: NAME, sources: [{kustomize: built}]}",
		"clusters/built/kustomization.yaml", "resources: ["+filepath.Join(s.dir, "outside.yaml")+"]")
	s.await("built", event.SyncFailing, hash)
	s.awaitValue("chart", "level-5")
	s.awaitValue("plain", "2")
	s.awaitValue("outside", "")
}

func TestTheAgentUpgradesACRDAndItsWebhookFromTwoBundlesUnnoticed(t *testing.T) {
	t.Parallel()
	s, u := newSite(t, shared(t)), newUpgradeScene(t, shared(t), testaddon.Options{NoFinalizer: true})
	release := func(addon testaddon.Options) (hash string) {
		objects := addon.Objects()
		definition := upgradeFind(objects, "CustomResourceDefinition", "")
		rest := slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return o == definition })
		return s.commit("config", "crds.yaml", string(testaddon.YAML(definition)), "operator.yaml", string(testaddon.YAML(rest...)))
	}
	upgrade := func(addon testaddon.Options) {
		hash := release(addon)
		s.hook()
		s.await("crds", event.SyncReady, hash)
		s.await("operator", event.SyncReady, hash)
	}
	s.configure("name: crds, GIT(config crds.yaml)", "name: operator, GIT(config operator.yaml)")
	release(u.addon)
	s.start()
	s.await("operator", event.SyncReady)
	kept := u.addon.Widget("v1", u.users, "kept", 7)
	kept.Object["spec"].(map[string]any)["tier"] = "gold"
	labCheck(t, u.cluster.Apply(t.Context(), testaddon.YAML(kept)))

	u.unnoticed("v1", func() {
		t.Log("a release that loses data stops, and its webhooks do not move to the version that is not served")
		flawed := u.addon.At(2)
		flawed.Flaw = widget.OverwritesTier
		hash := release(flawed)
		s.hook()
		s.await("crds", event.SyncFailing, hash, "conversion-loss")
		s.await("operator", event.SyncFailing, hash, "conversion-loss")
		upgrade(u.addon.At(2))
	})
	if *sweep {
		u.unnoticed("v2", func() { upgrade(u.addon.At(3)) })
		u.storesOnly(u.addon.CRD(), "v2")
	}
	if spec := fmt.Sprint(u.get(u.addon.Widgets("v2"), u.users, "kept").Object["spec"]); spec != "map[capacity:7 tier:gold]" {
		t.Errorf("the Widget has the spec %s", spec)
	}
}
