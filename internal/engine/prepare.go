package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// aggregatedDiscovery is the first release that lists all its kinds in one reply.
var aggregatedDiscovery = version.MajorMinor(1, 27)

func (e *Engine) prepare(ctx context.Context, request Request) (*groundwork, error) {
	g := &groundwork{Request: request}
	unreachable := e.greet(ctx, g)
	if unreachable != nil && (request.Read == nil || ctx.Err() != nil) {
		return nil, unreachable
	}
	discover := sync.OnceValues(func() (*kinds.Catalog, error) { return e.client.Discover(ctx) })
	if unreachable == nil && g.version.AtLeast(aggregatedDiscovery) {
		go discover() //nolint:errcheck // the result is collected below
	} else {
		discover = func() (*kinds.Catalog, error) { return e.client.Discover(ctx, g.groups()...) }
	}
	// Bad input is reported as such, whatever state the cluster is in.
	err := e.read(ctx, g)
	if problems := (manifest.Problems{}); errors.As(err, &problems) || unreachable == nil && err != nil {
		return nil, err
	}
	if unreachable != nil {
		return nil, unreachable
	}
	if g.catalog, err = discover(); err != nil {
		return nil, err
	}
	err = e.place(ctx, g)
	g.redactor = g.input.Redactor()
	return g, g.redactor.Error(err)
}

// greet reads the server's version and the inventory, which is empty if there is none.
func (e *Engine) greet(ctx context.Context, g *groundwork) error {
	g.inventory = inventory.New(g.Name)
	var group errgroup.Group
	var unreachable error
	group.Go(func() error { g.version, unreachable = e.client.Version(ctx); return nil })
	group.Go(func() error { return e.load(ctx, g) })
	if err := group.Wait(); unreachable == nil {
		return err
	}
	return unreachable
}

func (e *Engine) load(ctx context.Context, g *groundwork) error {
	inv, err := e.store().Reload(ctx, g.inventory)
	if err != nil {
		return err
	}
	if g.inventory, g.stored = inv, inv != nil; inv == nil {
		g.inventory = inventory.New(g.Name)
	}
	return nil
}

// read gets the objects from the sources, or from a stored revision.
func (e *Engine) read(ctx context.Context, g *groundwork) (err error) {
	latest := g.inventory.Latest()
	if g.Read != nil {
		revision := 0
		if g.inventory.LastConverged() != nil {
			revision = latest.Number
		}
		g.input, err = g.Read(ctx, revision)
		return err
	}
	g.input = &input.Input{Namespace: g.inventory.Namespace}
	switch {
	case g.Options.Operation == plan.Rollback:
		if g.Revision, err = e.rollbackTarget(g.inventory, g.Revision); err != nil {
			return err
		}
		at := slices.IndexFunc(g.inventory.Revisions, func(r inventory.Revision) bool { return r.Number == g.Revision })
		g.input.Namespace = cmp.Or(g.inventory.Revisions[at].Namespace, g.inventory.Namespace)
	case latest == nil:
		return nil
	default:
		g.Revision = latest.Number
	}
	stored, err := e.store().Contents(ctx, g.inventory, g.Revision)
	if err != nil {
		return err
	}
	g.input.Objects, g.input.Secrets = stored.Objects, stored.Decrypted
	return nil
}

func (e *Engine) rollbackTarget(inv *inventory.Inventory, number int) (int, error) {
	revisions := inv.Revisions
	switch {
	case len(revisions) == 0:
		return 0, e.noBundle(inv.Bundle)
	case number != 0 && slices.ContainsFunc(revisions, func(r inventory.Revision) bool { return r.Number == number }):
		return number, nil
	case number != 0:
		return 0, fmt.Errorf("revision %d of bundle %s is %w: it has %s", number, inv.Bundle, ErrNotFound, inv.Numbers())
	}
	// A rollback that was cut short is finished, not rolled back in its turn.
	if latest := inv.Latest(); latest.RollbackOf != 0 && !latest.Converged {
		return latest.Number, nil
	}
	earlier := revisions[:len(revisions)-1]
	for _, revision := range slices.Backward(earlier) {
		if revision.Converged {
			return revision.Number, nil
		}
	}
	if len(earlier) == 0 {
		return 0, fmt.Errorf("an earlier revision of bundle %s is %w: it has only one", inv.Bundle, ErrNotFound)
	}
	return earlier[len(earlier)-1].Number, nil
}

func (e *Engine) noBundle(name string) error {
	return fmt.Errorf("bundle %s is %w in namespace %s", name, ErrNotFound, e.namespace)
}

// groups returns the API groups that the run is about.
func (g *groundwork) groups() []string {
	groups := []string{"", kinds.Deployment.Group}
	for _, object := range g.input.Objects {
		groups = append(groups, object.ID().Group)
		for _, e := range wiring.Endpoints(&object.Unstructured) {
			for _, rule := range e.Rules {
				groups = append(groups, rule.APIGroups...)
			}
		}
	}
	for _, record := range g.inventory.Records {
		groups = append(groups, record.ID.Group)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}
