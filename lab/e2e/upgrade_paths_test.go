package e2e

import (
	"context"
	"errors"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/lab/internal/registry"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func TestWebhooksWhoseOldPathsAreGoneDoNotWaitForTheOldPods(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{NoFinalizer: true, Lingers: true})
	s.move(s.addon.Manifest())
	s.write("owner", "v1", "kept", 7)
	next := s.addon.At(2)
	next.DropsOldPaths, next.Lingers = true, false
	plan, err := s.Plan(t.Context(), s.bundle(next.Manifest()), s.options())
	if labCheck(t, err); upgradeCause(plan.Warnings, "webhook-path-changed") == nil {
		t.Errorf("the plan's warnings are %v", plan.Warnings)
	}

	ended := make(chan error, 1)
	go func() {
		_, err := s.Apply(t.Context(), s.bundle(next.Manifest()), s.options())
		ended <- err
	}()
	labEventually(t, func(context.Context) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
			if !slices.ContainsFunc(s.events, func(e slipway.Event) bool {
				return e.Type == slipway.EventDone && e.Step != nil && e.Step.Change == slipway.ChangeUpdate && e.Step.Object.Kind == kind
			}) {
				return errors.New("the " + kind + " is not updated")
			}
		}
		return nil
	})
	labEventually(t, func(ctx context.Context) error {
		_, err := s.cluster.Dynamic.Resource(s.addon.Widgets("v1")).Namespace(s.users).
			Apply(ctx, "during", s.addon.Widget("v1", s.users, "during", 1), metav1.ApplyOptions{FieldManager: "owner"})
		return err
	})
	live, err := crd.Read(s.get(registry.CRDs, "", s.addon.CRD()))
	if labCheck(t, err); live.Storage() != "v1" {
		t.Error("storage has moved before the old pod is gone")
	}

	pods := s.cluster.Client.CoreV1().Pods(s.addon.Namespace)
	all, err := pods.List(t.Context(), metav1.ListOptions{})
	labCheck(t, err)
	if len(all.Items) != 2 {
		t.Fatalf("writes work again only now that there are %d pods, want the old and the new one", len(all.Items))
	}
	for _, pod := range all.Items {
		if pod.DeletionTimestamp != nil {
			labCheck(t, pods.Delete(t.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
		}
	}
	labCheck(t, <-ended)
	s.whole("owner", "v2", "kept", 7)
}
