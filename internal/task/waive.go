package task

import (
	"cmp"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// supplyGrace is how long a backend may lack its CA or its key before unlikely suppliers are let past its webhook.
const supplyGrace = 15 * time.Second

// MayWaive reports whether some step waits for a workload that may be waiting for it.
func (t *Task) MayWaive(workload manifest.ID) bool {
	return slices.ContainsFunc(t.run.waivable[workload], func(n need) bool { return t.run.graph.Waits(n.step, n.place) })
}

// Waive starts the steps that a stalled workload may be waiting for, as far as they are due.
func (t *Task) Waive(workload manifest.ID, due func(*plan.Step, plan.Need) bool) {
	for _, n := range t.run.waivable[workload] {
		other := t.run.all[n.step]
		waived := other.Step.Needs[n.place]
		if !t.run.graph.Waits(n.step, n.place) || !due(other.Step, waived) {
			continue
		}
		if waived.Admission {
			t.Warn(other.Cause("admission-waived", other.Step.ID.String()+" is applied without waiting for "+waived.Reason+": "+workload.String()+" is not ready, and may need it to start", ""))
		}
		t.run.graph.Waive(n.step, n.place)
	}
}

// LetAhead lets the chosen steps start without waiting for this one.
func (t *Task) LetAhead(chosen func(*plan.Step) bool) {
	for _, other := range t.run.all {
		for place, n := range other.Step.Needs {
			needed := n.Step == t.Step.Index && cmp.Or(n.Bundle, other.run.Plan.Bundle) == t.run.Plan.Bundle
			if needed && chosen(other.Step) && t.run.graph.Waits(other.node, place) {
				t.run.graph.Waive(other.node, place)
			}
		}
	}
}

// StartSuppliers waives the admission of the workloads that could supply what a backend has lacked since some time.
func (t *Task) StartSuppliers(backend manifest.ID, since time.Time) {
	if time.Since(since) > supplyGrace {
		t.Waive(backend, func(step *plan.Step, need plan.Need) bool { return need.Admission && wiring.RunsPods(step.ID) })
	}
}
