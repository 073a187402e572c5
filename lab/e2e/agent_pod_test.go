package e2e

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

const (
	deploymentKind = "apps/v1 Deployment"
	leaseKind      = "coordination.k8s.io/v1 Lease"
)

// deployAgent installs deploy/agent on a cluster of its own, as docs/agent.md does.
func deployAgent(t testing.TB, options lab.Options, bundles ...string) *site {
	t.Helper()
	options.Slipway = slipwayBinary(t)
	s := newSite(t, fresh(t, options))
	s.state = slipway.DefaultStateNamespace
	labCheck(t, s.cluster.Apply(t.Context(), fmt.Appendf(nil, `
{apiVersion: v1, kind: Namespace, metadata: {name: slipway-system}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: slipway-agent-config, namespace: slipway-system}, data: {agent.yaml: %q}}
---
{apiVersion: v1, kind: Secret, metadata: {name: slipway-agent-credentials, namespace: slipway-system}, stringData: {token: %q, webhook-secret: %q}}`,
		s.settings(bundles...), gitPassword, hookSecret)))
	s.apply(bundleAt("slipway-agent", filepath.Join(checkoutDir(), "deploy", "agent")), slipway.ApplyOptions{})
	t.Cleanup(func() {
		for _, pod := range s.agentPods() {
			if log, _ := s.cluster.Client.CoreV1().Pods(s.state).GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(s.life()); t.Failed() {
				t.Logf("the log of %s:\n%s", pod.Name, log)
			}
		}
	})
	s.url = s.replica(true).URL
	return s
}

func (s *site) life() context.Context { return context.WithoutCancel(s.t.Context()) }

func (s *site) agentPods() []corev1.Pod {
	pods, err := s.cluster.Client.CoreV1().Pods(s.state).List(s.life(), metav1.ListOptions{})
	labCheck(s.t, err)
	return pods.Items
}

type agentPod struct {
	lab.AgentReplica
	name string
}

// replica waits for the leader, or for one that stands by.
func (s *site) replica(leading bool) (found agentPod) {
	s.t.Helper()
	s.eventually(func() error {
		for _, pod := range s.agentPods() {
			if replica, ok := s.cluster.Agent(pod.Name); ok && pod.DeletionTimestamp == nil {
				if code, text := s.call(http.MethodGet, replica.URL+"/readyz", ""); code == http.StatusOK && strings.Contains(text, "leading") == leading {
					found = agentPod{replica, pod.Name}
					return nil
				}
			}
		}
		return errors.New("there is no such replica")
	})
	return found
}

const oldGroupIssuer = "apiVersion: certmanager.k8s.io/v1alpha1\nkind: ClusterIssuer\nmetadata: {name: old-style, namespace: default}\nspec: {selfSigned: {}}\n"

// certManagerFiles prefers the real release and the scenarios, where those are at hand.
func certManagerFiles(t testing.TB) (release, issuers, wrongGroup, secret string) {
	if _, err := os.Stat(filepath.Join(checkoutDir(), "..", "shared", "corpus")); err == nil {
		read := func(path string) string { return string(labRead(t, path)) }
		return read(corpus(t, "cert-manager/v1.21.1.yaml")), read(scenario(t, "issuers.yaml")), read(scenario(t, "wrong-group.yaml")), "web-tls"
	}
	rendered, err := certchart.Manifest(t.Context(), "v1.21.1")
	labCheck(t, err)
	return string(rendered), certchart.Issuers, oldGroupIssuer, certchart.IssuedSecret
}

// commitAsIs leaves NAME alone, which real manifests hold.
func (s *site) commitAsIs(files map[string]string) string {
	s.t.Helper()
	hash, err := s.git.Commit("config", files)
	labCheck(s.t, err)
	s.hook()
	return hash
}

