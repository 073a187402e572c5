// Package engine takes a request from its sources to the cluster: it locks the bundle,
// renders it, observes the cluster, has a plan made, runs that, and records the result.
//
// It decides nothing, and leaves each request about a user's object to the package of its step.
package engine

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/source"
)

// The errors that the root package exports.
var (
	ErrNotConverged = task.ErrNotConverged
	ErrNotFound     = errors.New("not found")
)

// An Engine works on one cluster. It is safe for concurrent use.
type Engine struct {
	client *cluster.Client
	// stateClient reads and writes the state, which is in namespace.
	stateClient *cluster.Client
	namespace   string
	// fallback, if set, holds the state of a caller who may not use namespace.
	fallback string
}

// New returns an engine that keeps its state in a namespace.
func New(client *cluster.Client, namespace string) *Engine {
	return &Engine{client: client, stateClient: client, namespace: namespace}
}

// As returns an engine that does everything through another client, apart from keeping its state.
func (e *Engine) As(client *cluster.Client) *Engine {
	return &Engine{client: client, stateClient: e.stateClient, namespace: e.namespace, fallback: e.fallback}
}

// A Request asks for a run, or for its plan.
type Request struct {
	Name string
	// Read yields the objects, and is called again if another run came between. Without it they are a stored revision's.
	// It is given what the engine knows of the target, and fills in the rest.
	Read func(ctx context.Context, target source.Target) (*input.Input, error)
	// Revision is the one to roll back to or, in another run without Read, the one that has to be the latest. It may be 0.
	Revision int
	Options  plan.Options
	// Coordinator is nil unless an agent asks.
	Coordinator Coordinator

	// The rest is for a bundle of a platform.

	// Client, if set, does all but keep the state, as another user.
	Client *cluster.Client
	// Takes, if set, chooses the kinds that the bundle may prune.
	Takes func(schema.GroupKind) bool
}

// Store returns the state namespace.
func (e *Engine) Store() *inventory.Store { return inventory.NewStore(e.stateClient, e.namespace) }

// A notFound is an ErrNotFound that says what is missing.
type notFound string

func (n notFound) Error() string { return string(n) }
func (notFound) Unwrap() error   { return ErrNotFound }
