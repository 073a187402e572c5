package repair

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/diagnose"
)

func TestOnlyANewCAOrAddressFixesARegistration(t *testing.T) {
	for _, fix := range []diagnose.AutoFix{diagnose.InjectCA{}, diagnose.Repoint{}} {
		if !correctsEndpoint(fix) {
			t.Errorf("%T does not mend", fix)
		}
	}
	for _, fix := range []diagnose.AutoFix{diagnose.Exempt{}, diagnose.Reapply{}, diagnose.RemoveFinalizer{}, diagnose.RestoreVersion{}} {
		if correctsEndpoint(fix) {
			t.Errorf("%T mends", fix)
		}
	}
}
