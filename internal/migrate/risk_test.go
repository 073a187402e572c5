package migrate

import (
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kube"
)

func TestAWebhooksHTTPErrorQuotesNoValueOfTheObjects(t *testing.T) {
	trip := roundTrip{definition: &crd.Definition{Group: "example.test", Kind: "Widget"}, from: "v1", to: []string{"v2"}}
	sent := []map[string]any{{"spec": map[string]any{"size": int64(1)}}, {"spec": map[string]any{"password": "hunter2"}}}
	risk := unchecked("widgets.example.test", trip, trip.callFailed(errors.New(`cannot parse "hunter2"`), sent))
	for _, text := range []string{risk.Cause.Message, risk.Err.Error()} {
		if strings.Contains(text, "hunter2") || !strings.Contains(text, "cannot parse") {
			t.Errorf("the message is %q", text)
		}
	}
}

func TestAFailedCallCountsAsADeadWebhookUnlessAdmissionRefusedIt(t *testing.T) {
	trip := roundTrip{definition: &crd.Definition{Group: "example.test", Kind: "Widget"}, from: "v1", to: []string{"v2"}}
	noRights := apierrors.NewForbidden(schema.GroupResource{Resource: "services"}, "hook", errors.New(`User "a" cannot create resource "services/proxy"`))
	for _, test := range []struct {
		err       error
		class     kube.Class
		forbidden bool
	}{
		{errors.New("connection refused"), kube.ConversionDown, false},
		{apierrors.NewBadRequest("no such path"), kube.ConversionDown, false},
		{noRights, kube.ConversionDown, true},
		{apierrors.NewBadRequest(`admission webhook "guard" denied the request`), kube.Denied, false},
		{apierrors.NewInternalError(errors.New(`failed calling webhook "guard": EOF`)), kube.WebhookDown, false},
	} {
		risk := unchecked("widgets.example.test", trip, trip.callFailed(test.err, nil))
		fault, message := kube.Classify(risk), "conversion webhook for example.test/v1, Kind=Widget failed: "+test.err.Error()
		if fault.Class != test.class || fault.Message != message || risk.Forbidden != test.forbidden {
			t.Errorf("%v: got %+v, and forbidden is %t", test.err, fault, risk.Forbidden)
		}
	}
}
