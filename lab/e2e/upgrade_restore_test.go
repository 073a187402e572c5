package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// While the backend is being restored, Helm makes an object that the new release declares too.
func TestARunThatIsRefusedAfterItRestoredABackendSaysSo(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	s.withDeadConversion()
	settings := "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: " + s.users + ", annotations: {%s}}}"
	release := labFile(t, "release.yaml", s.addon.At(3).Manifest(s.addon.Widget("v2", s.users, "declared", 1)))
	added := labFile(t, "settings.yaml", fmt.Appendf(nil, settings, ""))

	// The run plans again once the restored backend answers, which the firewall delays.
	lift := sync.OnceFunc(s.cluster.Firewall(lab.Rule{Namespace: s.addon.Namespace, Action: lab.Refuse}))
	defer lift()
	p := waitStart(t, s.user.Kubeconfig, "apply", s.addon.Name, "-f", release, "-f", added, "-n", s.users, "--state-namespace", s.state)
	p.says("its pods are restored from revision 2")
	labCheck(t, s.cluster.Apply(t.Context(), fmt.Appendf(nil, settings, "meta.helm.sh/release-name: theirs, meta.helm.sh/release-namespace: default")))
	lift()

	p.exits(1, "Helm release default/theirs", "Refused: only a webhook's pods were restored, and nothing else was applied.")
	for _, untrue := range []string{"nothing was changed", "nothing was applied"} {
		if p.lacks([]string{untrue}) == nil {
			t.Errorf("it says %q:\n%s", untrue, p.text())
		}
	}
	s.whole("owner", "v1", "old", 7)
}

// The Deployment in place has another selector than the revision from which it would be restored.
func TestABackendIsNotRestoredIfThatWouldRecreateAnObject(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	s.withDeadConversion()
	next := s.addon.At(3)
	next.ChangedSelector, next.Image = true, lab.HangingImage
	deployments := appsv1.SchemeGroupVersion.WithResource("deployments")
	labCheck(t, s.cluster.Apply(t.Context(), testaddon.YAML(upgradeFind(next.Objects(), "Deployment", ""))))
	before, sent := s.get(deployments, next.Namespace, next.Name).GetUID(), len(s.requests())

	// A backend is restored before the run's own plan is announced.
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	result, err := s.Apply(ctx, s.bundle(next.Manifest(next.Widget("v2", s.users, "declared", 1))), oncePlanned(interrupt))
	if !errors.Is(err, context.Canceled) || upgradeCause(result.Warnings, "conversion-down") == nil || upgradeCause(result.Warnings, "revived") != nil {
		t.Errorf("got %v and the warnings %v, want a dead conversion webhook that is not restored\n%s", err, result.Warnings, troubleIn(result))
	}
	if why := upgradeCause(result.Warnings, "not-restored"); why == nil || !strings.Contains(why.String(), "recreating it") {
		t.Errorf("it does not say why: %v", result.Warnings)
	}
	deleted := slices.ContainsFunc(s.requests()[sent:], func(r lab.Request) bool { return r.Verb == "delete" && r.Writes() && r.Resource == "deployments" })
	if deleted || s.get(deployments, next.Namespace, next.Name).GetUID() != before {
		t.Error("the Deployment was recreated")
	}
}
