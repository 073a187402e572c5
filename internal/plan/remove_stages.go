package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A stage is one turn of a removal. Each starts when the one before it is done.
type stage int

const (
	deadRegistrations stage = iota
	customObjects
	storedObjects
	validations
	conversions
	registrations
	revocations
	dangling
	workloads
	leftovers
	leases
	remainder
	definitions
	namespaces
	stages
)

var stageReasons = [stages]string{
	deadRegistrations: "the webhooks that are down deleted first, because they would block the deletion",
	revocations:       "the workloads' permission to create webhook configurations removed first",
	dangling:          "the webhook configurations and APIServices that the add-on created deleted first",
	customObjects:     "the custom resources deleted first, while their controllers and webhooks still run",
	storedObjects:     "the objects of the CRDs deleted first, while their webhooks still run",
	validations:       "the webhooks that could deny the migration of the kept objects deleted first",
	conversions:       "the kept objects migrated first, while their conversion webhook still runs",
	registrations:     "the webhook configurations and APIServices deleted first, so that none is left without a backend",
	workloads:         "the workloads deleted first, because they use it until they stop",
	leftovers:         "any webhook configuration or APIService that the workloads recreated deleted first",
	leases:            "the pods' leader election Leases deleted first",
	remainder:         "the rest of the bundle deleted first",
	definitions:       "the CRDs deleted or kept",
}

// stageOf takes the working registrations that were made at run time.
func (p *builder) stageOf(id manifest.ID, made []*unstructured.Unstructured) stage {
	switch live := p.Snapshot.Live[id]; {
	case p.deadWebhooks(live):
		return deadRegistrations
	case p.letsRegister(live, made):
		return revocations
	case wiring.Is(id, kinds.CRD):
		return definitions
	case wiring.Is(id, kinds.Namespace):
		return namespaces
	case id.Group == kinds.Validating.Group, wiring.Is(id, kinds.APIService):
		return registrations
	case wiring.RunsPods(id):
		return workloads
	case ActedOn(id), live != nil && slices.ContainsFunc(live.GetFinalizers(), addOnFinalizer):
		return customObjects
	}
	return remainder
}

func addOnFinalizer(name string) bool {
	domain, _, _ := strings.Cut(name, "/")
	return strings.Contains(domain, ".") && !strings.HasSuffix(domain, "kubernetes.io")
}

// chainStages starts the removal when the rest of the run has succeeded.
// Registrations go as soon as their successors answer, since a dead one does harm.
func (p *builder) chainStages(turns [stages][]*node) {
	serving, working := p.gate("the new workloads and APIs work"), p.gate("the whole bundle works")
	for _, step := range p.Steps {
		p.beforeRemoval(step, serving, working)
	}
	serving.need(p.preHooks, wiring.Structure, "the pre-"+string(p.Options.Operation)+" hooks")
	working.need(serving, wiring.Phase, serving.Summary)
	var previous *node
	for at, steps := range turns {
		if stage(at) == definitions && p.Options.Operation == Delete {
			previous = p.addPostDeleteHooks(previous)
		}
		if len(steps) == 0 {
			continue
		}
		gate := p.gate(stageReasons[at])
		gate.need(previous, wiring.Phase, summaryOf(previous))
		for _, step := range steps {
			step.need(previous, wiring.Structure, summaryOf(previous))
			if stage(at) == registrations {
				step.need(serving, wiring.Structure, "the new workloads and APIs working")
			} else {
				step.need(working, wiring.Structure, "the rest of the bundle working, because a part that fails may still need it")
			}
			gate.need(step, wiring.Phase, step.Summary)
		}
		previous, p.stages[at], p.stageGates[at] = gate, steps, gate
	}
	p.Steps = slices.DeleteFunc(p.Steps, func(step *node) bool { return p.detachEmpty(step, serving, working) })
}

func summaryOf(step *node) string {
	if step == nil {
		return ""
	}
	return step.Summary
}

// beforeRemoval waits for workloads and APIs whatever --wait says: the removal is a later write that needs them.
func (p *builder) beforeRemoval(step, serving, working *node) {
	if step.Item == nil || p.Options.Operation == Delete || step.Action == event.ActionDelete {
		return
	}
	waits := step.Action == event.ActionWait || step.Action == event.ActionProbe
	switch {
	case step.Action == event.ActionDrain, waits && (p.Exempt(step.Item) || p.backendExempt(step.Item)):
	case step.Action == event.ActionProbe, step.Action == event.ActionArm, waits && wiring.RunsPods(step.ID) && step.Item.Hook == nil:
		serving.need(step, wiring.Phase, step.Summary)
	case p.wanted(step):
		working.need(step, wiring.Phase, step.Summary)
	}
}

// detachEmpty drops the opening gates of a delete that has nothing to wait for.
func (p *builder) detachEmpty(step, serving, working *node) bool {
	if len(serving.Needs) > 0 || len(working.Needs) > 1 {
		return false
	}
	step.Needs = slices.DeleteFunc(step.Needs, func(n edge) bool { return n.Step == serving || n.Step == working })
	return step == serving || step == working
}

// addPostDeleteHooks puts those hooks between the rest and the CRDs and namespaces.
func (p *builder) addPostDeleteHooks(previous *node) *node {
	if len(p.items) == 0 {
		return previous
	}
	gate := p.gate("the delete hooks done and removed")
	gate.need(previous, wiring.Phase, summaryOf(previous))
	for _, item := range p.items {
		if p.phase(item) == after {
			p.writing(item.ID).need(previous, wiring.Structure, "the bundle's objects deleted, because it is a post-delete hook")
		}
		gate.need(p.Step(item.ID, event.ActionDelete), wiring.Phase, item.ID.String()+" done and removed")
	}
	return gate
}
