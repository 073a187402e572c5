// Package agent keeps a cluster in step with the bundles that a file lists.
//
// Every replica follows a local file and serves HTTP, and the one that holds the
// Lease leads. While it does, each repository is polled by one goroutine, and
// each bundle has two: one reads its sources into a desired state, and one runs
// a Sync whenever that state is new, a run has failed, or an object has drifted.
// A run leaves out the steps that need something of another bundle, and the next starts when that is there.
//
// It may import everything below cli but the engine.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/report"
)

// Options configure an agent.
type Options struct {
	// Name sets it apart from other agents in the state namespace.
	Name           string
	StateNamespace string
	File           config.Options
	// Listen is the address of the HTTP server.
	Listen        string
	WebhookSecret config.Secret
	// DoctorInterval is the longest time between two examinations of the cluster, or 0 for none.
	DoctorInterval time.Duration
	Log            io.Writer
}

// An agent is what a replica has, whether it leads or not.
type agent struct {
	Options
	connection *rest.Config
	// client keeps the status, and worker looks for drift. Each has its own limit on requests.
	client, worker *cluster.Client
	library        *slipway.Client
	mask           *mask
	log            *slog.Logger
	metrics        *metrics

	settings atomic.Pointer[settings]
	reloaded signal
	// leader is nil unless the replica leads.
	leader atomic.Pointer[leader]
	// contact is when the API server last answered about the Lease.
	contact atomic.Pointer[time.Time]
}

// Run runs an agent until ctx ends. It fails only if it cannot start, and with
// a *slipway.InputError if it has no usable file, nor the memory of one.
func Run(ctx context.Context, connection *rest.Config, options Options) error {
	flags := advice.FromContext(ctx).Flags
	ctx = advice.WithFlags(advice.NewContext(ctx, config.Terms), advice.Later)
	a, err := newAgent(connection, options)
	if err != nil {
		return err
	}
	a.mask.terms, a.mask.flags = advice.FromContext(ctx), flags
	if err := a.firstSettings(ctx); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return fmt.Errorf("cannot serve HTTP: %w; choose another address with %s", err, advice.Listen)
	}
	server := a.server()
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { _ = server.Serve(listener) }) // it ends when it is closed
	if options.File.Git == "" {
		background.Go(func() { a.followFile(ctx) })
	}
	a.log.Info("listening", "address", listener.Addr().String(), "cluster", config.Public(connection.Host))
	err = errors.Join(a.campaign(ctx), server.Close())
	stop()
	background.Wait()
	a.log.Info("stopped")
	return err
}

func newAgent(connection *rest.Config, options Options) (a *agent, err error) {
	a = &agent{Options: options, connection: connection, mask: &mask{}, reloaded: newSignal()}
	a.mask.add(append(config.Credentials(options.File.GitBase), config.Credentials(options.File.Git)...)...)
	a.log = slog.New(slog.NewJSONHandler(report.JSONWriter{Out: options.Log}, &slog.HandlerOptions{ReplaceAttr: a.mask.attribute}))
	a.metrics = newMetrics(a)
	if a.library, err = a.newLibrary(connection); err != nil {
		return nil, err
	}
	if a.client, err = cluster.New(connection); err != nil {
		return nil, err
	}
	if a.worker, err = cluster.New(connection); err != nil {
		return nil, err
	}
	return a, nil
}

// newLibrary returns a client that applies through a connection, and keeps the state as the agent itself.
func (a *agent) newLibrary(connection *rest.Config) (*slipway.Client, error) {
	return slipway.New(connection, slipway.Options{StateNamespace: a.StateNamespace, StateConfig: a.connection})
}
