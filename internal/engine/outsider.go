package engine

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// waitForOutsider waits for an object that a depends-on annotation names and the bundle lacks.
func (t *task) waitForOutsider(ctx context.Context) *event.Cause {
	id := t.step.ID
	return t.until(ctx, func() *obstacle {
		var live *unstructured.Unstructured
		catalog, err := t.discovered(ctx, 2*time.Second)
		if err != nil {
			return t.hindrance(err)
		}
		r, known := served(catalog, id, "")
		if known {
			if live, err = t.client.Get(ctx, kube.At(r, id.Namespace, id.Name)); err != nil {
				return t.hindrance(err)
			}
		}
		if live == nil {
			return &obstacle{patience: t.outsiderPatience(), cause: t.because("dependency-missing",
				id.String()+", which a depends-on annotation names, is in neither the bundle nor the cluster", "add it to the bundle, or correct the annotation")}
		}
		conditions, err := t.prober.Conditions(ctx, r)
		if verdict := ready.Judge(live, conditions); err == nil && verdict.Phase != ready.Ready {
			return t.awaiting(verdict.Message)
		}
		return t.hindrance(err)
	})
}

// outsiderPatience is longer where something that the bundle runs may yet make the object.
func (t *task) outsiderPatience() time.Duration {
	if slices.ContainsFunc(t.plan.Items(), func(item *plan.Item) bool { return wiring.RunsPods(item.ID) || !kinds.Builtin(item.ID.Group) }) {
		return operatorPatience
	}
	return momentPatience
}
