package repair

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/diagnose"
)

func TestOnlyANewCAOrAddressMendsARegistration(t *testing.T) {
	for _, cure := range []diagnose.Cure{diagnose.InjectCA{}, diagnose.Repoint{}} {
		if !mends(cure) {
			t.Errorf("%T does not mend", cure)
		}
	}
	for _, cure := range []diagnose.Cure{diagnose.Exempt{}, diagnose.Reapply{}, diagnose.RemoveFinalizer{}, diagnose.RestoreVersion{}} {
		if mends(cure) {
			t.Errorf("%T mends", cure)
		}
	}
}
