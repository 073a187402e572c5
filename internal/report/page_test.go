package report

import (
	"slices"
	"testing"
)

func TestACommandIsNotWrappedAwayFromItsFlags(t *testing.T) {
	for text, want := range map[string][]string{
		"to remove it for good, run `slipway delete web --context prod`, and then apply again": {"to remove it for", "good, run", "`slipway delete web --context prod`,", "and then apply again"},
		"delete it with: kubectl delete pod/web -n shop --context prod":                        {"delete it with:", "kubectl delete pod/web -n shop --context prod"},
		"until then, helm uninstall would delete them":                                         {"until then, helm", "uninstall would", "delete them"},
	} {
		if got := wrap(text, minWrap); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
