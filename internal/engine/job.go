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
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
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
	Request
	// client does all but keep the state.
	client *cluster.Client
	stored *storedBundle

	version *version.Version
	catalog *kinds.Catalog
	// discovered returns the whole catalog while the sources are read. It may be nil.
	discovered func() (*kinds.Catalog, error)
	// membership is nil unless the bundle is one of a platform.
	membership *membership

	input  *input.Input
	bundle *plan.Bundle
	// revision is the stored one that the input is from, or 0.
	revision int
	// faults are why an agent's run left objects of the input out, and rolledBack why it keeps to the latest revision.
	faults         manifest.Problems
	rolledBack     []event.Cause
	serverWarnings observe.Warnings

	// redactor masks all that is told of the job, and known holds the secret values of the input.
	redactor *redact.Redactor
	known    redact.Known
	// storedSecrets reads the secret values of the stored revisions. It is nil once the redactor has them.
	storedSecrets func(context.Context) (redact.Known, error)
}

// newJob returns a job that has read nothing yet.
func (e *Engine) newJob(request Request) *job {
	return &job{Request: request, client: cmp.Or(request.Client, e.client), stored: storedIn(e.Store(), request.Name), redactor: redact.New()}
}

// prepare reads the server's version and kinds, the inventory and the sources.
func (e *Engine) prepare(ctx context.Context, request Request) (*job, error) {
	j := e.newJob(request)
	var group errgroup.Group
	group.Go(func() (err error) { j.stored, err = e.locate(ctx, request); return err })
	finishDiscovery := e.client.StartDiscovery(ctx)
	discover := func() (*kinds.Catalog, error) { return finishDiscovery(j.groups()...) }
	server, unreachable := e.client.Version(ctx)
	if unreachable == nil && server.AtLeast(aggregatedDiscovery) {
		// The job then knows every group, even if the server is set up to list each by itself.
		discover = sync.OnceValues(func() (*kinds.Catalog, error) { return finishDiscovery() })
		j.discovered = discover
	}
	j.version, unreachable = server, cmp.Or(unreachable, group.Wait())
	if unreachable != nil && (request.Read == nil || ctx.Err() != nil) {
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
		err = j.place(ctx, nil)
	}
	return j, j.redactor.Error(err)
}

// read gets the objects from the sources, or from a stored revision.
func (j *job) read(ctx context.Context) (err error) {
	if j.Read != nil {
		target := j.stored.target()
		target.Discover = j.discovered
		// All charts see one time, which a saved plan fixes: it may be part of an object's name.
		if j.Options.Plan != nil {
			target.Now = cmp.Or(j.Options.Plan.Rendered, target.Now)
		}
		j.input, err = j.Read(ctx, target)
		return err
	}
	recorded := j.stored.State()
	from := recorded.Latest()
	j.input = &input.Input{Namespace: recorded.Namespace}
	switch {
	case j.Options.Undoes != 0 && j.Options.Undoes != from.Number:
		return fmt.Errorf("bundle %s has had another run since revision %d", j.Name, j.Options.Undoes)
	case j.Options.Operation == plan.Rollback:
		var found bool
		if from, found = plan.RollbackTarget(recorded, j.Revision); !found {
			return j.stored.noRevision(j.Revision)
		}
		j.input.Namespace = cmp.Or(from.Namespace, recorded.Namespace)
	case j.Revision != 0 && j.Revision != from.Number:
		return fmt.Errorf("bundle %s has had another run since revision %d", j.Name, j.Revision)
	case from.Number == 0 && j.Options.Operation == plan.Test:
		return j.stored.noBundle()
	case from.Number == 0 && j.Coordinator != nil:
		return ErrNothingToApply
	case from.Number == 0:
		return nil
	}
	contents, err := j.stored.store.Contents(ctx, j.stored.Inventory, from.Number)
	if err != nil {
		return err
	}
	j.revision, j.input.Objects, j.input.Secrets = from.Number, contents.Objects, contents.Decrypted
	if j.Options.Operation == plan.Test {
		return j.stored.addTests(ctx, j.revision, j.input)
	}
	return nil
}

// place makes the bundle of the input's objects. In a platform, it is given the kinds that the bundles define.
func (j *job) place(ctx context.Context, defined *kinds.Catalog) (err error) {
	defer func() { j.known = j.input.Known(); j.redactor.Add(j.known) }()
	target := plan.Target{Name: j.Name, Namespace: j.input.Namespace, StateNamespace: j.stored.store.Namespace(), Defined: defined}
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
	for _, record := range j.stored.Records {
		groups = append(groups, record.ID.Group)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func (j *job) nothingToDelete() bool { return j.Options.Operation.Ends() && !j.stored.found }

func (j *job) noBundleWarning() event.Cause {
	return event.Cause{ID: "no-bundle", Message: j.stored.noBundle().Error() + ", so there is nothing to " + string(j.Options.Operation), Fix: advice.Slipway.Quoted("list") + " shows the bundles"}
}
