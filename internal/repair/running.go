package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// liveRuns returns the runs that are at work on a case's bundles, or on a bundle
// that has its state in another namespace and has labelled one of the case's objects.
func (m *repairer) liveRuns(ctx context.Context, c *plan.RepairSnapshot) ([]plan.LiveRun, error) {
	var runs []plan.LiveRun
	for _, b := range c.Bundles {
		if b.Locked {
			runs = append(runs, plan.LiveRun{Bundle: b.Name, StateNamespace: m.Scope.State, Objects: b.Objects})
		}
	}
	for id, live := range c.Registrations {
		if live == nil {
			continue
		}
		bundle, namespace := m.bundleOf(live)
		if !inventory.ValidNames(namespace, bundle) {
			continue
		}
		at := slices.IndexFunc(runs, func(r plan.LiveRun) bool { return r.Bundle == bundle && r.StateNamespace == namespace })
		if at < 0 {
			at, runs = len(runs), append(runs, plan.LiveRun{Bundle: bundle, StateNamespace: namespace})
		}
		runs[at].Objects = append(runs[at].Objects, id)
	}
	var group errgroup.Group
	for i := range runs {
		group.Go(func() error { return m.findHolder(ctx, &runs[i]) })
	}
	err := group.Wait()
	return slices.DeleteFunc(runs, func(r plan.LiveRun) bool { return r.Holder == "" }), err
}

// findHolder sets the holder of a run's lock if that is alive.
func (m *repairer) findHolder(ctx context.Context, run *plan.LiveRun) (err error) {
	if run.Holder, err = m.locks.LiveHolder(ctx, m.storeIn(run.StateNamespace), run.Bundle); err != nil {
		return fmt.Errorf("cannot tell whether a run of bundle %s is in progress: %w", run.Bundle, err)
	}
	return nil
}

// bundleOf returns the bundle that has labelled an object, and the namespace of its state.
func (m *repairer) bundleOf(live *unstructured.Unstructured) (name, stateNamespace string) {
	return wiring.Label(live, manifest.BundleLabel), cmp.Or(wiring.Annotation(live, manifest.StateAnnotation), m.Scope.State)
}

func (m *repairer) storeIn(namespace string) *inventory.Store {
	if namespace == m.Scope.State {
		return m.Store
	}
	return inventory.NewStore(m.Client, namespace)
}
