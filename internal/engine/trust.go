package engine

import (
	"bytes"
	"context"
	"encoding/base64"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// caLoadTime covers the loading of a CRD or an APIService, which no sentinel can show.
const caLoadTime = 500 * time.Millisecond

// trust adds the declared CA to the live one. The registration's apply takes
// the old one out, and removes the sentinel.
func (t *task) trust(ctx context.Context) *event.Cause {
	var sentinel string
	cause := t.editRegistration(ctx, func(live *unstructured.Unstructured) (changed bool) {
		for _, e := range webhook.Endpoints(live) {
			if next := t.plan.NextCA(e); !bytes.Contains(e.CA, next) {
				plan.ClientConfig(live, e)["caBundle"], changed = base64.StdEncoding.EncodeToString(slices.Concat(e.CA, []byte("\n"), next)), true
			}
		}
		if changed && wiring.Registers(t.step.ID) {
			sentinel, _ = webhook.Instrument(live, nil)
		}
		return changed
	})
	if cause != nil {
		return cause
	}
	since := time.Now()
	return t.until(ctx, func() *obstacle {
		if sentinel == "" && time.Since(since) < caLoadTime || sentinel != "" && !t.sentinelIs(ctx, sentinel, true, since) {
			return t.loading()
		}
		return nil
	})
}
