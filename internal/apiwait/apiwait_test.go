package apiwait

import (
	"context"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func TestAWaitOutlastsEveryCauseButALackOfRights(t *testing.T) {
	for id, want := range map[string]time.Duration{"no-answer": task.Forever, "denied": task.Forever, "forbidden": time.Second, "unauthorized": time.Second} {
		if got := patiently(&task.Blocker{Cause: &event.Cause{ID: id}, Patience: time.Second}).Patience; got != want {
			t.Errorf("%s: got %v, want %v", id, got, want)
		}
	}
	for _, b := range []*task.Blocker{nil, task.Again, task.Fatal(&event.Cause{})} {
		if got := patiently(b); got != b || b != nil && b.Patience != 0 {
			t.Errorf("%+v was changed", got)
		}
	}
}

func TestAWaitOutlastsAFindingAndLeavesItAsItIs(t *testing.T) {
	shared := &diagnose.Finding{Cause: event.Cause{ID: "crash"}, Patience: time.Second}
	b := patiently(&task.Blocker{Cause: &event.Cause{}, Diagnose: func(context.Context) *diagnose.Finding { return shared }})
	if got := b.Diagnose(t.Context()); got.ID != "crash" || got.Patience != task.Forever || shared.Patience != time.Second {
		t.Errorf("the patience is %v, and the shared finding's %v", got.Patience, shared.Patience)
	}
	if shared = nil; b.Diagnose(t.Context()) != nil {
		t.Error("it makes a finding of none")
	}
}

func TestWhatStandsBehindAnAPI(t *testing.T) {
	for want, endpoints := range map[string][]wiring.Endpoint{
		"it has no webhooks":       nil,
		"through 1 aggregated API": {{Role: wiring.Aggregated}},
		"through 1 mutating webhook, 2 validating webhooks, 1 conversion webhook": {
			{Role: wiring.Conversion}, {Role: wiring.Validating}, {Role: wiring.Mutating}, {Role: wiring.Validating},
		},
	} {
		if got := through(endpoints); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
