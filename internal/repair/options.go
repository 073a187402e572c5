package repair

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
)

// applyOptions are the options that the causes of an apply may suggest, and that a repair does not have.
var applyOptions = []advice.Term{
	advice.AcceptDataLoss, advice.AllowNamespaceChange, advice.AllowRecreate, advice.AllowShrink, advice.ApplyWithDeleteData, advice.DeleteData,
	advice.HealthCheckExprs, advice.NoHooks, advice.NoPrune, advice.NoWaitFor, advice.ReplaceCRDs, advice.TakeOwnership,
}

// forRepair returns a cause of a bundle's apply, which may be nil, as the user of a repair has to read it.
func forRepair(cause *event.Cause) *event.Cause {
	if cause == nil {
		return nil
	}
	for _, option := range applyOptions {
		if strings.Contains(cause.Fix, option.String()) {
			explained := *cause
			explained.Fix += "; repair does not have this option, so apply the bundle from its sources to use it"
			return &explained
		}
	}
	return cause
}
