package migrate

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// maxShapes bounds the memory of renames.
const maxShapes = 1024

// renames carries ownership over to fields that the new version calls by
// another name. Left without an owner, such a field stays when its manager
// stops applying it, and can go when another manager drops its parent.
//
// Only the conversion webhook knows the names. It is asked through the API
// server, which answers a stranger's dry-run change of a new field with a
// conflict on the old one. Objects of the same shape share the answer.
type renames struct {
	client     *cluster.Client
	definition *crd.Definition
	versions   entryVersions

	// webhookDown is set once the webhook is known to be dead and not needed.
	webhookDown atomic.Bool
	mu          sync.Mutex
	known       map[shape]*answer
}

// follow changes the fields of the object's old entries to their new names.
func (r *renames) follow(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured, entries []entry) error {
	// With an entry for a version that is gone, the server can convert for none.
	if r.webhookDown.Load() || slices.ContainsFunc(entries, r.unconvertible) {
		return nil
	}
	p := newFieldMatcher(r.definition.Leaves(ref.Version, object.Object), entries, r.versions)
	if len(p.lost) == 0 || len(p.unclaimed) == 0 {
		return nil
	}
	a := r.answerFor(p.shape())
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.found && !r.webhookDown.Load() {
		moves, err := r.ask(ctx, ref, object, p)
		if err != nil {
			return err
		}
		a.moves, a.found = moves, true
	}
	p.apply(a.moves, entries)
	return nil
}

// An answer is the solution for one shape. Its lock makes the objects of that
// shape wait for the first one's dry-runs.
type answer struct {
	mu    sync.Mutex
	found bool
	moves []move
}

func (r *renames) answerFor(key shape) *answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known[key] == nil {
		if len(r.known) == maxShapes {
			clear(r.known)
		}
		r.known[key] = &answer{}
	}
	return r.known[key]
}

func (r *renames) unconvertible(e entry) bool {
	return !slices.ContainsFunc(r.definition.Versions, func(v crd.Version) bool { return e.APIVersion == r.definition.Group+"/"+v.Name })
}

// ask finds the moves with dry-runs on the object.
func (r *renames) ask(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured, p *fieldMatcher) ([]move, error) {
	moves, err := p.solve(func(leaves []crd.Leaf) ([]string, bool, error) { return r.dryRunConflicts(ctx, ref, object, leaves) })
	if err == nil && len(moves) < len(p.unclaimed) {
		err = r.unchanged(ctx, ref, object)
	}
	// When no object needs the webhook to be read, its death must not hold up its removal.
	if kube.Is(err, kube.ConversionDown) && len(r.definition.Stored) == 1 {
		r.webhookDown.Store(true)
		return nil, nil
	}
	return moves, err
}

// dryRunConflicts is a conflictCheck that asks the API server.
func (r *renames) dryRunConflicts(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured, leaves []crd.Leaf) (conflicts []string, sure bool, err error) {
	err = r.client.DryRunConflicts(ctx, ref, altered(object, leaves))
	switch fault := kube.Classify(err); {
	case fault.Class == kube.Conflict && len(fault.Fields) > 0:
		return fault.Fields, true, nil
	case err == nil, final(fault), fault.Class == kube.NoDryRun, fault.Class == kube.WebhookDown:
		// Admission and validation come after the check for conflicts.
		return nil, true, nil
	case fault.Class == kube.ConversionDown, apierrors.IsInternalError(err):
		// Either a made-up value cannot be converted, or nothing can.
		if err := r.client.DryRunConflicts(ctx, ref, altered(object, nil)); kube.Is(err, kube.ConversionDown) {
			return nil, false, err
		}
		return nil, false, nil
	}
	return nil, false, err
}

// unchanged fails with a conflict if someone wrote the object's managedFields
// during the dry-runs: their answers are then not those for its shape.
func (r *renames) unchanged(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured) error {
	now, err := r.client.Get(ctx, ref)
	if err != nil {
		return err
	}
	same := func(a, b metav1.ManagedFieldsEntry) bool {
		a.Time, b.Time = nil, nil
		return reflect.DeepEqual(a, b)
	}
	if now == nil || !slices.EqualFunc(now.GetManagedFields(), object.GetManagedFields(), same) {
		return apierrors.NewConflict(ref.GroupVersion().WithResource(ref.Plural).GroupResource(), ref.Name, errors.New("its field managers keep changing"))
	}
	return nil
}
