// Package slipway installs, upgrades, diagnoses, repairs and removes Kubernetes
// add-ons that extend the API server with CRDs, webhooks and APIServices.
//
// A [Bundle] is a name and some sources of manifests, in any order.
// [Client.Apply] derives the order from the objects' own wiring, writes them,
// and returns once the API server has shown that they work. [Client.Plan] and
// [Client.Diff] say what it would do. [Client.Rollback] and [Client.Delete] are
// runs of the same kind, and [Client.List], [Client.Status] and
// [Client.History] read what earlier runs recorded. [Template], [Client.Get] and
// [Client.Test] do what Helm's commands of those names do, and [Client.Release]
// lets go of a bundle, or hands it to Helm.
//
// Some calls need no bundle, and work whatever installed an add-on:
// [Client.Check] says what a release would break,
// [Client.Doctor] finds what is broken, [Client.Repair] fixes it,
// [Client.WaitForGroup] blocks until an API answers, and [Client.Migrate]
// rewrites a CRD's stored objects.
//
// The package prints nothing. A run reports progress to its OnEvent option, and
// returns a [Result] even with an error. It can be cancelled or killed at any
// point; the same call then finishes the job.
package slipway

import (
	"cmp"
	"context"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/source"
)

// DefaultStateNamespace is where inventories and locks are kept unless
// [Options] says otherwise.
const DefaultStateNamespace = "slipway-system"

// A Client works on one cluster. It is safe for concurrent use.
type Client struct {
	config  *rest.Config
	cluster *cluster.Client
	engine  *engine.Engine
}

// Options configure a [Client]. The zero value is the default.
type Options struct {
	// StateNamespace holds the bundles' inventories and locks. A tenant names a
	// namespace that it may write to.
	StateNamespace string
	// FallbackStateNamespace, if set, holds them for a caller who may not use StateNamespace.
	// A caller who may is refused a run of a bundle whose inventory is there.
	FallbackStateNamespace string
	// StateConfig, if set, is the connection for those. It may be another user's, and has
	// its own limit on requests, so that releasing a lock never queues behind a large apply.
	StateConfig *rest.Config
}

// New returns a client for the cluster that config reaches. It makes no request.
func New(config *rest.Config, options Options) (*Client, error) {
	namespace := cmp.Or(options.StateNamespace, DefaultStateNamespace)
	if err := cmp.Or(checkLabel("state namespace", namespace), checkLabel("namespace", cmp.Or(options.FallbackStateNamespace, namespace))); err != nil {
		return nil, err
	}
	client, err := cluster.New(config)
	if err != nil {
		return nil, err
	}
	state := client
	if options.StateConfig != nil {
		if state, err = cluster.New(options.StateConfig); err != nil {
			return nil, err
		}
	}
	return &Client{config: rest.CopyConfig(config), cluster: client, engine: engine.New(state, namespace).As(client).WithFallback(options.FallbackStateNamespace)}, nil
}

// StateNamespace returns the namespace in which the caller's bundles are recorded. With a fallback, it asks the cluster.
func (c *Client) StateNamespace(ctx context.Context) string {
	return c.engine.ForCaller(ctx).StateNamespace()
}

// A Bundle is a set of objects that are installed, upgraded and removed together.
type Bundle struct {
	// Name identifies the bundle in the cluster. It is a DNS label.
	Name string
	// Namespace is given to namespaced objects that declare none. Empty means "default".
	Namespace string
	// Sources yield the manifests.
	Sources []source.Source
}
