package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/source"
)

// reviewTime bounds an access review. A cluster that does not answer is for the work after it to report.
const reviewTime = 5 * time.Second

// WithFallback returns an engine that keeps its state in another namespace if the caller may not use its own.
func (e *Engine) WithFallback(namespace string) *Engine {
	other := *e
	if namespace != e.namespace {
		other.fallback = namespace
	}
	return &other
}

// in returns an engine that keeps its state in a namespace, and has no fallback.
func (e *Engine) in(namespace string) *Engine {
	return &Engine{client: e.client, stateClient: e.stateClient, namespace: namespace}
}

// StateNamespace returns the namespace that holds the engine's state.
func (e *Engine) StateNamespace() string { return e.namespace }

// Scope returns the namespaces that doctor and repair take for the caller's own. Without a tenant's, it is the engine's.
func (e *Engine) Scope(tenant string) examine.Scope {
	return examine.Scope{State: e.namespace, Tenant: cmp.Or(tenant, e.fallback, e.namespace)}
}

// denied reports whether the caller is known not to be allowed a verb on the Secrets of a namespace.
func (e *Engine) denied(ctx context.Context, verb, namespace string) bool {
	ctx, cancel := context.WithTimeout(ctx, reviewTime)
	defer cancel()
	allowed, err := e.stateClient.May(ctx, verb, kube.In(kinds.Secret, namespace))
	return !allowed && err == nil
}

// ForCaller returns the engine whose state the caller can read, for work that is about no one bundle.
func (e *Engine) ForCaller(ctx context.Context) *Engine {
	if e.fallback != "" && e.denied(ctx, "list", e.namespace) && !e.denied(ctx, "list", e.fallback) {
		return e.in(e.fallback)
	}
	return e
}

// locate loads a bundle's inventory, and decides in which namespace it is or will be. To find it in the usual one takes no extra request.
// It returns a bundle even with an error.
func (e *Engine) locate(ctx context.Context, request Request) (*storedBundle, error) {
	usual, tenant := storedIn(e.Store(), request.Name), storedIn(e.in(e.fallback).Store(), request.Name)
	err := usual.load(ctx)
	forbidden := kube.Is(err, kube.Forbidden)
	if usual.found || e.fallback == "" || err != nil && !forbidden {
		return usual, err
	}
	readOnly, mayNotCreate := request.Options.Operation == "", false
	var review sync.WaitGroup
	review.Go(func() { mayNotCreate = !readOnly && !forbidden && e.denied(ctx, "create", e.namespace) })
	failure := tenant.load(ctx)
	review.Wait()
	if kube.Is(failure, kube.Forbidden) && forbidden {
		return usual, fmt.Errorf("you may not read the Secrets in namespace %s or %s, where the inventory of bundle %s would be; %s with a namespace in which you may manage Secrets and Leases",
			e.namespace, e.fallback, request.Name, advice.Pass(advice.TenantNamespace))
	} else if kube.Is(failure, kube.Forbidden) {
		return usual, nil
	}
	exists := tenant.found || failure != nil
	switch {
	case forbidden, exists && readOnly:
	case readOnly:
		return usual, nil
	case mayNotCreate:
		if !exists && e.denied(ctx, "create", e.fallback) {
			return usual, nil
		}
	case tenant.found:
		// Whoever may write to that namespace decides what the inventory holds, so it is not run with an administrator's rights unasked.
		return usual, fmt.Errorf("bundle %s has its inventory in namespace %s; %s to work on it, or %s for a separate bundle of the same name",
			request.Name, e.fallback, advice.Pass(advice.StateNamespace.With(e.fallback)), advice.StateNamespace.With(e.namespace))
	default:
		return usual, nil
	}
	if !exists && request.Read != nil {
		tenant.warnings = []event.Cause{{
			ID:      "state-namespace",
			Message: fmt.Sprintf("the inventory of bundle %s is kept in namespace %s, since you may not use %s", request.Name, e.fallback, e.namespace),
		}}
	}
	return tenant, failure
}

// find is locate for a bundle that has to exist.
func (e *Engine) find(ctx context.Context, name string) (*storedBundle, error) {
	stored, err := e.locate(ctx, Request{Name: name})
	if err == nil && !stored.found {
		err = stored.noBundle()
	}
	return stored, err
}

// Target returns what a run would tell a bundle's sources of its state, for a caller who reads them itself.
func (e *Engine) Target(ctx context.Context, name string) (source.Target, error) {
	stored, err := e.locate(ctx, Request{Name: name})
	return stored.target(), err
}

// List describes every bundle whose inventory the caller may read, by name.
func (e *Engine) List(ctx context.Context) ([]event.Summary, error) {
	summaries, err := e.Store().List(ctx)
	if e.fallback == "" || err != nil && !kube.Is(err, kube.Forbidden) {
		return summaries, err
	}
	more, failure := e.in(e.fallback).Store().List(ctx)
	switch {
	case !kube.Is(failure, kube.Forbidden):
		more = append(more, summaries...)
		slices.SortStableFunc(more, func(a, b event.Summary) int { return cmp.Compare(a.Name, b.Name) })
		return more, failure
	case err != nil:
		return nil, fmt.Errorf("%w; %s with a namespace in which you may list Secrets", err, advice.Pass(advice.TenantNamespace))
	}
	return summaries, nil
}
