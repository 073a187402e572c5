package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func TestTheAgentKeepsTheLastGoodStateAcrossARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	const bundle = "name: app, interval: 200ms, GIT(config app)"
	s.configure(bundle)
	s.commit("config", "app/a.yaml", agentMap("a", "1"), "app/b.yaml", agentMap("b", "1"), "README.md", "text")
	s.start()
	s.await("app", event.SyncReady)
	uid := s.field(mapKind, "b", "metadata uid")

	t.Log("an empty source")
	s.await("app", event.SyncStale, s.commit("config", "app", ""), "source-empty")
	s.await("app", event.SyncStale, s.commit("config", "app/a.yaml", "# nothing"), "source-empty")
	s.drift("a")
	s.await("app", event.SyncReady, s.commit("config", "app/a.yaml", agentMap("a", "1"), "app/b.yaml", agentMap("b", "1")))

	t.Log("an invalid file")
	s.write("agent.yaml", s.settings(bundle+", prnue: false"))
	s.eventually(func() error { return holdsAll(s.events(), "Warning InvalidConfiguration") })
	s.await("app", event.SyncReady, s.commit("config", "app/a.yaml", agentMap("a", "2"), "app/b.yaml", ""))
	s.status("", 1, "configuration is invalid", "agent.yaml:2: the key prnue")
	labCheck(t, holdsAll(s.metrics(), "slipway_agent_config_valid 0"))

	t.Log("a restart with that file, and without the Git server")
	s.git.SetDown(true)
	s.stop()
	s.expect("coordination.k8s.io/v1 Lease", s.state+"/slipway-agent", "spec holderIdentity", "")
	s.status("", 1, "No replica of agent")
	s.delete(mapKind, "a")
	s.start()
	s.awaitValue("a", "2")
	s.await("app", event.SyncStale, "source-unavailable")
	s.status("", 1, "the last good state is kept")
	s.expect(mapKind, "b", "metadata uid", uid)

	t.Log("with both back")
	s.git.SetDown(false)
	s.await("app", event.SyncReady)
	s.expect(mapKind, "b", "metadata uid", uid)
	s.configure(bundle)
	s.awaitValue("b", "")
}

func TestTheAgentSuspendsAndLetsGoOfABundleWithoutARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	var many string
	for i := range 8 {
		many += agentMap(fmt.Sprint("many-", i), "1")
	}
	s.configure("name: a, GIT(config a)", "name: b, GIT(config b)")
	s.commit("config", "a/a.yaml", agentMap("a", "1"), "a/many.yaml", many, "b/b.yaml", agentMap("b", "1"))
	s.start()
	s.await("a", event.SyncReady)
	s.await("b", event.SyncReady)

	s.configure("name: a, suspend: true, GIT(config a)")
	s.await("a", event.SyncSuspended)
	s.await("b", event.SyncRemoved)
	s.patch("kubectl-edit", mapKind, "b", `{"data": {"value": "by hand"}}`)
	s.push("config", "a/a.yaml", agentMap("a", "2"), "a/many.yaml", "")
	s.idle(1)
	s.expect(mapKind, "a", "data value", "1")
	s.expect(mapKind, "b", "data value", "by hand")
	s.status("", 0, "suspended", "slipway delete b")

	s.configure("name: a, GIT(config a)")
	s.await("a", event.SyncFailing, "large-shrink", "allowShrink")
	s.expect(mapKind, "a", "data value", "2")
	s.expect(mapKind, "many-0", "data value", "1")
	s.configure("name: a, allowShrink: true, GIT(config a)")
	s.awaitValue("many-0", "")
}

func TestAnIdleAgentTouchesOnlyItsLeaseAndFetchesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	all := "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}\n---\n"
	for i := range 10 {
		all += agentMap(fmt.Sprint("map-", i), "1")
	}
	s.configure("name: app, interval: 200ms, GIT(config app)")
	s.commit("config", "app/all.yaml", all, "app/one.yaml", agentMap("one", "1"))
	s.start()
	s.await("app", event.SyncReady)
	s.eventually(func() error { return holdsAll(s.events(), "Normal Ready", "Normal Applied") })
	s.idle(1)
	fetches := s.git.Fetches()
	requests := s.requestsDuring(func() {
		_, err := s.cluster.Client.AppsV1().RESTClient().Patch("application/merge-patch+json").Namespace(s.name).Resource("deployments").Name("web").
			SubResource("status").Body([]byte(`{"status": {"collisionCount": 1}}`)).DoRaw(t.Context())
		labCheck(t, err)
		s.idle(2)
	})
	for _, r := range requests {
		// The agent follows CRDs, which other tests make, but asks for nothing.
		if r.Verb != "watch" {
			t.Errorf("an idle agent asks: %s", r)
		}
	}
	if s.git.Fetches() != fetches {
		t.Error("it fetches from a repository that has not changed")
	}

	requests = s.requestsDuring(func() {
		s.drift("one")
		s.await("app", event.SyncReady, s.commit("config", "app/one.yaml", agentMap("one", "2")))
	})
	for _, r := range requests {
		if r.Resource == "configmaps" && r.Namespace != s.state && r.Name != "one" {
			t.Errorf("for a change to one object it asks: %s", r)
		}
	}
	labCheck(t, holdsAll(s.metrics(), `slipway_bundle_drift_corrections_total{bundle="app"} 1`, `slipway_bundle_ready{bundle="app"} 1`, "slipway_agent_leader 1"))
	labCheck(t, holdsAll(s.events(), "DriftCorrected", "data.value"))
	for line := range strings.Lines(s.log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has a line that is not JSON: %s", line)
		}
	}
}

