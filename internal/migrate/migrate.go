// Package migrate moves a CRD's objects into one storage version, and takes
// other versions out of the CRD, while clients go on using it. It first checks
// that the objects lose nothing in that version.
//
// Each step is derived from the cluster, so a run that was killed is finished
// by running it again. It may import cluster, crd, event, kinds and manifest.
package migrate

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
)

// Options say where a migration ends.
type Options struct {
	// To is the storage version that survives. The default is the current one.
	To string
	// Remove lists the versions to stop serving, to relabel in managedFields and
	// to drop from the CRD. One that the CRD lacks counts as removed.
	Remove []string
	// Relabel lists versions that stay served, and are relabelled in managedFields too.
	Relabel []string
	// Unwire removes the conversion webhook at the end. It is refused unless one
	// version is left, or the schemas of those left are the same.
	Unwire bool
	// Accept, if set, lets the run go on where objects lose something in the new version, or
	// cannot be checked. It is first given all of them to back up, in their old version, and
	// may be called concurrently.
	Accept func(objects ...*unstructured.Unstructured) error
	// Verified leaves that check out, for a caller that has made it.
	Verified bool
	// Superseded, if set, picks the objects that the caller writes anew or deletes. Without a
	// webhook that is how a field gets its new name, so what they lose then does not count.
	Superseded func(*unstructured.Unstructured) bool
	// Progress, if set, is told of each step and page, by one goroutine at a time.
	Progress func(message string)
}

// A Report says what a run did, also when it failed.
type Report struct {
	// Version is the storage version.
	Version string
	// Rewritten counts the objects that were stored anew, and Total those examined.
	Rewritten, Total int
	// Changed is true if the run changed an object or the CRD.
	Changed bool
	// Accepted lists the risks that Options.Accept let pass.
	Accepted []event.Cause
}

// restarts bounds how often a run begins again because someone changed the CRD.
const restarts = 4

var errChanged = errors.New("its spec changed during the migration")

// Run migrates the objects of the CRD called name. A *Refused error will not clear by
// waiting, and a *Risk seldom does; any other is the cluster's, and the run may be repeated.
func Run(ctx context.Context, c *cluster.Client, name string, o Options) (Report, error) {
	m := &migration{client: c, name: name, options: o}
	err := m.run(ctx)
	for n := 0; errors.Is(err, errChanged) && n < restarts; n++ {
		m.progress("the CRD changed meanwhile; starting again")
		err = m.run(ctx)
	}
	if refused, ok := errors.AsType[*Refused](err); ok {
		m.serveAgain(ctx, refused)
	} else if err != nil && !errors.As(err, new(*Risk)) {
		err = fmt.Errorf("cannot migrate %s: %w", name, err)
	}
	return m.report, err
}

type migration struct {
	client  *cluster.Client
	name    string
	options Options
	report  Report

	// live is the CRD as last read or written.
	live   state
	goal   goal
	writer *writer
	// newest are the youngest objects that rewrite saw.
	newest newestObjects
	// withdrawn lists the versions that this run stopped serving.
	withdrawn []string
}

// load reads the CRD, and undoes what a killed check left in it.
func (m *migration) load(ctx context.Context) (err error) {
	if m.live, err = m.read(ctx); err != nil {
		return err
	}
	return m.endServingForCheck(ctx)
}

func (m *migration) run(ctx context.Context) (err error) {
	if err := m.load(ctx); err != nil {
		return err
	}
	if m.goal, err = newGoal(m.live, m.options); err != nil {
		return err
	}
	m.report.Version = m.goal.storage
	for _, step := range []func(context.Context) error{m.verify, m.store, m.rewrite, m.withdraw, m.catchUp, m.trim, m.drop} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (m *migration) progress(format string, args ...any) {
	if m.options.Progress != nil {
		m.options.Progress(fmt.Sprintf(format, args...))
	}
}
