package plan

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

func TestAHolderIsKnownByItsPodsName(t *testing.T) {
	for _, test := range [][3]string{
		{"Deployment", "web-5d9c7b6f4-x2x4z_0b1c", "web-5d9c7b6f4-x2x4z"},
		{"Deployment", "web-5d9c7b6f4-x2x4z-external-controller", "web-5d9c7b6f4-x2x4z"},
		{"Deployment", "ns/web-5d9c7b6f4-x2x4z", "web-5d9c7b6f4-x2x4z"},
		{"Deployment", "web-admin-5d9c7b6f4-x2x4z_0b1c", ""},
		{"Deployment", "web", ""},
		{"DaemonSet", "web-x2x4z", "web-x2x4z"},
		{"DaemonSet", "web-bcdfg-x2x4z", ""},
		{"StatefulSet", "web-10_0b1c", "web-10"},
		{"StatefulSet", "web-1-0b1c2d3e-0b1c-4000-8000-0b1c2d3e4f5a", "web-1"},
		{"StatefulSet", "web-1-0", ""},
		{"Pod", "web_0b1c", "web"},
		{"Pod", "web-0", ""},
	} {
		lease := liveObject(t, "{apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: "+test[1]+"}}")
		if got := NoBundle(nil).HoldingPod(lease, manifest.ID{Kind: test[0], Namespace: "ns", Name: "web"}); got != test[2] {
			t.Errorf("%s of a %s: got %q, want %q", test[1], test[0], got, test[2])
		}
	}
}

func TestADeleteTakesOnlyTheLeasesOfItsOwnPods(t *testing.T) {
	documents := []string{
		"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: granted, name: db}, roleRef: {kind: Role, name: db}}",
	}
	own, other := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-0", UID: "own"}}, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-0", UID: "other"}}
	for name, test := range map[string]struct {
		metadata    string
		pods        []corev1.Pod
		blind, want bool
	}{
		"beside its pod":                      {metadata: "namespace: ns", pods: []corev1.Pod{own, other}, want: true},
		"in another namespace":                {metadata: "namespace: far", pods: []corev1.Pod{own}, want: true},
		"perhaps another installation's":      {metadata: "namespace: granted", pods: []corev1.Pod{own, other}},
		"where others' pods cannot be seen":   {metadata: "namespace: far", pods: []corev1.Pod{own}, blind: true},
		"someone else's pod":                  {metadata: "namespace: ns", pods: []corev1.Pod{other}},
		"a pod that is gone":                  {metadata: "namespace: ns", want: true},
		"gone, where the bundle has rights":   {metadata: "namespace: granted", want: true},
		"gone, where the bundle has no right": {metadata: "namespace: far"},
		"marked":                              {metadata: `namespace: ns, annotations: {slipway.dev/keep: "true"}`, pods: []corev1.Pod{own}},
	} {
		s := newSituation(t).installed(documents...)
		id := s.bundle(documents[0]).Items[0].ID
		lease := liveObject(t, fmt.Sprintf("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: lock, %s}, spec: {holderIdentity: db-0}}", test.metadata))
		s.snapshot.Pods[id], s.snapshot.Leases = []corev1.Pod{own}, []HeldLease{{Lease: lease, Workload: id, Pod: "db-0", SameName: test.pods, Searched: !test.blind}}
		p := s.plan(Options{Operation: Delete}, strings.Join(documents, "\n---\n"))
		if got := len(stepsOf(p, event.ActionUnlock)) > 0; got != test.want {
			t.Errorf("%s: taken is %t", name, got)
		} else if got {
			expectOrder(t, p, "unlock "+manifest.IDOf(lease).String()+" > delete StatefulSet ns/db")
		}
	}
}
