package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// upgradeImmutable has a field of each kind that cannot change, which the arguments fill.
const upgradeImmutable = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {role: %[1]s}}
---
{apiVersion: v1, kind: Secret, metadata: {name: frozen}, immutable: true, stringData: {key: secret-of-%[2]d}}
---
{apiVersion: v1, kind: Service, metadata: {name: frozen}, spec: {clusterIP: %[3]q, ports: [{port: 80}]}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: frozen}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: Group, name: nobody}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: frozen}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "lab.example/task:%[2]d"}]}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: frozen}
spec:
  selector: {matchLabels: {agent: %[1]s}}
  template:
    metadata: {labels: {agent: %[1]s}}
    spec: {containers: [{name: main, image: "lab.example/agent:1"}]}
`

func (s *upgradeScene) pods() []corev1.Pod {
	s.t.Helper()
	pods, err := s.cluster.Client.CoreV1().Pods(s.users).List(s.t.Context(), metav1.ListOptions{})
	labCheck(s.t, err)
	return pods.Items
}

func TestUpgradeRecreatesWhatCannotChangeInPlace(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	s.move(fmt.Appendf(nil, upgradeImmutable, "view", 1, ""))
	var recreated []string
	for _, outcome := range s.move(fmt.Appendf(nil, upgradeImmutable, "edit", 2, "None")).Objects {
		if outcome.Object.Name == "frozen" && outcome.Change == slipway.ChangeRecreate && outcome.State == slipway.StateReady {
			recreated = append(recreated, outcome.Object.Kind)
		}
	}
	if len(recreated) != strings.Count(upgradeImmutable, "name: frozen") {
		t.Errorf("only these are recreated and ready: %v", recreated)
	}
	if slices.ContainsFunc(s.pods(), func(pod corev1.Pod) bool { return pod.Labels["agent"] == "view" }) {
		t.Error("the old DaemonSet's pod is still there")
	}
}

func upgradeStatefulSet(service, app string) []byte {
	return fmt.Appendf(nil, `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  replicas: 3
  serviceName: %s
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: main, image: "lab.example/store:1"}]}
`, service, app)
}

func TestUpgradeOfAStatefulSetKeepsItsPodsOrReplacesThemOneByOne(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	uids := func() (all []types.UID) {
		for _, pod := range s.pods() {
			all = append(all, pod.UID)
		}
		return all
	}
	s.move(upgradeStatefulSet("first", "old"))
	before := uids()
	if s.move(upgradeStatefulSet("second", "old")); !slices.Equal(uids(), before) {
		t.Error("pods that the new StatefulSet could adopt were replaced")
	}
	defer upgradeMeanwhile(t, func(ctx context.Context) error {
		pods, err := s.cluster.Client.CoreV1().Pods(s.users).List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running"})
		if err != nil {
			return err
		}
		if up := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }); len(up) < 2 {
			return fmt.Errorf("only %d of 3 pods run", len(up))
		}
		return nil
	})()
	s.move(upgradeStatefulSet("second", "new"))
	if pods := s.pods(); len(pods) != 3 || slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Labels["app"] != "new" }) {
		t.Errorf("there are %d pods, want 3 new ones", len(pods))
	}
}

func TestUpgradeNeverRecreatesAVolume(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {slipway.dev/wait: "false"}},
  spec: {accessModes: [ReadWriteOnce], storageClassName: slow, resources: {requests: {storage: 1Gi}}}}`
	s.move([]byte(claim))
	s.refuses([]byte(strings.Replace(claim, "slow", "fast", 1)), "immutable-field", "spec.storageClassName")
}

func TestUpgradeKeepsAnObjectWhoseSuccessorIsInvalid(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {%q: value}}"
	s.move(fmt.Appendf(nil, settings, "good"))
	if _, err := s.try(s.bundle(fmt.Appendf(nil, settings, "not a key")), s.options()); err == nil {
		t.Error("an invalid key was accepted")
	}
	s.get(corev1.SchemeGroupVersion.WithResource("configmaps"), s.users, "frozen")
}
