// Package engine observes a cluster, has a plan made, and runs its steps as a
// graph: each starts the moment that its own needs are met.
//
// It holds the effects and none of the decisions. It may import every package
// under internal but report and cli.
package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/state"
)

// The errors that the root package exports.
var (
	ErrNotConverged = errors.New("not converged")
	ErrNotFound     = errors.New("not found")
)

// An Engine works on one cluster. It is safe for concurrent use.
type Engine struct {
	client *cluster.Client
	// keeper reads and writes the state.
	keeper *cluster.Client
	// namespace holds the state.
	namespace string
}

// New returns an engine that keeps its state in a namespace.
func New(client *cluster.Client, namespace string) *Engine {
	return &Engine{client: client, keeper: client, namespace: namespace}
}

// A Request asks for a run, or for its plan.
type Request struct {
	Name string
	// Read yields the objects. A delete has none, and a rollback names a Revision instead.
	Read     func(ctx context.Context, revision int) (*input.Input, error)
	Revision int
	Options  plan.Options
	// Backup is the file for deleted data, or "" for a new one in the user's state folder.
	Backup  string
	OnEvent func(event.Event)
	// Coordinator is nil unless an agent asks.
	Coordinator Coordinator
}

// A groundwork is what is known before the lock is taken and anything is written.
type groundwork struct {
	Request
	input     *input.Input
	bundle    *plan.Bundle
	inventory *inventory.Inventory
	// stored is false while the inventory exists only here.
	stored  bool
	catalog *kinds.Catalog
	version *version.Version
	// redactor masks all that is told of the run.
	redactor *redact.Redactor
	// storedSecrets reads the secret values of the stored revisions. It is nil once the redactor has them.
	storedSecrets func(context.Context) (redact.Known, error)
	// faults are why a resident's run left objects of the input out.
	faults manifest.Problems
}

func (e *Engine) store() *inventory.Store { return inventory.NewStore(e.keeper, e.namespace) }

// plan observes the cluster, and plans with all that can be checked beforehand.
func (e *Engine) plan(ctx context.Context, g *groundwork, others bool) (_ *plan.Plan, err error) {
	defer func() { err = g.redactor.Error(err) }()
	draft, err := e.draft(ctx, g)
	if err != nil {
		return nil, err
	}
	if err := e.inquire(ctx, draft, others); err != nil {
		return nil, err
	}
	p := draft.Build()
	p.Warnings = slices.Concat(g.input.Warnings, p.Warnings)
	if p.Pending() || len(p.Refusals) > 0 {
		if err := g.redactStored(ctx); err != nil {
			return nil, err
		}
	}
	return p, e.preflight(ctx, p)
}

func (e *Engine) draft(ctx context.Context, g *groundwork) (*plan.Draft, error) {
	known := g.inventory.State()
	known.Records = plan.Normalize(known.Records, g.catalog)
	g.bundle.Sources = g.input.Sources
	snapshot := plan.NewSnapshot(time.Now(), g.catalog, g.version)
	g.confer(ctx, known.Records)
	g.recall(snapshot, known.Records)
	if err := e.observe(ctx, snapshot, g.bundle, known.Records); err != nil {
		return nil, err
	}
	e.redactLive(g, snapshot)
	return plan.NewDraft(g.bundle, known, snapshot, g.Options), nil
}

// Plan says what a run would do. It takes no lock.
func (e *Engine) Plan(ctx context.Context, request Request) (*event.Plan, error) {
	g, err := e.prepare(ctx, request)
	if err != nil {
		return nil, err
	}
	p, err := e.plan(ctx, g, true)
	if err != nil {
		return nil, err
	}
	if g.absent() {
		p.Warnings = append(p.Warnings, e.nothingToDelete(g.Name))
	}
	// Whoever reads a plan need not be the one who applies it.
	p.Refusals = slices.DeleteFunc(p.Refusals, func(cause event.Cause) bool {
		if cause.ID == "forbidden" {
			p.Warnings = append(p.Warnings, cause)
		}
		return cause.ID == "forbidden"
	})
	return g.redactor.Plan(p.Export()), refused(p)
}

// PlanOffline says what a run would do on an empty cluster.
func PlanOffline(ctx context.Context, request Request, stateNamespace string) (*event.Plan, error) {
	input, err := request.Read(ctx, 0)
	if err != nil {
		return nil, err
	}
	redactor := input.Redactor()
	p, err := Offline(ctx, plan.Target{Name: request.Name, Namespace: input.Namespace, StateNamespace: stateNamespace}, input, request.Options)
	if err != nil {
		return nil, redactor.Error(err)
	}
	return redactor.Plan(p.Export()), refused(p)
}

func refused(p *plan.Plan) error {
	if len(p.Refusals) == 0 {
		return nil
	}
	return fmt.Errorf("%w: the checks before the first write stop the run", ErrNotConverged)
}

// Offline makes the plan for an empty cluster. It takes over the input's objects.
func Offline(ctx context.Context, target plan.Target, input *input.Input, options plan.Options) (*plan.Plan, error) {
	bundle, err := plan.NewBundle(target, input.Objects, nil)
	if err != nil {
		return nil, err
	}
	p := plan.NewDraft(bundle, state.Bundle{}, plan.NewSnapshot(time.Now(), nil, nil), options).Build()
	p.Warnings = slices.Concat(input.Warnings, p.Warnings)
	foresee(ctx, nil, p)
	return p, nil
}
