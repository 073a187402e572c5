package repair

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
)

func TestAFixSaysWhenOnlyAnApplyHasItsOption(t *testing.T) {
	for fix, want := range map[string]bool{
		advice.Pass(advice.TakeOwnership):            true,
		advice.Pass(advice.NoWaitFor.With("Job/db")): true,
		advice.LongerTimeout():                       false,
		"":                                           false,
	} {
		cause := &event.Cause{Fix: fix}
		if got := forRepair(cause).Fix; strings.Contains(got, "apply the bundle") != want || !strings.HasPrefix(got, fix) || cause.Fix != fix {
			t.Errorf("%q became %q", fix, got)
		}
	}
}
