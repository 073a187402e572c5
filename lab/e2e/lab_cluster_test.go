package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/bystander"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func labClient(t testing.TB, c *lab.Cluster, name string) kubernetes.Interface {
	t.Helper()
	user, err := c.User(name, lab.Admins)
	labCheck(t, err)
	return kubernetes.NewForConfigOrDie(user.Config)
}

func TestLabFirewallFailsInItsOwnWay(t *testing.T) {
	t.Parallel()
	c, addon := shared(t), testaddon.Options{Name: "lab-firewall"}.Complete()
	labInstall(t, c, addon)
	_, err := c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Patch(t.Context(), addon.Name, types.JSONPatchType,
		[]byte(`[{"op":"add","path":"/webhooks/0/timeoutSeconds","value":1}]`), metav1.PatchOptions{})
	labCheck(t, err)
	for action, want := range map[lab.Action]string{
		lab.Drop:            "deadline exceeded",
		lab.Refuse:          "connection refused",
		lab.AnswerAsKubelet: "certificate is valid for " + lab.NodeName,
	} {
		lift := c.Firewall(lab.Rule{Namespace: addon.Namespace, Port: 9443, Action: action})
		labFailsWith(t, want, labProbe(c, addon, 1))
		lift()
		labEventually(t, labProbe(c, addon, 1))
	}

	defer c.Firewall(lab.Rule{Namespace: addon.Namespace, Action: lab.Refuse})()
	other, err := bystander.Start(t.Context(), c.Config, addon.Traffic("v1", addon.Namespace))
	labCheck(t, err)
	labTraffic(t, other, 4)
	if report := other.Stop(); report.Err() == nil || len(report.Written) > 0 {
		t.Errorf("behind a firewall, the bystander reports %+v", report)
	}
}

func TestLabLogsEachUsersRequests(t *testing.T) {
	t.Parallel()
	c, ctx, dryRun := shared(t), t.Context(), []string{metav1.DryRunAll}
	configMaps := labClient(t, c, "lab-audited").CoreV1().ConfigMaps("default")
	_, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "lab-audited"}}, metav1.CreateOptions{})
	labCheck(t, err)
	_, err = labClient(t, c, "lab-audited-too").CoreV1().ConfigMaps("default").Get(ctx, "lab-audited", metav1.GetOptions{})
	labCheck(t, err)
	labCheck(t, configMaps.Delete(ctx, "lab-audited", metav1.DeleteOptions{DryRun: dryRun}))
	labCheck(t, configMaps.Delete(ctx, "lab-audited", metav1.DeleteOptions{}))

	requests, err := c.Requests("lab-audited")
	labCheck(t, err)
	var got []string
	for _, r := range requests {
		got = append(got, fmt.Sprintf("%s %s %d %t", r.Verb, r.Resource, r.Code, r.Writes()))
	}
	want := []string{"create configmaps 201 true", "delete configmaps 200 false", "delete configmaps 200 true"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// These share a cluster, in this order, since each would disturb other tests.
func TestLabPlaysAnAwkwardPlatform(t *testing.T) {
	onlyInSweep(t)
	t.Parallel()
	var delayed atomic.Int32
	c := fresh(t, lab.Options{NoNode: true, ManagedKubeSystem: true, PodDelay: func(*corev1.Pod) time.Duration {
		delayed.Add(1)
		return time.Hour
	}})
	addon := testaddon.Options{}.Complete()

	t.Run("the authorizer refuses writes in kube-system alone", func(t *testing.T) {
		create := func(ctx context.Context, namespace string) error {
			_, err := labClient(t, c, "tenant").CoreV1().ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "a-"}}, metav1.CreateOptions{})
			return err
		}
		labCheck(t, create(t.Context(), "default"))
		labFailsWith(t, `the namespace "kube-system" is managed`, func(ctx context.Context) error { return create(ctx, "kube-system") })
	})
	t.Run("pods wait for the node and then for their delay", func(t *testing.T) {
		labCheck(t, c.Apply(t.Context(), addon.Manifest()))
		labAwaitStatus(t, c, addon.Namespace, "Unschedulable")
		labCheck(t, c.JoinNode(t.Context()))
		labAwaitStatus(t, c, addon.Namespace, "ContainerCreating")
		labEventually(t, func(context.Context) error {
			if delayed.Load() == 0 {
				return errors.New("no pod was delayed")
			}
			return nil
		})
		if left, err := c.Unfinished(t.Context(), ""); err != nil || !slices.Equal(left, []string{"Deployment/widgets"}) {
			t.Fatalf("unfinished: %v, %v; want the delayed Deployment", left, err)
		}
		c.SetPodDelay(nil)
		labCheck(t, c.Client.CoreV1().Pods(addon.Namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		labInstall(t, c, addon)
	})
	t.Run("objects and pods outlive the API server", func(t *testing.T) {
		labCheck(t, c.RestartAPIServer(t.Context()))
		labEventually(t, labProbe(c, addon, 1))
		labInstall(t, c, addon.At(2))
	})
}
