package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func TestTheAgentAppliesWhatItCanAndPrunesNothingWhileAFileIsUnreadable(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	labCheck(t, s.cluster.Apply(t.Context(), s.text(`{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: NAME, labels: {slipway.dev/bundle: other}}, data: {value: theirs}}`)))
	s.configure("name: app, GIT(config app)")
	first := s.commit("config", "app/a.yaml", agentMap("a", "1")+agentMap("dropped", "1"), "app/b.yaml", agentMap("b", "1"), "app/z.yaml", agentMap("twice", "1"))
	s.start()
	s.await("app", event.SyncReady, first)

	second := s.push("config",
		"app/a.yaml", agentMap("a", "2"),
		"app/b.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b\n",
		"app/copy.yaml", agentMap("twice", "a slip"),
		"app/c.yaml", agentMap("c", "2")+agentMap("theirs", "2")+
			"{apiVersion: v1, kind: Service, metadata: {name: refused}, spec: {ports: [{port: 70000}]}}\n---\n"+
			"{apiVersion: nowhere.example.test/v1, kind: Unheard, metadata: {name: unknown}}\n---\n"+
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: annotated, annotations: {slipway.dev/wait: perhaps}}}\n")
	s.await("app", event.SyncFailing, second, "bad-input", "owned-by-other", `"invalid"`, "kind-not-served", "perhaps")
	s.status("", 1, "failing", second[:12], "last ready at "+first[:12], "app/b.yaml:", "app/c.yaml:6", "app/c.yaml:11", "app/c.yaml:13", "app/c.yaml:15", "takeOwnership")
	for name, value := range map[string]string{"a": "2", "c": "2", "b": "1", "dropped": "1", "twice": "1", "theirs": "theirs"} {
		s.expect(mapKind, name, "data value", value)
	}
	s.drift("b")

	third := s.push("config", "app/b.yaml", agentMap("b", "3"), "app/c.yaml", agentMap("c", "3"), "app/copy.yaml", "")
	s.await("app", event.SyncReady, third)
	s.awaitValue("dropped", "")
	s.expect(mapKind, "theirs", "data value", "theirs")
	s.status("app", 0, third, "app is healthy")
}

func TestTheAgentHandsAnObjectOverWhicheverBundleSyncsFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	var many string
	for i := range 8 {
		many += agentMap(fmt.Sprint("moving-", i), "1")
	}
	s.commit("one", "a/stays.yaml", agentMap("a", "1"), "a/moving.yaml", many, "b/stays.yaml", agentMap("b", "1"))
	s.commit("two", "c/stays.yaml", agentMap("c", "1"))
	bundles := []string{"name: a, interval: 1h, GIT(one a)", "name: b, interval: 1h, GIT(one b)", "name: c, interval: 1h, GIT(two c)"}
	s.configure(bundles...)
	s.start()
	s.await("a", event.SyncReady)
	uid := s.field(mapKind, "moving-7", "metadata uid")
	ownedBy := func(bundle string) {
		t.Helper()
		s.eventually(func() error {
			return holdsAll("="+s.field(mapKind, "moving-7", "metadata labels slipway.dev/bundle")+"=", "="+bundle+"=")
		})
		s.await(bundle, event.SyncReady)
		s.expect(mapKind, "moving-7", "metadata uid", uid)
	}

	t.Log("in one commit")
	fetches := s.git.Fetches()
	s.await("a", event.SyncReady, s.push("one", "a/moving.yaml", "", "b/moving.yaml", many))
	ownedBy("b")
	if got := s.git.Fetches() - fetches; got != 1 {
		t.Errorf("one commit for two bundles took %d fetches", got)
	}

	t.Log("to another repository, the new owner first")
	s.push("two", "c/moving.yaml", many)
	s.await("c", event.SyncFailing, "belongs to")
	s.await("b", event.SyncReady, s.push("one", "b/moving.yaml", ""))
	ownedBy("c")

	t.Log("the old owner first, to a repository that has not been polled")
	bundles[2] = "name: c, interval: 200ms, GIT(two c)"
	s.configure(bundles...)
	s.eventually(func() error { return holdsAll(fmt.Sprint(strings.Count(s.log(), "configuration loaded")), "2") })
	s.idle(1)
	s.commit("one", "a/moving.yaml", many)
	s.await("c", event.SyncReady, s.commit("two", "c/moving.yaml", ""))
	ownedBy("a")

	t.Log("into a file that cannot be read")
	hash := s.push("one", "a/moving.yaml", "", "b/moving.yaml", strings.ReplaceAll(many, `"1"}`, `"1"`))
	s.await("b", event.SyncFailing, hash)
	s.await("a", event.SyncReady, hash)
	s.push("one", "b/moving.yaml", many)
	ownedBy("b")

	t.Log("by a new name for the bundle")
	bundles[1] = "name: renamed, GIT(one b)"
	s.configure(bundles...)
	ownedBy("renamed")
	s.await("b", event.SyncRemoved)
}

