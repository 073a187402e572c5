package await

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/ready"
)

// reactionTime is how long a controller gets to report on a change, if its status names no generation.
// It is short, because a controller that finds all well writes nothing, and that costs the whole time.
const reactionTime = 2 * time.Second

const noReaction = "its status is still from before the change"

// leftOver reports whether the run has changed the object's spec, and its status does not show that this was seen.
func (w *watcher) leftOver() bool {
	before := w.planner.Snapshot.Live[w.task.Step.ID]
	changed := before != nil && before.GetUID() == w.written.GetUID() && before.GetGeneration() < w.written.GetGeneration()
	return changed && w.planner.Health.LeftOver(w.written, w.live, w.conditions)
}

// leftOverWarning returns nil unless the object counts as ready only by a status that no controller has written since the change.
func (w *watcher) leftOverWarning() *event.Cause {
	if !w.leftOver() || !ready.SameStatus(w.written, w.live) {
		return nil
	}
	return w.task.Cause("status-unchanged", w.task.Step.ID.String()+" is unverified: it was ready before the change, and its status does not show whether its controller has seen the change",
		"look again with "+advice.Slipway.Quoted("status "+w.planner.Bundle.Name)+"; to compare its status with its spec, "+advice.Pass(advice.HealthCheckExprs))
}
