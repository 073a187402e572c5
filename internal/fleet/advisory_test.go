package fleet

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
)

func TestANewAdvisoryOnlyWarns(t *testing.T) {
	report := &event.Report{Findings: []event.Finding{{Cause: event.Cause{ID: "webhook-single-pod"}, Severity: event.Risk, Advisory: true}}}
	if v := Baseline(nil).Judge(report, nil); len(v.Problems) > 0 || len(v.Warnings) != 1 {
		t.Errorf("the verdict is %+v", v)
	}
}
