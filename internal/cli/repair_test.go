package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway"
)

func TestARepairThatIsDeclinedLateDoesNotClaimToHaveChangedNothing(t *testing.T) {
	for made := range 2 {
		view := &repairView{app: newApp("slipway", nil, io.Discard, io.Discard)}
		result := &slipway.RepairResult{Result: slipway.Result{Objects: make([]slipway.Outcome, made)}}
		if err := view.conclude(result, errDeclined); err == nil || strings.Contains(err.Error(), "nothing was changed") != (made == 0) {
			t.Errorf("after %d repairs: got %v", made, err)
		}
	}
}
