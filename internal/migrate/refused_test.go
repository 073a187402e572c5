package migrate

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

func TestARefusalCountsAllObjectsNamesAFewAndQuotesNoInvalidValue(t *testing.T) {
	var r refusals
	for i := 24; i >= 0; i-- {
		r.add(kube.At(kinds.Resource{Version: "v2", Kind: "Widget"}, "", fmt.Sprintf("w%02d", i)),
			kube.Fault{Class: kube.Invalid, Fields: []string{"spec.token"}, Message: `spec.token: Invalid value: "hunter2"`})
	}
	var refused *Refused
	if err := r.err("widgets.example.test", "v2", 30); !errors.As(err, &refused) {
		t.Fatalf("got %v", err)
	}
	lines := refused.Cause.Evidence
	if !strings.Contains(refused.Error(), "25 of its 30") || lines[0] != "Widget/w00: invalid in v2 at spec.token" || lines[len(lines)-1] != "and 15 more" {
		t.Errorf("the cause is %+v", refused.Cause)
	}
}