func TestABundleOfTheAgentWaitsForAnothersWebhookAndGoesOnWhenItAnswers(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	addon := s.addon(testaddon.Options{Image: lab.UnpullableImage})
	s.configure("name: data, GIT(config data)", "name: addon, GIT(config addon)")
	s.commit("config", "addon/all.yaml", string(addon.Manifest()), "data/all.yaml", agentMap("plain", "1")+string(testaddon.YAML(addon.Widget("v1", s.name, "first", 1))))
	s.start()
	s.await("addon", event.SyncFailing, "image-pull")
	s.await("data", event.SyncProgressing, "from bundle addon")
	s.awaitValue("plain", "1")
	if s.get(widgetKind, "first") != nil {
		t.Error("the Widget was written before its webhook could see it")
	}

	addon.Image = ""
	hash := s.push("config", "addon/all.yaml", string(addon.Complete().Manifest()))
	s.await("addon", event.SyncReady, hash)
	s.await("data", event.SyncReady, hash)
	s.expect(widgetKind, "first", "spec tier", testaddon.DefaultTier)
}

const agentTenant = `
{apiVersion: v1, kind: Namespace, metadata: {name: NAME-other}}
---
{apiVersion: v1, kind: Secret, metadata: {name: private, namespace: NAME-other}, stringData: {key: hidden}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant, namespace: NAME},
  roleRef: {kind: Role, name: tenant}, subjects: [{kind: ServiceAccount, name: tenant}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant, namespace: NAME},
  rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, update, VERBS]}]}
`

func TestABundleOfTheAgentCannotExceedItsServiceAccount(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	grant := func(verbs string) {
		labCheck(t, s.cluster.Apply(t.Context(), s.text(strings.ReplaceAll(agentTenant, "VERBS", verbs))))
	}
	grant("get")
	s.configure("name: tenant, serviceAccount: tenant, GIT(config app)", "name: curious, serviceAccount: NAME/tenant, GIT(config chart)")
	s.commit("config", "app/own.yaml", agentMap("own", "1")+agentMap("old", "1"), "app/beyond.yaml", `
{apiVersion: v1, kind: ConfigMap, metadata: {name: abroad, namespace: NAME-other}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NAME},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: tenant, namespace: NAME}]}`,
		"chart/Chart.yaml", "{apiVersion: v2, name: curious, version: 1.0.0}",
		"chart/templates/copy.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: copy}\ndata: {{ (lookup \"v1\" \"Secret\" \"NAME-other\" \"private\").data | toJson }}\n")
	s.start()
	s.await("tenant", event.SyncFailing, "forbidden", "abroad", "ClusterRoleBinding")
	s.await("curious", event.SyncFailing, "forbidden")
	s.awaitValue("own", "1")
	if s.get(mapKind, "NAME-other/abroad") != nil || s.get("rbac.authorization.k8s.io/v1 ClusterRoleBinding", "/NAME") != nil || s.get(mapKind, "copy") != nil {
		t.Error("a bundle did what its account may not")
	}
	s.drift("own")

	s.await("tenant", event.SyncFailing, s.push("config", "app/beyond.yaml", "", "app/own.yaml", agentMap("own", "2")), "delete configmaps")
	s.expect(mapKind, "own", "data value", "2")
	s.expect(mapKind, "old", "data value", "1")

	t.Log("with the right granted, and no new commit")
	grant("delete")
	s.awaitValue("old", "")
	s.await("tenant", event.SyncReady)

	t.Log("what it declares is spared from another bundle's pruning only if it may take it")
	const revoked = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: revoked}}"
	s.commit("config", "admin/all.yaml", agentMap("stays", "1")+agentMap("given", "1")+revoked)
	s.configure("name: tenant, serviceAccount: tenant, GIT(config app)", "name: admin, GIT(config admin)")
	s.await("admin", event.SyncReady)
	uid := s.field(mapKind, "given", "metadata uid")
	s.await("admin", event.SyncReady, s.push("config", "admin/all.yaml", agentMap("stays", "1"), "app/more.yaml", agentMap("given", "2")+revoked))
	s.awaitValue("given", "2")
	s.expect(mapKind, "given", "metadata uid", uid)
	if s.get("v1 ServiceAccount", "revoked") != nil {
		t.Error("a tenant kept an object from being pruned that it may not write")
	}
}