func TestTheAgentBacksOffFromAContestedFieldAndStillCorrectsOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	s.configure("name: app, GIT(config app)")
	s.commit("config", "app/all.yaml", agentMap("contested", "ours")+agentMap("other", "ours"))
	s.start()
	s.await("app", event.SyncReady)
	began := time.Now()
	for range 4 {
		s.patch("rival-operator", mapKind, "contested", `{"data": {"value": "theirs"}}`)
		s.awaitValue("contested", "ours")
	}
	if took := time.Since(began); took < 2*time.Second {
		t.Errorf("the fourth correction came after %s, so without a pause", took)
	}
	s.await("app", event.SyncReady, "rival-operator keeps changing data.value of ConfigMap")
	s.patch("rival-operator", mapKind, "contested", `{"data": {"value": "theirs"}}`)
	s.delete(mapKind, "other")
	s.awaitValue("other", "ours")
}

func TestTheAgentShowsNoCredential(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	const wrong = "wr0ng/t0ken"
	s.commit("config", "a.yaml", agentMap("a", "1"), "bad.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s}, type: kubernetes.io/tls, stringData: {key: "+strconv.Quote(wrong)+"}}")
	signed := func(password string) string {
		return strings.Replace(s.git.URL, "//", "//"+url.UserPassword("me", password).String()+"@", 1)
	}
	s.write("token", wrong)
	s.configure("name: file, GIT(config a.yaml)",
		`name: url, sources: [{git: "`+signed(wrong)+`/config.git"}]`,
		`name: download, sources: [{path: "`+signed(wrong)+`/a.yaml?private_token=t0ken"}]`,
		`name: refused, sources: [{git: "`+signed(gitPassword)+`/config.git", paths: [bad.yaml]}]`)
	s.start()
	s.await("file", event.SyncStale, "refused access")
	s.await("url", event.SyncStale, "refused access")
	s.await("download", event.SyncStale, "401")
	s.await("refused", event.SyncFailing, "tls.crt")
	s.eventually(func() error { return holdsAll(s.events(), "SourceUnavailable", "Failing") })
	if said := s.log() + s.events() + s.metrics() + s.status("", 1) + s.status("url", 1, "refused access") + s.status("-o json", 1); strings.Contains(said, "t0ken") || strings.Contains(said, hookSecret) {
		t.Errorf("a credential shows in:\n%s", said)
	}

	t.Log("a rotated token")
	s.write("token", gitPassword)
	s.await("file", event.SyncReady)
}

// leaseGuard has the add-on's backend stand in the way of the agent's own Lease, status and state.
const leaseGuard = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: NAME-leases}
webhooks:
  - name: leases.NAME.example.test
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: NAME, name: guard, port: 443}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAME-state}}
    rules: [{apiGroups: ["", coordination.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [leases, configmaps, secrets]}]
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: guard}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: NAME-guard},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: guard, namespace: NAME}]}
---
{apiVersion: v1, kind: Service, metadata: {name: guard}, spec: {selector: {app: guard}, ports: [{port: 443, targetPort: 8443}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: guard}, spec: {selector: {matchLabels: {app: guard}},
  template: {metadata: {labels: {app: guard}}, spec: {serviceAccountName: guard, containers: [{name: a, image: guard, ports: [{containerPort: 8443}]}]}}}}
`

func TestTheAgentFixesADeadWebhookThatRefusesItsOwnLease(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	s.configure("name: guard, GIT(config guard.yaml)")
	s.commit("config", "guard.yaml", leaseGuard)
	s.start()
	s.await("guard", event.SyncReady)
	s.stop()
	s.delete("v1 Service", "guard")
	s.delete("apps/v1 Deployment", "guard")
	s.start()
	s.eventually(func() error {
		if s.get("apps/v1 Deployment", "guard") == nil || s.field("coordination.k8s.io/v1 Lease", s.state+"/slipway-agent", "spec holderIdentity") == "" {
			return fmt.Errorf("the backend is not back, or nobody holds the Lease")
		}
		return holdsAll(s.log(), "this replica acts as leader without the Lease")
	})
	s.await("guard", event.SyncReady)
}

func TestTheAgentCorrectsDriftWhileARunIsStuck(t *testing.T) {
	t.Parallel()
	s := newSite(t, shared(t))
	s.configure("name: app, GIT(config all.yaml)")
	s.commit("config", "all.yaml", agentMap("a", "1")+string(s.addon(testaddon.Options{Image: lab.HangingImage}).Manifest()))
	s.start()
	s.await("app", event.SyncProgressing, "Deployment")
	s.drift("a")
	labCheck(t, holdsAll(s.log(), `"result":"superseded"`))
}
