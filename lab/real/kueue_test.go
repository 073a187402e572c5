package real

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

// A kueue is a release of Kueue.
type kueue struct {
	module
	tag string
}

// Both releases serve v1beta1 and v1beta2. The older stores the first, and the newer the second.
var oldKueue, newKueue = kueue{"kueue-old", "v0.15.0"}, kueue{"kueue", "v0.17.0"}

func (k kueue) program(t testing.TB) lab.Program { return k.plays(t, "kueue:"+k.tag) }

// bundle is the release's manifests.yaml, in which Kueue makes and injects its own CA.
func (k kueue) bundle(t testing.TB) slipway.Bundle {
	manifests := edited(kustomize.Dir(k.path(t, "config/default")), "kueue:main", "kueue:"+k.tag)
	if k == oldKueue {
		// It leaves plain pods alone by default.
		manifests = edited(manifests, `"kubeflow.org/paddlejob"`, `"pod"`)
	}
	return slipway.Bundle{Name: "kueue", Sources: []source.Source{manifests}}
}

func TestKueue(t *testing.T) {
	queues, err := os.ReadFile("testdata/queues.yaml")
	check(t, err)
	life{
		programs: []lab.Program{oldKueue.program(t), newKueue.program(t)},
		from:     oldKueue.bundle(t), to: newKueue.bundle(t),
		usersObjects: string(queues),
		installed: func(s *scene) {
			s.wantKueueAtWork()
			s.wantStorageVersion("workloads.kueue.x-k8s.io", "v1beta1")
		},
		upgraded: func(s *scene) {
			s.rotateKueuesCA()
			s.wantKueueAtWork()
			s.wantConvertedClusterQueue()
			s.wantStorageVersion("workloads.kueue.x-k8s.io", "v1beta2")
		},
		deleted: func(s *scene) {
			s.wantConvertedClusterQueue()
			if pod := s.tryQueuedPod(); len(pod.Spec.SchedulingGates) > 0 {
				s.Errorf("a pod is still gated: %v", pod.Spec.SchedulingGates)
			}
		},
	}.run(t)
}

// wantKueueAtWork holds that its webhooks hold back pods and Jobs, that its controller lets the Job
// run which fits, and that its aggregated API lists the other.
func (s *scene) wantKueueAtWork() {
	s.Helper()
	if pod := s.tryQueuedPod(); len(pod.Spec.SchedulingGates) == 0 {
		s.Error("the webhook did not gate a pod")
	}
	s.eventually(func(ctx context.Context) error {
		for name, suspended := range map[string]bool{"running": false, "waiting": true} {
			if job, err := s.cluster.Client.BatchV1().Jobs("batch").Get(ctx, name, metav1.GetOptions{}); err != nil {
				return err
			} else if *job.Spec.Suspend != suspended {
				return fmt.Errorf("the Job %s has suspend: %t", name, !suspended)
			}
		}
		const path = "/apis/visibility.kueue.x-k8s.io/v1beta2/clusterqueues/team/pendingworkloads"
		pending, err := s.cluster.Client.Discovery().RESTClient().Get().AbsPath(path).DoRaw(ctx)
		if err == nil && !strings.Contains(string(pending), "job-waiting") {
			return fmt.Errorf("the pending workloads are %s", pending)
		}
		return err
	})
}

// rotateKueuesCA takes the CA's key away, and waits until Kueue has made a new CA, injected it and loaded its certificate.
func (s *scene) rotateKueuesCA() {
	s.Helper()
	secrets := s.cluster.Client.CoreV1().Secrets("kueue-system")
	old, err := secrets.Patch(s.Context(), "kueue-webhook-server-cert", types.MergePatchType, []byte(`{"data":{"ca.key":null}}`), metav1.PatchOptions{})
	check(s, err)
	s.eventually(func(ctx context.Context) error {
		for _, resource := range []string{"mutatingwebhookconfigurations.v1.admissionregistration.k8s.io",
			"validatingwebhookconfigurations.v1.admissionregistration.k8s.io", "customresourcedefinitions.v1.apiextensions.k8s.io"} {
			for _, object := range s.list(resource) {
				if text, _ := object.MarshalJSON(); strings.Contains(string(text), base64.StdEncoding.EncodeToString(old.Data["ca.crt"])) {
					return fmt.Errorf("%s still has the old CA", object.GetName())
				}
			}
		}
		_, err := s.cluster.Client.CoreV1().Pods("batch").Create(ctx, queuedPod(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
}

func queuedPod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "queued", Labels: map[string]string{"kueue.x-k8s.io/queue-name": "main"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "work", Image: lab.HangingImage}}},
	}
}

// tryQueuedPod returns a pod that names a queue, as admission leaves it.
func (s *scene) tryQueuedPod() *corev1.Pod {
	s.Helper()
	pod, err := s.cluster.Client.CoreV1().Pods("batch").Create(s.Context(), queuedPod(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	check(s, err)
	return pod
}

// wantConvertedClusterQueue holds that spec.cohort of v1beta1 arrived as spec.cohortName.
func (s *scene) wantConvertedClusterQueue() {
	s.Helper()
	for _, queue := range s.wantCount("clusterqueues.v1beta2.kueue.x-k8s.io", 1) {
		if cohort, _, _ := unstructured.NestedString(queue.Object, "spec", "cohortName"); cohort != "research" {
			s.Errorf("the ClusterQueue was not converted: %v", queue.Object["spec"])
		}
	}
}
