package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Goal is an API to wait for: that of some groups, or of a bundle. The fields
// after those two hold what a caller knows about one add-on.
type Goal struct {
	Groups []string
	Bundle string

	// Kinds must be served, and a webhook in each of the Roles must name a group.
	Kinds []schema.GroupKind
	Roles []wiring.Role
	// Refused is an object that only the API's validating webhook rejects. Its
	// denial is the proof for a caller who may not read the registrations.
	Refused *unstructured.Unstructured
	// Rehearsal, if set, follows once the API answers.
	Rehearsal *Rehearsal
}

// A Rehearsal shows that an add-on's controller works. Its samples are created
// for real, have to become ready, and are deleted again.
type Rehearsal struct {
	Summary string
	// Samples are created in this order. The last is the one that matters.
	Samples []*unstructured.Unstructured
	// Products are the kinds of which the controller makes objects beside the last
	// sample, with names that start with its own.
	Products []kinds.Resource
}

// ID names the goal in events and results.
func (g Goal) ID() manifest.ID {
	if g.Bundle != "" {
		return bundleID(g.Bundle)
	}
	return manifest.ID{Kind: "APIGroup", Name: g.Groups[0]}
}

// bundleID stands for a bundle where a step needs an object.
func bundleID(name string) manifest.ID { return manifest.ID{Kind: "Bundle", Name: name} }

// Await returns the plan that waits for a goal. What the API is made of is for
// the step to find out, since none of it need exist yet.
func Await(goal Goal) *Plan {
	p, what := NoBundle(nil).newBuilder(), "the API "+goal.ID().Name
	if goal.Bundle != "" {
		what = "the API of bundle " + goal.Bundle
	}
	answers := p.add(goal.ID(), event.ActionProbe, "wait until "+what+" responds")
	if r := goal.Rehearsal; r != nil {
		p.add(manifest.IDOf(r.Samples[len(r.Samples)-1]), event.ActionRehearse, r.Summary).need(answers, wiring.Phase, what+" responding")
	}
	p.sort()
	return p.finish()
}

// NoBundle returns the planner of a run that is about no bundle. The server's version may be nil.
func NoBundle(server *version.Version) *Planner {
	return NewPlanner(&Bundle{}, state.Bundle{}, NewSnapshot(time.Time{}, &kinds.Catalog{}, server), Options{})
}

// Recorded returns the objects of some kinds among records, apart from hooks.
func Recorded(records []state.Record, resources ...kinds.Resource) (ids []manifest.ID) {
	for _, record := range records {
		if !record.Hook && wiring.Is(record.ID, resources...) {
			ids = append(ids, record.ID)
		}
	}
	return ids
}
