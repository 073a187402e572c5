// Package write creates and changes objects. No other package does, apart from
// migrate, which only this one calls, and those that keep Slipway's own state.
//
// Each write is conditional on what was read. Deleting is up to package remove.
package write

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Writer makes the writes of one run. It is safe for concurrent use.
type Writer struct {
	// Backup is where its steps save what they take away.
	Backup Backup

	client  *cluster.Client
	planner *plan.Planner
	bypass  *Bypass

	mu      sync.Mutex
	applied map[manifest.ID]*Applied
}

// Applied is an object as its apply step left it.
type Applied struct {
	Ref    kube.Ref
	Record state.Record
	// Object is kept only where a later step looks at it.
	Object *unstructured.Unstructured
}

// New returns a writer that gets past dead webhooks through a bypass.
func New(client *cluster.Client, planner *plan.Planner, bypass *Bypass) *Writer {
	return &Writer{client: client, planner: planner, bypass: bypass, applied: map[manifest.ID]*Applied{}}
}

// Applied returns what is known of an object once its apply step is done, or nil.
func (w *Writer) Applied(id manifest.ID) *Applied {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.applied[id]
}

// A Change alters an object in place, and reports whether it did.
type Change = func(*unstructured.Unstructured) bool

// Change reads an object, and writes it back with all the changes. It starts again if someone else wrote in between.
func (w *Writer) Change(ctx context.Context, ref kube.Ref, changes ...Change) error {
	return edit(ctx, w.client, ref, changes...)
}

func edit(ctx context.Context, client *cluster.Client, ref kube.Ref, changes ...Change) error {
	_, err := client.Edit(ctx, ref, func(object *unstructured.Unstructured) (changed bool, _ error) {
		for _, change := range changes {
			changed = change(object) || changed
		}
		return changed, nil
	})
	return err
}

// ChangeRegistration is Change as a whole step, on its CRD, APIService or configuration of webhooks.
func (w *Writer) ChangeRegistration(ctx context.Context, t *task.Task, changes ...Change) *event.Cause {
	return t.Until(ctx, func() *task.Blocker { return t.Failed(w.Change(ctx, kube.V1(t.Step.ID), changes...)) })
}

// Replace writes an object that was read and altered, unless someone else has written it since.
func (w *Writer) Replace(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured) error {
	_, err := w.client.Update(ctx, ref, object.Object)
	return err
}

// Create writes an object, unless there is one of its name.
func (w *Writer) Create(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return w.client.Create(ctx, ref, object.Object)
}

// Patch merges a patch into an object, unless someone else has written it since it was seen.
func (w *Writer) Patch(ctx context.Context, ref kube.Ref, seen *unstructured.Unstructured, patch cluster.Patch) (*unstructured.Unstructured, error) {
	patch["metadata"] = map[string]any{"resourceVersion": seen.GetResourceVersion()}
	return w.client.Merge(ctx, ref, patch)
}

// Mark sets labels and annotations of an object, or with nil removes them. That it is gone is no error.
func (w *Writer) Mark(ctx context.Context, ref kube.Ref, uid types.UID, labels, annotations map[string]*string) error {
	metadata := map[string]any{"uid": uid, "annotations": annotations}
	if labels != nil {
		metadata["labels"] = labels
	}
	if _, err := w.client.Merge(ctx, ref, cluster.Patch{"metadata": metadata}); !kube.Absent(err) {
		return err
	}
	return nil
}

// Nudge makes a controller that has backed off look at an object now. If it
// fails, the controller comes back in its own time.
func (w *Writer) Nudge(ctx context.Context, ref kube.Ref) {
	for _, value := range []*string{new("true"), nil} {
		_, _ = w.client.Merge(ctx, ref, cluster.Patch{"metadata": map[string]any{"annotations": map[string]*string{"slipway.dev/nudge": value}}})
	}
}

// NudgeWorkload includes a Deployment's ReplicaSets, whose controller backs off by itself.
func (w *Writer) NudgeWorkload(ctx context.Context, ref kube.Ref, live *unstructured.Unstructured) {
	if w.Nudge(ctx, ref); !wiring.Is(ref.ID(), kinds.Deployment) {
		return
	}
	sets, _ := w.client.List(ctx, kube.In(kinds.ReplicaSet, ref.Namespace), observe.PodFilter(wiring.ReadWorkload(live)))
	for _, set := range sets {
		if metav1.IsControlledBy(set, live) {
			w.Nudge(ctx, kube.At(kinds.ReplicaSet, ref.Namespace, set.GetName()))
		}
	}
}

// A Backup is where a run saves what it takes away. Its file is nil if the plan takes nothing away.
type Backup struct{ File *backup.File }

// Save puts objects in the backup. Without one, nothing that needs it may be deleted.
func (b Backup) Save(objects ...*unstructured.Unstructured) error {
	if b.File == nil {
		return errors.New("refusing to delete data without a backup")
	}
	return b.File.Add(objects...)
}

// BackupFailed returns the blocker that ends a step whose object could not be saved.
func BackupFailed(t *task.Task, err error) *task.Blocker {
	return task.Fatal(t.Cause("backup", t.Step.ID.String()+" stays, since its backup failed: "+err.Error(), advice.Pass(advice.Backup)+" with a file on a disk that has room"))
}
