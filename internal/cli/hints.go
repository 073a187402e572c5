package cli

import (
	"context"
	"strings"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/diagnose"
)

// hint adds to a fix what only the command line can know: the engine knows no
// add-on by name, and so not that a command installs this one with the cure built in.
func (a *app) hint(cause *slipway.Cause) {
	if diagnose.ID(cause.ID) == diagnose.LockRefused && cause.Object != nil && strings.Contains(cause.Object.Name, "cert-manager") {
		cause.Fix += "; or use: " + a.name + " install cert-manager --platform managed-kube-system"
	}
}

func (a *app) hintAll(causes []slipway.Cause) {
	for i := range causes {
		a.hint(&causes[i])
	}
}

// hinted returns call with hints in its refusals.
func (a *app) hinted(call run) run {
	return func(ctx context.Context, onEvent func(slipway.Event)) (*slipway.Result, error) {
		result, err := call(ctx, onEvent)
		if result != nil {
			a.hintAll(result.Refusals)
		}
		return result, err
	}
}
