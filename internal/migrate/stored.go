package migrate

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// No API tells in which version an object is stored. This file holds what can be inferred.

// mayBeStoredIn reports whether objects may be stored in the version that a round trip starts from.
//
// There is doubt about a stored version that is no longer served, and about one that goes although
// storedVersions, which may have been trimmed by hand, lacks it. Such a version counts if a client
// has written an object in it since the last migration, and the webhook still knows it.
func (m *migration) mayBeStoredIn(ctx context.Context, trip roundTrip) (bool, error) {
	stored := slices.Contains(m.live.Stored, trip.from) || trip.from == m.live.Storage()
	switch {
	case trip.from == m.goal.storage, !stored && !slices.Contains(m.goal.remove, trip.from), len(m.live.Served()) == 0:
		return false, nil
	case stored && slices.Contains(m.live.Served(), trip.from):
		return true, nil
	}
	witness, err := m.writtenIn(ctx, trip.from)
	if witness == nil || witness.GroupVersionKind().Version == trip.from {
		return witness != nil, err
	}
	_, err = trip.convert(ctx, trip.prepare(witness.GroupVersionKind().Version, witness), trip.from)
	return !errors.As(err, new(*notConverted)) && (err == nil || stored), nil
}

var errFound = errors.New("found")

// writtenIn returns an object whose managedFields name a version, or nil.
func (m *migration) writtenIn(ctx context.Context, version string) (*unstructured.Unstructured, error) {
	var ref kube.Ref
	err := m.client.Pages(ctx, kube.In(m.live.Readable(), ""), kube.Filter{MetadataOnly: true}, func(page []*unstructured.Unstructured) error {
		for _, object := range page {
			if slices.ContainsFunc(manifest.ManagedFields(object), func(e map[string]any) bool { return e["apiVersion"] == m.live.Group+"/"+version }) {
				ref = kube.At(m.live.Readable(), object.GetNamespace(), object.GetName())
				return errFound
			}
		}
		return nil
	})
	if !errors.Is(err, errFound) {
		return nil, err
	}
	return m.client.Get(ctx, ref)
}

// mayHaveMoved reports whether some objects may be stored in the new version already, and can be read in it.
func (m *migration) mayHaveMoved() bool {
	return slices.Contains(m.live.Stored, m.goal.storage) && slices.Contains(m.live.Served(), m.goal.storage)
}

// hasMoved reports whether an object that fails its round trip is stored in the new version
// already, or is gone. Its old form then follows from the new one, so a rewrite takes nothing from it.
func (m *migration) hasMoved(ctx context.Context, trip roundTrip, object *unstructured.Unstructured) (bool, error) {
	if !m.mayHaveMoved() {
		return false, nil
	}
	current, err := m.get(ctx, m.goal.storage, object)
	if current != nil && current.GetResourceVersion() != object.GetResourceVersion() {
		object, err = m.get(ctx, trip.from, object)
	}
	if kube.Is(err, kube.ConversionDown) {
		return false, nil
	} else if current == nil || object == nil {
		return true, err
	}
	outcomes, err := trip.compare(ctx, trip.prepare(trip.from, object), trip.prepare(m.goal.storage, current))
	if errors.As(err, new(*notConverted)) {
		return false, nil
	}
	return err == nil && !outcomes[0].lossy(), err
}

// allMoved reports whether every object is stored in the new version, for a webhook that is down: each can
// be read in that version while the API server converts none. A list would not do, as it may come from a cache.
func (m *migration) allMoved(ctx context.Context, trip roundTrip) bool {
	if !m.mayHaveMoved() {
		return false
	}
	sample, err := m.client.First(ctx, kube.In(m.live.Resource(m.goal.storage), ""), kube.Filter{})
	if sample == nil {
		return err == nil
	}
	if _, err := trip.convert(ctx, trip.prepare(m.goal.storage, sample), trip.from); !errors.As(err, new(*kube.ConversionError)) {
		return false
	}
	down := func() bool {
		_, err := m.get(ctx, trip.from, sample)
		return kube.Is(err, kube.ConversionDown)
	}
	readAll := func(ctx context.Context, batch []*unstructured.Unstructured) error {
		for _, object := range batch {
			if _, err := m.get(ctx, m.goal.storage, object); err != nil {
				return err
			}
		}
		return nil
	}
	return down() && m.eachBatch(ctx, m.goal.storage, readAll) == nil && down()
}

// get reads an object again, in any version.
func (m *migration) get(ctx context.Context, version string, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return m.client.Get(ctx, kube.At(m.live.Resource(version), object.GetNamespace(), object.GetName()))
}