// loseWebhook deletes cert-manager's webhook, and returns how long it took until it admitted an object again.
func (s *site) loseWebhook() time.Duration {
	s.t.Helper()
	began := time.Now()
	s.delete(deploymentKind, webhookName)
	s.delete("v1 Service", webhookName)
	issuers, _ := s.resource("cert-manager.io/v1 ClusterIssuer", "/probe")
	s.eventually(func() error {
		if s.get(deploymentKind, webhookName) == nil || s.field(deploymentKind, webhookName, "status readyReplicas") != "1" {
			return errors.New("the Deployment is not back")
		}
		_, err := issuers.Create(s.t.Context(), upgradeObjects(s.t, "{apiVersion: cert-manager.io/v1, kind: ClusterIssuer, metadata: {name: probe}, spec: {selfSigned: {}}}")[0],
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	return time.Since(began)
}

// The interval is an hour, so that only pushes and watches can be what sets the agent going.
func TestTheAgentInAPodKeepsCertManagerThroughBadCommitsAndADeadWebhook(t *testing.T) {
	t.Parallel()
	s := deployAgent(t, lab.Options{}, "name: cert-manager, interval: 1h, GIT(config manifests)")
	release, issuers, wrongGroup, secret := certManagerFiles(t)
	s.url = s.replica(false).URL

	first := s.commitAsIs(map[string]string{"manifests/cert-manager.yaml": release, "manifests/issuers.yaml": issuers, "manifests/wrong-group.yaml": wrongGroup})
	labAwaitSecret(t, s.cluster, "default", secret)
	s.await("cert-manager", event.SyncFailing, first, "kind-not-served")
	s.status("", 1, first[:12], "manifests/wrong-group.yaml:", "change apiVersion to cert-manager.io/v1")
	s.status("cert-manager", 1, first, "old-style")
	t.Logf("beside the bad object, the webhook was back after %s", s.loseWebhook())
	fixed := strings.Replace(wrongGroup, "certmanager.k8s.io/v1alpha1", "cert-manager.io/v1", 1)
	s.await("cert-manager", event.SyncReady, s.commitAsIs(map[string]string{"manifests/wrong-group.yaml": fixed}))
	s.status("", 0, "slipway-agent", "led by")
	t.Logf("the webhook was back after %s", s.loseWebhook())

	broken := regexp.MustCompile(`quay.io/jetstack/cert-manager-webhook:[\w.]+`).ReplaceAllString(release, lab.UnpullableImage)
	s.await("cert-manager", event.SyncFailing, s.commitAsIs(map[string]string{"manifests/cert-manager.yaml": broken}), "image-pull")
	s.delete(deploymentKind, "cert-manager/cert-manager-webhook")
	s.url = s.replica(true).URL
	s.eventually(func() error {
		return holdsAll(s.metrics(), `slipway_doctor_findings{id="image-pull",severity="fault"} 1`)
	})
	s.await("cert-manager", event.SyncReady, s.commitAsIs(map[string]string{"manifests/cert-manager.yaml": release}))

	sign := hmac.New(sha256.New, []byte(hookSecret))
	sign.Write([]byte("{}"))
	for body, want := range map[string]int{"{}": http.StatusAccepted, "{ }": http.StatusUnauthorized} {
		if code, text := s.call(http.MethodPost, s.url+"/hook", body, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign.Sum(nil))); code != want {
			t.Errorf("a push of %q gets %d %s", body, code, text)
		}
	}
	if code, _ := s.call(http.MethodGet, s.url+"/healthz", ""); code != http.StatusOK {
		t.Errorf("/healthz answers %d", code)
	}
}

func TestTheAgentLosesNothingWithItsLeaderTheAPIServerOrTheGitServer(t *testing.T) {
	t.Parallel()
	s := deployAgent(t, lab.Options{}, "name: addon, interval: 1s, GIT(config manifests)")
	addon := s.addon(testaddon.Options{})
	release := func(n int) string {
		return s.commit("config", "manifests/addon.yaml", string(addon.At(n).Manifest()), "manifests/map.yaml", agentMap("map", "1"))
	}
	s.await("addon", event.SyncReady, release(1))
	_, err := s.cluster.Dynamic.Resource(addon.Widgets("v1")).Namespace(s.name).Create(t.Context(), addon.Widget("v1", s.name, "precious", 7), metav1.CreateOptions{})
	labCheck(t, err)
	uids := map[[2]string]string{}
	intact := func() {
		t.Helper()
		for _, object := range [][2]string{{mapKind, "map"}, {deploymentKind, addon.Namespace + "/NAME"}, {"apiextensions.k8s.io/v1 CustomResourceDefinition", "/" + addon.CRD()}} {
			uids[object] = cmp.Or(uids[object], s.field(object[0], object[1], "metadata uid"))
			s.expect(object[0], object[1], "metadata uid", uids[object])
		}
	}
	intact()

	t.Log("the leader is killed while the new pods start")
	leader, image := s.replica(true), s.field(deploymentKind, addon.Namespace+"/NAME", "metadata generation")
	s.cluster.SetPodDelay(lab.FixedDelay(3 * time.Second))
	second := release(2)
	s.eventually(func() error {
		if s.field(deploymentKind, addon.Namespace+"/NAME", "metadata generation") == image {
			return errors.New("the upgrade has not begun")
		}
		return nil
	})
	leader.Kill()
	s.cluster.SetPodDelay(nil)
	if s.get(leaseKind, s.state+"/slipway.addon") == nil {
		t.Error("the run had ended before the kill")
	}
	s.await("addon", event.SyncReady, second)
	intact()

	t.Log("the API server restarts, and the Git server is lost")
	s.git.SetDown(true)
	labCheck(t, s.cluster.RestartAPIServer(t.Context()))
	s.await("addon", event.SyncStale, "source-unavailable")
	s.drift("map")

	t.Log("the leader changes meanwhile")
	s.delete("v1 Pod", s.state+"/"+s.replica(true).name)
	s.replica(true)
	s.drift("map")
	intact()

	third := release(3)
	s.git.SetDown(false)
	s.await("addon", event.SyncReady, third)
	intact()
	s.expect("NAME.example.test/v2 Widget", "precious", "spec capacity", "7")
}
