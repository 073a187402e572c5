package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/slipway-k8s/slipway/source"
)

// Target returns what a run would tell a bundle's sources of its state, for a caller who reads them itself.
func (e *Engine) Target(ctx context.Context, name string) (source.Target, error) {
	j := e.newJob(Request{Name: name})
	err := j.locate(ctx)
	return j.target(), err
}

func (j *job) target() source.Target {
	target := source.Target{Bundle: j.Name, StateNamespace: j.namespace, History: j.Store().History(j.inventory), Discover: j.discovered}
	if target.History.Converged() {
		target.Revision = target.History.Latest().Number
	}
	// All charts see one time, which a saved plan fixes: it may be part of an object's name.
	if target.Now = time.Now(); j.Options.Plan != nil {
		target.Now = cmp.Or(j.Options.Plan.Rendered, target.Now)
	}
	return target
}
