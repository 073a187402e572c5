package observe

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func TestAPodBelongsToTheWorkloadThatItsControllerNames(t *testing.T) {
	for _, test := range []struct {
		workload        kinds.Resource
		pod, kind, name string
		want            bool
	}{
		{kinds.Deployment, "x", "ReplicaSet", "web-5d9c", true},
		{kinds.Deployment, "x", "ReplicaSet", "web-hook-5d9c", false},
		{kinds.Deployment, "x", "ReplicaSet", "web", false},
		{kinds.Deployment, "x", "Job", "web-5d9c", false},
		{kinds.Deployment, "web", "", "", false},
		{kinds.DaemonSet, "x", "DaemonSet", "web", true},
		{kinds.DaemonSet, "x", "DaemonSet", "other", false},
		{kinds.DaemonSet, "x", "StatefulSet", "web", false},
		{kinds.Pod, "web", "", "", true},
		{kinds.Pod, "other", "", "", false},
	} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: test.pod, OwnerReferences: []metav1.OwnerReference{{Kind: test.kind, Name: test.name, Controller: new(test.kind != "")}}}}
		if belongs(pod, wiring.IDOf(test.workload, "ns", "web")) != test.want {
			t.Errorf("not so: %+v", test)
		}
	}
}

func TestAPodIsSpentOnceItHasFinishedOrIsLongOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for phase, want := range map[corev1.PodPhase]bool{corev1.PodPending: false, corev1.PodRunning: false, corev1.PodSucceeded: true, corev1.PodFailed: true} {
			if Spent(corev1.Pod{Status: corev1.PodStatus{Phase: phase}}) != want {
				t.Errorf("%s: want %t", phase, want)
			}
		}
		for overdue, want := range map[time.Duration]bool{-time.Minute: false, 30 * time.Second: false, 31 * time.Second: true} {
			if Spent(corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: time.Now().Add(-overdue)}}}) != want {
				t.Errorf("%v after its grace period: want %t", overdue, want)
			}
		}
	})
}

func TestHowAWorkloadsPodsAreSelected(t *testing.T) {
	labels := map[string]string{"app": "web", "tier": "front"}
	selector := func(operator metav1.LabelSelectorOperator) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: operator, Values: []string{"web"}}}}
	}
	for name, test := range map[string]struct {
		kind     kinds.Resource
		selector *metav1.LabelSelector
		want     kube.Filter
	}{
		"a pod":           {kinds.Pod, nil, kube.Filter{Fields: "metadata.name=web"}},
		"a selector":      {kinds.Deployment, selector(metav1.LabelSelectorOpIn), kube.Filter{Labels: "app in (web)"}},
		"no selector yet": {kinds.Job, nil, kube.Filter{Labels: "app=web,tier=front"}},
		"an invalid one":  {kinds.Deployment, selector("Near"), kube.Filter{}},
	} {
		if got := PodFilter(&wiring.Workload{ID: wiring.IDOf(test.kind, "ns", "web"), Labels: labels, Selector: test.selector}); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