func TestTheAgentHoldsBackARefusedCRDWithItsBackendAndAppliesTheRest(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	addon := s.addon(testaddon.Options{})
	s.configure("name: addon, GIT(config all.yaml)")
	s.commit("config", "all.yaml", agentMap("map", "1")+string(addon.Manifest()))
	s.start()
	s.await("addon", event.SyncReady)
	backend := addon.Namespace + "/NAME"
	generation := s.field(deploymentKind, backend, "metadata generation")
	s.await("addon", event.SyncFailing, s.push("config", "all.yaml", agentMap("map", "2")+string(addon.At(3).Manifest())), "no-common-version")
	s.awaitValue("map", "2")
	s.eventually(func() error { return holdsAll(s.log(), `"result":"failed"`) })
	s.expect(deploymentKind, backend, "metadata generation", generation)
	labEventually(t, labProbe(s.cluster, addon, 1))
	s.await("addon", event.SyncReady, s.push("config", "all.yaml", agentMap("map", "2")+string(addon.At(2).Manifest())))
}

func TestTheAgentRendersDecryptsAndSubstitutes(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"sops", "age-keygen"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs " + program)
		}
	}
	s := newSite(t, shared(t))
	said, err := exec.Command("age-keygen", "-o", filepath.Join(s.dir, "age-key")).CombinedOutput()
	labCheck(t, err)
	s.write("plain.yaml", "apiVersion: v1\nkind: Secret\nmetadata:\n  name: sealed\nstringData:\n  key: classified\n")
	sealed, err := exec.Command("sops", "--encrypt", "--age", regexp.MustCompile(`age1\w+`).FindString(string(said)), filepath.Join(s.dir, "plain.yaml")).Output()
	labCheck(t, err)
	s.write("region", "north\n")
	s.write("local.yaml", agentMap("local", "${REGION}"))
	s.commit("fleet", "sealed.yaml", string(sealed), "prod.yaml", "from: file",
		"overlay/kustomization.yaml", "{namePrefix: made-, resources: [map.yaml]}", "overlay/map.yaml", agentMap("map", "${CLUSTER} ${HOME:=unseen}"),
		"chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rendered}\ndata: {value: '{{ .Values.inline }} {{ .Values.from }}'}\n")
	s.write("agent.yaml", fmt.Sprintf(`
variables: {CLUSTER: prod, REGION: {file: region}}
bundles:
  - name: mixed
    namespace: %s
    interval: 200ms
    sops: true
    substitute: true
    sources:
      - {git: %s/fleet.git, paths: [sealed.yaml, overlay, chart], values: {inline: here}, valueFiles: [prod.yaml], auth: {password: {file: token}}}
      - {path: local.yaml}
`, s.name, s.git.URL))
	s.start()
	s.await("mixed", event.SyncReady)
	s.expect("v1 Secret", "sealed", "data key", "Y2xhc3NpZmllZA==")
	s.expect(mapKind, "made-map", "data value", "prod unseen")
	s.expect(mapKind, "rendered", "data value", "here file")
	s.expect(mapKind, "local", "data value", "north")
	s.write("region", "south")
	s.awaitValue("local", "south")
}

const twiceListed = `
gitops:
  manifest_projects:
    - {id: team/config, paths: [{glob: '/manifests/**/*.yaml'}], resource_inclusions: [{api_groups: [apiextensions.k8s.io/v1], kinds: ['*']}]}
    - {id: team/config, paths: [{glob: '/manifests/**/*.yaml'}, {glob: '/*.yml'}], resource_exclusions: [{api_groups: [apiextensions.k8s.io/v1], kinds: ['*']}]}
`

func TestTheAgentReadsAGitLabFileAsItIs(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]func(*testing.T) string{
		"ours":     func(*testing.T) string { return twiceListed },
		"scenario": func(t *testing.T) string { return string(labRead(t, scenario(t, "gitlab-agent.yaml"))) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, shared(t))
			addon := s.addon(testaddon.Options{})
			s.write("agent.yaml", file(t))
			hash := s.commit("team/config", "manifests/add-on/all.yaml", string(addon.Manifest(addon.Widget("v1", s.name, "first", 1))),
				"manifests/.hidden/bad.yaml", "{", "elsewhere/bad.yaml", "{")
			s.start("--git-base", s.git.URL, "--git-token-file", filepath.Join(s.dir, "token"))
			s.await("team-config", event.SyncReady, hash)
			s.await("team-config-2", event.SyncReady, hash)
			s.expect("apiextensions.k8s.io/v1 CustomResourceDefinition", "/"+addon.CRD(), "metadata labels slipway.dev/bundle", "team-config")
			s.expect(widgetKind, "first", "spec tier", testaddon.DefaultTier)
			s.status("", 0, `"apiextensions.k8s.io/v1" has a version in it`)
			labCheck(t, holdsAll(s.log(), "version-in-group"))
			s.stop()
			if left, _ := os.ReadDir(s.group.Dir); len(left) > 0 {
				t.Errorf("the agent leaves %s behind", left[0].Name())
			}
		})
	}
}
