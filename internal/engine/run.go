package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/state"
)

// farewell bounds each of the writes that end a run, which happen also after a cancellation.
const farewell = 10 * time.Second

var errLockLost = errors.New("the bundle's lock was lost, so another run may be at work")

// A run is one execution of a plan.
type run struct {
	*groundwork
	*reporter
	engine *Engine
	client *cluster.Client
	store  *inventory.Store
	exemptions

	// queued is true if another run held the lock at first.
	queued bool
	plan   *plan.Plan
	// refused holds the objects that a resident's run must not write.
	refused map[manifest.ID]*event.Cause
	prober  *probe.Prober
	backup  *backup.File
	// life outlasts the steps, for what they share.
	life      context.Context
	scheduler *scheduler
	// perform, if set, runs every step: a wait and a repair bring their own actions.
	perform action
	actions map[event.Action]action

	family    func() *family
	feeds     memo[kube.Ref, *cluster.Feed]
	lookups   memo[schema.GroupVersionKind, reply[*kinds.Resource]]
	catalogs  memo[struct{}, reply[*kinds.Catalog]]
	findings  memo[string, *diagnose.Finding]
	valuables memo[string, reply[dependents]]
	children  memo[string, reply[dependents]]
	users     memo[string, reply[usersByID]]
	sweeps    memo[struct{}, error]

	mu sync.Mutex
	// written holds each object as its apply left it.
	written map[manifest.ID]*written
}

// written is what is remembered of an applied object.
type written struct {
	ref    kube.Ref
	record state.Record
	// owned is false for what is only created, or shared with its owner.
	owned bool
	// object is kept only where a later step looks at it.
	object *unstructured.Unstructured
}

// Run applies, rolls back or deletes a bundle. Its result is never nil.
func (e *Engine) Run(ctx context.Context, request Request) (*event.Result, error) {
	g, err := e.prepare(ctx, request)
	if err != nil {
		return &event.Result{Bundle: request.Name}, err
	}
	r := e.newRun(g)
	if g.absent() && !r.lockLeft(ctx) {
		r.warn(e.nothingToDelete(g.Name))
		return &event.Result{Bundle: g.Name, Converged: true, Warnings: r.warnings}, nil
	}
	result := &event.Result{Bundle: g.Name}
	err = r.locked(ctx, func(ctx context.Context) error { return r.converge(ctx, result) })
	result.Warnings = r.warnings
	return result, r.redactor.Error(err)
}

func (e *Engine) newRun(g *groundwork) *run {
	r := &run{groundwork: g, engine: e, reporter: &reporter{sink: g.OnEvent, redact: g.redactor}, written: map[manifest.ID]*written{}}
	r.client = e.client.WithWarnings(r.serverWarning)
	r.store = e.store()
	r.store.Retry = r.retryState
	r.know(g.bundle, g.inventory.Records)
	return r
}

func (g *groundwork) absent() bool {
	return g.Options.Operation == plan.Delete && !g.stored
}

func (e *Engine) nothingToDelete(name string) event.Cause {
	return event.Cause{ID: "no-bundle", Message: e.noBundle(name).Error() + ", so there is nothing to delete", Fix: "`slipway list` shows the bundles"}
}

func (r *run) converge(ctx context.Context, result *event.Result) error {
	if err := r.replan(ctx); err != nil {
		return err
	}
	if err := r.revive(ctx); err != nil {
		return err
	}
	for _, warning := range r.plan.Warnings {
		r.warn(warning)
	}
	if r.Coordinator != nil {
		r.refused = r.plan.Confine()
	}
	result.Refusals = r.redactor.Causes(slices.Concat(input.Causes("bad-input", r.faults), r.plan.Refusals))
	if len(r.plan.Refusals) > 0 {
		return refused(r.plan)
	}
	if err := r.openBackup(); err != nil {
		return err
	}
	defer r.closeBackup(result)
	if err := r.writeAhead(ctx); err != nil {
		return err
	}
	r.execute(ctx, result)
	if errors.Is(context.Cause(ctx), errLockLost) {
		result.Converged = false
		return fmt.Errorf("%w: %w", ErrNotConverged, errLockLost)
	}
	if err := lastly(ctx, func(ctx context.Context) error { return r.writeBack(ctx, result) }); err != nil {
		result.Converged = false
		return errors.Join(failed(ctx, result), err)
	}
	return failed(ctx, result)
}

// replan starts from what the lock's last holder left.
func (r *run) replan(ctx context.Context) (err error) {
	before := r.inventory.Summary()
	if err := r.engine.load(ctx, r.groundwork); err != nil {
		return err
	}
	if after := r.inventory.Summary(); r.queued || after.Latest.Number != before.Latest.Number || after.Latest.Converged != before.Latest.Converged {
		if r.catalog, err = r.client.Discover(ctx); err != nil {
			return err
		}
	}
	r.plan, err = r.engine.plan(ctx, r.groundwork, false)
	return err
}

// execute runs the plan's steps, and fills in how each object fared.
func (r *run) execute(ctx context.Context, result *event.Result) {
	life, end := context.WithCancel(ctx)
	defer end()
	r.life = life
	r.redactStoredLater(ctx)
	r.prober = probe.NewProber(r.client, r.plan.World, r.engine.namespace, r.plan.Snapshot.NamespaceLabels())
	r.family = sync.OnceValue(func() *family { return newFamily(r.client, r.plan.Draft) })
	r.actions, r.scheduler = actions(), newScheduler(r)
	r.planned(len(r.plan.Steps))
	r.scheduler.run(ctx)
	result.Objects, result.Converged = r.outcomes()
}

func failed(ctx context.Context, result *event.Result) error {
	switch {
	case result.Converged:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ErrNotConverged, context.Cause(ctx))
	}
	return ErrNotConverged
}

func (r *run) applied(id manifest.ID) *written {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.written[id]
}
