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

// inFallback returns the engine of a tenant.
func (e *Engine) inFallback() *Engine {
	return &Engine{client: e.client, stateClient: e.stateClient, namespace: e.fallback}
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
		return e.inFallback()
	}
	return e
}

// locate loads the inventory, and decides in which namespace it is or will be. To find it in the usual one takes no extra request.
func (j *job) locate(ctx context.Context) error {
	err := j.load(ctx)
	forbidden := kube.Is(err, kube.Forbidden)
	if j.stored || j.fallback == "" || err != nil && !forbidden {
		return err
	}
	usual, tenant := j.Engine, j.inFallback()
	readOnly, mayNotCreate := j.Options.Operation == "", false
	var review sync.WaitGroup
	review.Go(func() { mayNotCreate = !readOnly && !forbidden && usual.denied(ctx, "create", usual.namespace) })
	inv, failure := tenant.Store().Load(ctx, j.Name)
	review.Wait()
	if kube.Is(failure, kube.Forbidden) && forbidden {
		return fmt.Errorf("you may not read the Secrets in namespace %s or %s, where the inventory of bundle %s would be; %s with a namespace in which you may manage Secrets and Leases",
			usual.namespace, tenant.namespace, j.Name, advice.Pass(advice.TenantNamespace))
	} else if kube.Is(failure, kube.Forbidden) {
		return nil
	}
	exists := inv != nil || failure != nil
	switch {
	case forbidden, exists && readOnly:
	case readOnly:
		return nil
	case mayNotCreate:
		if !exists && usual.denied(ctx, "create", tenant.namespace) {
			return nil
		}
	case inv != nil:
		// Whoever may write to that namespace decides what the inventory holds, so it is not run with an administrator's rights unasked.
		return fmt.Errorf("bundle %s has its inventory in namespace %s; %s to work on it, or %s for a separate bundle of the same name",
			j.Name, tenant.namespace, advice.Pass(advice.StateNamespace.With(tenant.namespace)), advice.StateNamespace.With(usual.namespace))
	default:
		return nil
	}
	j.Engine, j.inventory, j.stored = tenant, cmp.Or(inv, j.inventory), inv != nil
	if !exists && j.Read != nil {
		j.stateWarnings = []event.Cause{{
			ID:      "state-namespace",
			Message: fmt.Sprintf("the inventory of bundle %s is kept in namespace %s, since you may not use %s", j.Name, tenant.namespace, usual.namespace),
		}}
	}
	return failure
}

// find returns a job that has only loaded the inventory of a bundle that exists.
func (e *Engine) find(ctx context.Context, name string) (*job, error) {
	j := e.newJob(Request{Name: name})
	if err := j.locate(ctx); err != nil || j.stored {
		return j, err
	}
	return j, j.noBundle(name)
}

// List describes every bundle whose inventory the caller may read, by name.
func (e *Engine) List(ctx context.Context) ([]event.Summary, error) {
	summaries, err := e.Store().List(ctx)
	if e.fallback == "" || err != nil && !kube.Is(err, kube.Forbidden) {
		return summaries, err
	}
	more, failure := e.inFallback().Store().List(ctx)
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
