package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Migrate migrates CRDs of any origin. It takes no lock: a migration is safe
// beside any writer, another migration included. Its result is never nil.
func (e *Engine) Migrate(ctx context.Context, names []string, m plan.Migration, onEvent func(event.Event)) (*event.Result, error) {
	result := &event.Result{}
	for _, name := range names {
		live, err := e.client.Get(ctx, kube.At(kinds.CRD, "", name))
		if err != nil {
			return result, fmt.Errorf("cannot read CRD %s: %w", name, err)
		}
		if live == nil {
			return result, fmt.Errorf("CRD %s is %w; its name has the form PLURAL.GROUP", name, ErrNotFound)
		}
	}
	p := plan.Migrate(names, m, plan.NewSnapshot(time.Now(), &kinds.Catalog{}, nil))
	r := e.runOutside(p, e.Redactor(ctx), onEvent)
	r.execute(ctx, result)
	result.Warnings = r.warnings
	return result, failed(ctx, result)
}
