package migrate

import (
	"errors"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/crd"
)

func TestAWebhooksHTTPErrorQuotesNoValueOfTheObjects(t *testing.T) {
	trip := roundTrip{definition: &crd.Definition{Group: "example.test", Kind: "Widget"}, from: "v1", to: []string{"v2"}}
	sent := []map[string]any{{"spec": map[string]any{"size": int64(1)}}, {"spec": map[string]any{"password": "hunter2"}}}
	risk := unchecked("widgets.example.test", trip, trip.unanswered(errors.New(`cannot parse "hunter2"`), sent))
	for _, text := range []string{risk.Cause.Message, risk.Err.Error()} {
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "cannot parse") {
			t.Errorf("the message is %q", text)
		}
	}
}
