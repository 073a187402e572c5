package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func TestDoctorChecksATenantsOwnNamespace(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	s.set(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant, namespace: NAME},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: NAME}]}`)
	tenant, err := s.lab.User(s.name)
	labCheck(t, err)
	reports := func(code int, words ...string) {
		labEventually(t, func(context.Context) error {
			p := waitStart(t, tenant.Kubeconfig, "doctor", "-n", s.name)
			if got := p.wait(); got != code || strings.Count(p.text(), "? could not") != 1 {
				return fmt.Errorf("it exits %d, want %d and one gap:\n%s", got, code, p.text())
			}
			return p.lacks(words)
		})
	}
	reports(4, "only namespace "+s.name+" was checked")
	s.set(`{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: NAME}, spec: {containers: [{name: main, image: "`+lab.UnpullableImage+`"}]}}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: record, namespace: NAME, labels: {owner: helm, name: app, version: "1", status: pending-install}}}`)
	reports(1, "[image-pull]", "[helm-stuck]")
	waitStart(t, tenant.Kubeconfig, "repair", "-n", s.name, "--yes").exits(0, "[image-pull]")
	s.destroy("Secret NAME/record")
}

// A repair examines and changes the whole cluster, so this needs one of its own.
func TestRepairRefusesAStraySelectorAndLeavesALiveRunAlone(t *testing.T) {
	t.Parallel()
	s := removeSceneOn(t, fresh(t, lab.Options{}))
	addon := s.addon(testaddon.Options{})
	s.apply(string(addon.Manifest()))
	doctorExits(t, 1, s.lab.Kubeconfig, "doctor", "--fail-on", "risk")
	doctorExits(t, 0, s.lab.Kubeconfig, "doctor", "--fail-on", "risk", "--ignore-finding", "webhook-single-pod")

	lock, err := inventory.NewStore(s.client, "slipway-system").Lock(t.Context(), s.name, nil)
	labCheck(t, err)
	live, err := s.client.Get(t.Context(), kube.At(kinds.Validating, "", addon.Name))
	labCheck(t, err)
	webhook.Exempt(live, "validate."+addon.Group, webhook.Exemption{Namespace: "shop"}, s.lab.Version)
	_, err = s.client.Update(t.Context(), kube.At(kinds.Validating, "", addon.Name), live)
	labCheck(t, err)

	repairStart(t, s.lab, "--yes", "webhook-unfinished:typo").exits(2, "matches no finding", "webhook-unfinished:"+addon.Name)
	repairStart(t, s.lab, "--yes", "webhook-unfinished").exits(0, "a run of bundle "+s.name+" is in progress")
	repairAwaitConfiguration(t, s.lab, addon.Name, webhook.Exempting)
	labCheck(t, lock.Release(t.Context()))
	repairStart(t, s.lab, "--yes").exits(0, "No fault is left")
	repairKeeps(t, s.lab, kinds.Validating, addon.Name)

	// A stalled run loses its lock before its change is undone, also if its state is in another namespace.
	labCheck(t, s.lab.Apply(t.Context(), fmt.Appendf(nil, `{apiVersion: coordination.k8s.io/v1, kind: Lease,
  metadata: {name: %s, namespace: default}, spec: {holderIdentity: stalled, leaseDurationSeconds: 1}}`, inventory.Prefix+s.name)))
	live, err = s.client.Get(t.Context(), kube.At(kinds.Validating, "", addon.Name))
	labCheck(t, err)
	labCheck(t, unstructured.SetNestedField(live.Object, "default", "metadata", "annotations", manifest.StateAnnotation))
	webhook.Exempt(live, "validate."+addon.Group, webhook.Exemption{Namespace: "shop"}, s.lab.Version)
	_, err = s.client.Update(t.Context(), kube.At(kinds.Validating, "", addon.Name), live)
	labCheck(t, err)
	repairStart(t, s.lab, "--yes", "webhook-unfinished").exits(0, "No fault is left")
	if holder, err := inventory.NewStore(s.client, "default").Holder(t.Context(), s.name); holder != "" || err != nil {
		t.Errorf("the lock is still held by %q: %v", holder, err)
	}

	// Without a conversion webhook, a rewrite would drop the field that v1 lacks.
	lossy := testaddon.Options{Name: "lossy"}.Complete()
	repairMoveAlike(t, s.lab, lossy)
	doctorPatch(t, s.lab, kinds.CRD, "", lossy.CRD(), `[{"op": "move", "from": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/size",
		"path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/capacity"}]`)
	repairStart(t, s.lab, "--yes").exits(1, "is not migrated", "default/old: spec.size")
	old, err := s.lab.Dynamic.Resource(lossy.Widgets("v1alpha1")).Namespace("default").Get(t.Context(), "old", metav1.GetOptions{})
	labCheck(t, err)
	if stored := repairDefinition(t, s.lab, lossy).Stored; fmt.Sprint(old.Object["spec"]) != "map[size:7]" || !slices.Contains(stored, "v1alpha1") {
		t.Errorf("the object is %v, and the CRD stores %v", old.Object["spec"], stored)
	}
}
