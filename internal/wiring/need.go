package wiring

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A State is how far an object has come.
type State int

// The states, in the order in which an object reaches them.
const (
	Exists State = iota
	// Ready means that its own status says so: rolled out, established, issued.
	Ready
	// Answers means that the API server gets answers from the endpoints that it registers.
	Answers
)

// A Node is an object in a state.
type Node struct {
	ID    manifest.ID
	State State
}

// A Tier ranks needs. Where they form a cycle, the one of the latest tier gives way.
type Tier int

// The tiers, the firmest first.
const (
	// Phase orders the steps of one object.
	Phase Tier = iota
	// Structure is what the API server or the kubelet insists on.
	Structure
	// Upgrade is the order that keeps a running add-on answering.
	Upgrade
	DependsOn
	// Hint is never waited for. It says what an object probably relies on to
	// become ready, so that nothing holds that back on the object's account, and
	// so that a failure there explains a stall here.
	Hint
	PreHook
	// CustomAdmission ranks above waves: an add-on's own kinds mean nothing before its webhook.
	CustomAdmission
	// Preferred spares a pod a restart.
	Preferred
	Wave
	BuiltinAdmission
	// Policy holds an object until the policies that may be about it are in force.
	Policy
	// PostHook comes last, since a hook may be what makes a webhook answer.
	PostHook
)

// A Need says that From can be reached only after To.
type Need struct {
	From, To Node
	Tier     Tier
	// Reason names To, and says why.
	Reason string
	// Unless lists workloads that may not start without From. The need is
	// waived when one of them runs and fails to become ready.
	Unless []manifest.ID
}

// A rule adds the needs of one kind of wiring.
type rule func(w *World, add func(Need))

// Needs returns what the world's objects need from one another. Only a need
// that the user wrote down can lead out of the world.
func (w *World) Needs() (needs []Need) {
	w.EachNeed(func(n Need) { needs = append(needs, n) })
	return needs
}

// EachNeed is Needs for a caller who keeps none.
func (w *World) EachNeed(visit func(Need)) {
	add := func(n Need) {
		if n.From != n.To && (w.byID[n.To.ID] != nil || n.Tier == DependsOn) && !w.Ignores(n.From.ID, n.To.ID) {
			visit(n)
		}
	}
	for _, rule := range []rule{
		needNamespace, needAPI, needRole, needTokenAccount, needStorageClass,
		needAccount, needPodInputs, needNamespacePolicies, needWatchedKinds,
		needBackend, needAggregatedRoute, needCA, needSecretMakers, needMatchedKinds,
		needAdmission, needAdmissionPolicies, needRuntimeWebhooks, needTemplate, needPolicies, hintControllers, hintReferences, needDependencies,
	} {
		rule(w, add)
	}
}

// Uses returns the needs that order a removal. An object works without the policies that may apply to it.
func (w *World) Uses() []Need {
	return slices.DeleteFunc(w.Needs(), func(n Need) bool { return n.Tier == Policy })
}

// Ignores reports whether the user dropped the needs of one object for another.
func (w *World) Ignores(from, to manifest.ID) bool {
	patterns, _ := ignoredNeeds(w.byID[from]) // Check reports the error
	return slices.ContainsFunc(patterns, func(p Pattern) bool { return p.Matches(to) })
}

// IDs returns the identities of workloads.
func IDs(workloads []*Workload) []manifest.ID {
	ids := make([]manifest.ID, len(workloads))
	for i, w := range workloads {
		ids[i] = w.ID
	}
	return ids
}

func structural(from manifest.ID, to Node, why string) Need {
	return Need{From: Node{from, Exists}, To: to, Tier: Structure, Reason: to.ID.String() + ", " + why}
}
