// Package observe reads what a plan, a diff and a status have to know of a cluster.
//
// It sends no write, apart from dry-runs.
package observe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	// fewObjects are cheaper to get than to list by label.
	fewObjects = 2
	// listedPerGet is about how many objects can be listed at the cost of getting one.
	listedPerGet = 20
	// customReadTimeout keeps a hanging webhook or aggregated API from delaying its own fix.
	customReadTimeout = 5 * time.Second
)

var errCrowded = errors.New("the namespace holds too many other objects to list")

// An observer fills a snapshot. Its cost follows the bundle: recorded objects
// are listed under the bundle's label, and the rest are looked for by name.
type observer struct {
	client   *cluster.Client
	bundle   *plan.Bundle
	recorded map[manifest.ID]bool

	mu       sync.Mutex
	snapshot *plan.Snapshot
	// previous is the object that was found last, which is mostly of the same kind as the next.
	previous *unstructured.Unstructured
}

// Objects adds to a snapshot those of a bundle that are declared or recorded, and their namespaces.
func Objects(ctx context.Context, client *cluster.Client, snapshot *plan.Snapshot, bundle *plan.Bundle, records []state.Record) error {
	o := &observer{client: client, bundle: bundle, snapshot: snapshot, recorded: make(map[manifest.ID]bool, len(records))}
	wanted, seen := map[kinds.Resource][]manifest.ID{}, make(map[manifest.ID]bool, len(bundle.Items))
	want := func(id manifest.ID, version string) {
		if seen[id] {
			return
		}
		seen[id] = true
		if r, ok := snapshot.Catalog.Served(id.GroupKind(), version); ok {
			wanted[r] = append(wanted[r], id)
		} else if snapshot.Catalog.Silent(id.Group) {
			snapshot.Unreadable[id] = "its API group does not respond"
		}
	}
	for _, item := range bundle.Items {
		want(item.ID, item.Resource.Version)
	}
	for _, record := range records {
		o.recorded[record.ID] = !record.Orphan
		want(record.ID, "")
	}
	for _, name := range bundle.Namespaces() {
		want(wiring.IDOf(kinds.Namespace, "", name), "")
	}
	for _, service := range bundle.OptionalServices() {
		want(service, "")
	}
	group, ctx := errgroup.WithContext(ctx)
	for r, ids := range wanted {
		group.Go(func() error { return o.kind(ctx, r, ids) })
	}
	return group.Wait()
}

func (o *observer) kind(ctx context.Context, r kinds.Resource, ids []manifest.ID) error {
	reading := ctx
	if !kinds.Builtin(r.Group) {
		var cancel context.CancelFunc
		reading, cancel = cluster.Within(ctx, customReadTimeout+time.Duration(len(ids))*5*time.Millisecond)
		defer cancel()
	}
	// If the snapshot has all but a few objects of the kind, those are got by name and not listed.
	if rest := o.unseen(ids); len(rest) == len(ids) || len(rest) > cluster.InFlight {
		o.listRecorded(reading, r, rest)
	}
	err := o.getEach(reading, r, o.narrow(reading, r, o.unseen(ids)))
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if kinds.Builtin(r.Group) || kube.Is(err, kube.Unauthorized) {
		return fmt.Errorf("cannot read %s: %w", r, err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the API server did not respond in time")
	}
	for _, id := range o.unseen(ids) {
		o.unreadable(id, err)
	}
	return nil
}

// listRecorded may fail: what it does not find is then looked for by name.
func (o *observer) listRecorded(ctx context.Context, r kinds.Resource, ids []manifest.ID) {
	recorded := slices.DeleteFunc(slices.Clone(ids), func(id manifest.ID) bool { return !o.recorded[id] })
	if len(recorded) <= fewObjects {
		return
	}
	filter, namespaces := kube.Filter{Labels: manifest.BundleLabel + "=" + o.bundle.Name}, byNamespace(recorded)
	if len(namespaces) > 1 && !kube.Is(o.list(ctx, kube.In(r, ""), filter, ids), kube.Forbidden) {
		return
	}
	for namespace := range namespaces {
		_ = o.list(ctx, kube.In(r, namespace), filter, ids)
	}
}

func (o *observer) list(ctx context.Context, ref kube.Ref, filter kube.Filter, ids []manifest.ID) error {
	wanted := sets.New(ids...)
	return o.client.Pages(ctx, ref, filter, func(page []*unstructured.Unstructured) error {
		for _, object := range page {
			if wanted.Has(manifest.IDOf(object)) {
				o.found(object)
			}
		}
		return nil
	})
}

// narrow returns those of many objects that still have to be got, after listing their namespaces.
func (o *observer) narrow(ctx context.Context, r kinds.Resource, ids []manifest.ID) []manifest.ID {
	if len(ids) <= cluster.InFlight {
		return ids
	}
	left, _ := cluster.Map(slices.Collect(maps.Values(byNamespace(ids))), func(inside []manifest.ID) ([]manifest.ID, error) {
		return o.existing(ctx, kube.In(r, inside[0].Namespace), inside), nil
	})
	return slices.Concat(left...)
}

func (o *observer) existing(ctx context.Context, ref kube.Ref, ids []manifest.ID) []manifest.ID {
	if len(ids) <= fewObjects {
		return ids
	}
	var present []manifest.ID
	wanted, listed := sets.New(ids...), 0
	err := o.client.Pages(ctx, ref, kube.Filter{MetadataOnly: true}, func(page []*unstructured.Unstructured) error {
		if listed += len(page); listed > listedPerGet*len(ids) {
			return errCrowded
		}
		for _, object := range page {
			if id := manifest.IDOf(object); wanted.Has(id) {
				present = append(present, id)
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return ids
	case len(present) > cluster.InFlight && o.list(ctx, ref, kube.Filter{}, present) == nil:
		return nil
	}
	return present
}

// getEach notes an object that the caller may not read. Whether that matters is for the plan to say.
func (o *observer) getEach(ctx context.Context, r kinds.Resource, ids []manifest.ID) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cluster.InFlight)
	for _, id := range ids {
		group.Go(func() error {
			object, err := o.client.Get(ctx, kube.At(r, id.Namespace, id.Name))
			switch {
			case object != nil:
				o.found(object)
			case kube.Is(err, kube.Forbidden):
				o.unreadable(id, err)
			default:
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func (o *observer) found(object *unstructured.Unstructured) {
	o.mu.Lock()
	defer o.mu.Unlock()
	id := manifest.IDOf(object)
	manifest.Share(object, o.bundle.Declared(id), o.previous)
	o.snapshot.Live[id], o.previous = object, object
}

func (o *observer) unreadable(id manifest.ID, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.snapshot.Unreadable[id] = err.Error()
}

func (o *observer) unseen(ids []manifest.ID) []manifest.ID {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(ids), func(id manifest.ID) bool { return o.snapshot.Live[id] != nil })
}

func byNamespace(ids []manifest.ID) map[string][]manifest.ID {
	groups := map[string][]manifest.ID{}
	for _, id := range ids {
		groups[id.Namespace] = append(groups[id.Namespace], id)
	}
	return groups
}
