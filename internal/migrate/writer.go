package migrate

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A writer rewrites single objects. It is safe for concurrent use.
type writer struct {
	client   *cluster.Client
	resource kinds.Resource
	versions entryVersions
	// renames is nil without a webhook, since no field can then change its name.
	renames *renames
}

func newWriter(c *cluster.Client, d *crd.Definition, g goal) *writer {
	w := &writer{client: c, resource: d.Resource(g.through), versions: entryVersions{to: d.Group + "/" + g.through}}
	for _, version := range g.served {
		w.versions.served = append(w.versions.served, d.Group+"/"+version)
	}
	if d.Converts {
		w.renames = &renames{client: c, definition: d, versions: w.versions, known: map[shape]*answer{}}
	}
	return w
}

func (w *writer) ref(object *unstructured.Unstructured) kube.Ref {
	return kube.At(w.resource, object.GetNamespace(), object.GetName())
}

// write stores an object anew, and reports whether it had changed in storage by
// then. It never sends the object's content, so it cannot undo another's write
// or bring back a deleted object. Unless whole, object is only metadata.
func (w *writer) write(ctx context.Context, object *unstructured.Unstructured, whole bool) (changed bool, err error) {
	ref := w.ref(object)
	reread := !whole && w.renames != nil && w.versions.stale(object)
	for range conflictAttempts {
		if reread {
			if object, err = w.client.Get(ctx, ref); object == nil {
				return changed, err
			}
		}
		var stored *unstructured.Unstructured
		if stored, err = w.try(ctx, ref, object); err == nil {
			stored, err = w.restore(ctx, ref, object, stored)
		}
		switch class := kube.Classify(err).Class; {
		case class == kube.NotFound:
			return changed, nil
		case class == kube.Conflict:
			reread = true
			continue
		case err != nil:
			return changed, fmt.Errorf("cannot rewrite %s: %w", ref.ID(), err)
		}
		changed = changed || stored.GetResourceVersion() != object.GetResourceVersion()
		// The server credits the writer with the defaults of the new version,
		// and it takes a second write to give them up.
		if !w.versions.stale(stored) {
			return changed, nil
		}
		object, reread = stored, false
	}
	if err == nil {
		return changed, fmt.Errorf("cannot rewrite %s: the API server does not keep its new managedFields", ref.ID())
	}
	return changed, fmt.Errorf("cannot rewrite %s: %w", ref.ID(), err)
}

func (w *writer) try(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if !w.versions.stale(object) {
		return w.client.Rewrite(ctx, ref, cluster.Patch{})
	}
	entries, err := readEntries(object.GetManagedFields())
	if err != nil {
		return nil, err
	}
	if w.renames != nil {
		if err := w.renames.follow(ctx, ref, object, entries); err != nil {
			return nil, err
		}
	}
	return w.setEntries(ctx, ref, w.versions.relabel(entries), cluster.Patch{"resourceVersion": object.GetResourceVersion()})
}

// restore gives an object back its managers. Older API servers silently clear
// them all when a write finds one whose version cannot be converted to, so they
// come back in the one version that needs no conversion.
func (w *writer) restore(ctx context.Context, ref kube.Ref, before, stored *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if len(manifest.ManagedFields(stored)) > 0 || stored.GetUID() != before.GetUID() {
		return stored, nil
	}
	entries, err := readEntries(before.GetManagedFields())
	if err != nil {
		return nil, err
	}
	if entries = (entryVersions{to: w.versions.to}).relabel(entries); len(entries) == 0 {
		return stored, nil
	}
	return w.setEntries(ctx, ref, entries, cluster.Patch{"uid": stored.GetUID()})
}

// setEntries replaces managedFields, on the precondition that metadata holds.
func (w *writer) setEntries(ctx context.Context, ref kube.Ref, entries []entry, metadata cluster.Patch) (_ *unstructured.Unstructured, err error) {
	if metadata["managedFields"], err = writeEntries(entries); err != nil {
		return nil, err
	}
	return w.client.Rewrite(ctx, ref, cluster.Patch{"metadata": metadata})
}
