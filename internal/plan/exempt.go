package plan

import (
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Members holds a bundle's declared objects as true, and those that are only recorded as false.
type Members map[manifest.ID]bool

// MembersOf returns the members of a bundle.
func MembersOf(bundle *Bundle, records []state.Record) Members {
	members := make(Members, len(bundle.Items))
	for _, record := range records {
		members[record.ID] = false
	}
	for _, item := range bundle.Items {
		members[item.ID] = true
	}
	return members
}

// A Refused is a request that a dead webhook has failed.
type Refused struct {
	// Essential is true for Slipway's own state, for the contents of a terminating namespace, and for all of a delete.
	Essential bool
	// BackendNeeds is true if a backend needs it to start, and the webhook has not answered since the run began.
	BackendNeeds bool
}

// MayExempt allows only the bundle's own webhooks to be passed, and only by what
// fixes them, or by anything if they are on their way out.
func (m Members) MayExempt(e wiring.Endpoint, request Refused) bool {
	declared, owned := m[e.Owner]
	served, ownService := m[e.Service]
	dropped := !declared && (owned || !served)
	return e.FailClosed && (owned || ownService) && (request.Essential || request.BackendNeeds || dropped)
}
