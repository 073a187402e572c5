package plan

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Plan is a graph of steps. It is plain data, holds no object's content, and is not changed once it is made.
type Plan struct {
	Bundle    string
	Operation Operation
	// Namespace is the default namespace to record.
	Namespace string
	// Steps lists every step after those that it needs.
	Steps []*Step
	// Unverified lists the objects whose readiness is not waited for.
	Unverified []manifest.ID
	// Unproven is true if the degree of waiting lets the run converge without having seen its objects work.
	Unproven bool
	// Stranded lists the CRDs whose objects need a dead conversion webhook to leave a version that goes.
	Stranded []manifest.ID
	// BacksUp is true if the run may take away something that has to be saved first.
	BacksUp  bool
	Warnings []event.Cause
	// Refusals stop the run before its first write.
	Refusals []event.Cause
	// Invalid objects stop only what needs them. ForReview and ForRun each put them in their place.
	Invalid []Invalid
}

// A Step is one write, wait or probe.
type Step struct {
	// Index is its place in Plan.Steps.
	Index  int
	Action event.Action
	// ID is zero for a step that is about no single object.
	ID manifest.ID
	// UID is that of the object which the step changes or deletes, or "" if the plan saw none.
	UID     types.UID
	Change  event.Change
	Summary string
	Needs   []Need
	// Hints are the steps that it probably relies on, without waiting for them.
	Hints []StepRef
	// Priority is higher the more has yet to follow the step.
	Priority int
	// Cause is set when it is known beforehand why it would fail or keep its object.
	Cause *event.Cause
	// Refusal is set when it must not run, although the rest of the plan may.
	Refusal *event.Cause
	// BackendNeeds is true when a backend of the bundle cannot start without it.
	BackendNeeds bool

	// UsesInstalled is true for an apply step that at most adds the bundle to the users of a CRD.
	UsesInstalled bool
	// For lists the objects of the bundle for whose sake the step changes another.
	For []manifest.ID
	// Takes lists what the object of an apply step gets from those that make way for it.
	Takes []Exclusive
	// Expansion is set on an expand step.
	Expansion *Expansion

	// Record is what a delete or yield step deletes. It is nil where that is a hook of this run.
	Record *state.Record
	// Deletion is zero for a delete step that does no more than delete.
	Deletion event.Deletion
	// Retains is true for a delete step whose object stays in the bundle.
	Retains bool
	// Position is how many of a recreated workload's old pods go before that of a delete step.
	Position int
	// DeletesIfFailed is true for the wait on a hook that asks to be deleted when it fails.
	DeletesIfFailed bool
	// Claims are those that an apply step takes over, or that a retire step ends.
	Claims []claim.Claim
	// NextOwner gets the object of an unmark step. It is zero for a shared CRD, which the bundle only leaves.
	NextOwner claim.NextOwner
	// AddsProbeWebhooks is true for a probe that may add probe webhooks to its
	// registration. A probe of what is unchanged and was proven writes nothing.
	AddsProbeWebhooks bool
	// Webhooks names those that a relax step lets fail open.
	Webhooks []string
	// OldPaths holds, for a drain step, the live webhooks whose paths the new pods may not serve.
	OldPaths []wiring.Endpoint
	// NextCAs holds, by the name of its endpoint, each CA that a trust step adds.
	NextCAs map[string][]byte
	// Migration is set on a migrate step that the user asked for by itself.
	Migration *Migration
}

// A StepRef names a step of the same plan or, in a platform, of another bundle's.
type StepRef struct {
	// Bundle is "" for the same plan.
	Bundle string
	// Step is its index.
	Step int
}

// A Need is a step that has to be done first.
type Need struct {
	StepRef
	Reason string
	// Unless lists workloads that may not start without the step that has this
	// need. It is waived once a pod of theirs crashes, or has run for Grace
	// without becoming ready; a zero Grace follows the pod's readiness probe.
	Unless []manifest.ID
	Grace  time.Duration
	// Admission is true if the need is that a webhook sees an object.
	Admission bool
}

// Writes reports whether the step changes the cluster, leaving probe webhooks aside.
func (s *Step) Writes() bool {
	switch s.Action {
	case event.ActionApply:
		return s.Change != event.Unchanged
	case event.ActionDelete:
		return !s.Retains || !s.Record.Retained
	case event.ActionWait, event.ActionDrain, event.ActionProbe, event.ActionCheck, event.ActionRoundTrip, event.ActionGate:
		return false
	}
	return true
}

// Pending reports whether the run would change the cluster.
func (p *Plan) Pending() bool { return slices.ContainsFunc(p.Steps, (*Step).Writes) }

// With returns a copy of the plan that has further warnings and refusals.
func (p *Plan) With(warnings, refusals []event.Cause) *Plan {
	longer := *p
	longer.Warnings, longer.Refusals = slices.Concat(p.Warnings, warnings), slices.Concat(p.Refusals, refusals)
	return &longer
}

// clone returns a copy of the plan whose steps are copies too.
func (p *Plan) clone() *Plan {
	copied := *p
	copied.Steps = make([]*Step, len(p.Steps))
	for i, step := range p.Steps {
		copied.Steps[i] = new(*step)
	}
	return &copied
}

// ForReview returns a copy in which a lack of rights is a warning, since whoever reads a plan need not be the one who runs it.
// It shows invalid objects as refusals.
func (p *Plan) ForReview() *Plan {
	review := *p.invalidAsRefusals()
	refusals := review.Refusals
	review.Warnings, review.Refusals = slices.Clone(p.Warnings), nil
	for _, cause := range refusals {
		if cause.ID == event.IDForbidden {
			review.Warnings = append(review.Warnings, cause)
		} else {
			review.Refusals = append(review.Refusals, cause)
		}
	}
	return &review
}

// Takeovers returns the claims of other tools and bundles that the run takes over, in a stable order.
func (p *Plan) Takeovers() (claims []claim.Claim) {
	for _, step := range p.Steps {
		for _, c := range step.Claims {
			if step.Action == event.ActionApply {
				claims = appendNew(claims, c)
			}
		}
	}
	slices.SortFunc(claims, compareClaims)
	return claims
}

func compareClaims(a, b claim.Claim) int { return cmp.Compare(a.String(), b.String()) }

// An Index finds the steps of a plan by their objects.
type Index map[stepKey]*Step

type stepKey struct {
	id     manifest.ID
	action event.Action
}

// Index returns the index of the steps that are about an object.
func (p *Plan) Index() Index {
	index := make(Index, len(p.Steps))
	for _, step := range p.Steps {
		if step.ID != (manifest.ID{}) {
			index[stepKey{step.ID, step.Action}] = step
		}
	}
	return index
}

// Step returns an object's step of some action, or nil.
func (x Index) Step(id manifest.ID, action event.Action) *Step { return x[stepKey{id, action}] }
