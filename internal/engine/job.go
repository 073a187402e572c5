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

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// aggregatedDiscovery is the first release that lists all its kinds in one reply.
var aggregatedDiscovery = version.MajorMinor(1, 27)

// A job is a request with all that has been read for it.
type job struct {
	*Engine
	Request
	version *version.Version
	catalog *kinds.Catalog
	// discovered returns the whole catalog while the sources are read. It may be nil.
	discovered func() (*kinds.Catalog, error)
	inventory  *inventory.Inventory
	// membership is nil unless the bundle is one of a platform, and definedByOthers holds the kinds of that one's CRDs.
	membership      *membership
	definedByOthers *kinds.Catalog
	// stored is false while the inventory exists only here.
	stored bool

	input  *input.Input
	bundle *plan.Bundle
	// revision is the stored one that the input is from, or 0.
	revision int
	// faults are why an agent's run left objects of the input out.
	faults manifest.Problems

	// known holds the secret values of the input.
	known          redact.Known
	serverWarnings observe.Warnings

	// rolledBack says why an agent's run keeps to the latest revision, and stateWarnings where a new inventory goes.
	rolledBack, stateWarnings []event.Cause
	// redactor masks all that is told of the job.
	redactor *redact.Redactor
	// storedSecrets reads the secret values of the stored revisions. It is nil once the redactor has them.
	storedSecrets func(context.Context) (redact.Known, error)
}

// newJob returns a job that has read nothing yet.
func (e *Engine) newJob(request Request) *job {
	return &job{Engine: e.As(cmp.Or(request.Client, e.client)), Request: request, inventory: inventory.New(request.Name), redactor: redact.New()}
}

// prepare reads the server's version and kinds, the inventory and the sources.
func (e *Engine) prepare(ctx context.Context, request Request) (*job, error) {
	j := e.newJob(request)
	var group errgroup.Group
	group.Go(func() error { return j.locate(ctx) })
	finishDiscovery := e.client.StartDiscovery(ctx)
	discover := func() (*kinds.Catalog, error) { return finishDiscovery(j.groups()...) }
	server, unreachable := e.client.Version(ctx)
	if unreachable == nil && server.AtLeast(aggregatedDiscovery) {
		// The job then knows every group, even if the server is set up to list each by itself.
		discover = sync.OnceValues(func() (*kinds.Catalog, error) { return finishDiscovery() })
		j.discovered = discover
	}
	if j.version, unreachable = server, cmp.Or(unreachable, group.Wait()); unreachable != nil && (request.Read == nil || ctx.Err() != nil) {
		return nil, unreachable
	}
	// Bad input is reported as such, whatever state the cluster is in.
	err := j.read(ctx)
	if _, bad := errors.AsType[manifest.Problems](err); !bad {
		err = cmp.Or(unreachable, err)
	}
	if err == nil {
		j.catalog, err = discover()
	}
	if err == nil {
		err = j.place(ctx)
	}
	return j, j.redactor.Error(err)
}

// load reads the inventory, which is empty if there is none.
func (j *job) load(ctx context.Context) error {
	inv, err := j.Store().Load(ctx, j.Name)
	if err == nil {
		j.inventory, j.stored = cmp.Or(inv, inventory.New(j.Name)), inv != nil
	}
	return err
}

// read gets the objects from the sources, or from a stored revision.
func (j *job) read(ctx context.Context) (err error) {
	if j.Read != nil {
		j.input, err = j.Read(ctx, j.target())
		return err
	}
	recorded := j.inventory.State()
	from := recorded.Latest()
	j.input = &input.Input{Namespace: recorded.Namespace}
	switch {
	case j.Options.Undoes != 0 && j.Options.Undoes != from.Number:
		return fmt.Errorf("bundle %s has had another run since revision %d", j.Name, j.Options.Undoes)
	case j.Options.Operation == plan.Rollback:
		var found bool
		if from, found = plan.RollbackTarget(recorded, j.Revision); !found {
			return j.noRevision()
		}
		j.input.Namespace = cmp.Or(from.Namespace, recorded.Namespace)
	case j.Revision != 0 && j.Revision != from.Number:
		return fmt.Errorf("bundle %s has had another run since revision %d", j.Name, j.Revision)
	case from.Number == 0 && j.Options.Operation == plan.Test:
		return j.noBundle(j.Name)
	case from.Number == 0 && j.Coordinator != nil:
		return ErrNothingToApply
	case from.Number == 0:
		return nil
	}
	stored, err := j.Store().Contents(ctx, j.inventory, from.Number)
	if err == nil {
		j.revision, j.input.Objects, j.input.Secrets = from.Number, stored.Objects, stored.Decrypted
	}
	if err == nil && j.Options.Operation == plan.Test {
		return j.addTests(ctx)
	}
	return err
}

func (j *job) noRevision() error {
	switch {
	case j.inventory.Latest() == nil:
		return j.noBundle(j.Name)
	case j.Revision != 0:
		return notFound(fmt.Sprintf("bundle %s has no revision %d; its revisions are %s", j.Name, j.Revision, j.inventory.Numbers()))
	}
	return notFound(fmt.Sprintf("bundle %s has only one revision, so there is nothing to roll back to", j.Name))
}

// place makes the bundle of the input's objects.
func (j *job) place(ctx context.Context) (err error) {
	defer func() { j.known = j.input.Known(); j.redactor.Add(j.known) }()
	target := plan.Target{Name: j.Name, Namespace: j.input.Namespace, StateNamespace: j.namespace, Defined: j.definedByOthers}
	if j.Coordinator != nil && j.Read != nil {
		if err := j.placeValidObjects(ctx, target); err != nil {
			return err
		}
		return j.keepRollback(ctx, target)
	}
	j.bundle, err = plan.NewBundle(target, j.input.Objects, j.catalog)
	return err
}

// groups returns the API groups that the job is about.
func (j *job) groups() []string {
	groups := []string{"", kinds.Deployment.Group}
	for _, object := range j.input.Objects {
		groups = append(groups, object.ID().Group)
		for _, e := range wiring.Endpoints(&object.Unstructured) {
			groups = append(groups, e.Groups()...)
		}
	}
	for _, record := range j.inventory.Records {
		groups = append(groups, record.ID.Group)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func (j *job) nothingToDelete() bool { return j.Options.Operation.Ends() && !j.stored }

func (j *job) noBundleWarning() event.Cause {
	return event.Cause{ID: "no-bundle", Message: j.noBundle(j.Name).Error() + ", so there is nothing to " + string(j.Options.Operation), Fix: advice.Slipway.Quoted("list") + " shows the bundles"}
}
