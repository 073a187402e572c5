package plan

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An Undo is a plan that reverses the entries of a repair's backup.
type Undo struct {
	*Plan
	// Entries holds those of each step's object, in the order in which they were made.
	Entries map[manifest.ID][]backup.Entry
}

// lasting says why the change of an action cannot be taken back.
var lasting = map[event.Action]string{
	event.ActionRelease: "these objects were deleted when their finalizer was removed; the backup has a copy of each",
	event.ActionRecover: "these objects were migrated; the backup has each as it was before",
	event.ActionMigrate: "these objects were migrated; the backup has each as it was before",
	event.ActionRestore: "these bundles were applied again; to reverse that, run " + advice.Slipway.Quoted("rollback NAME") + " or " + advice.Slipway.Quoted("delete NAME"),
	event.ActionFinish:  "the temporary changes of an unfinished run were removed, and are not needed again",
}

// NewUndo plans to put back what can be put back, and warns of the rest.
func NewUndo(entries []backup.Entry) *Undo {
	p, u := NoBundle(nil).newBuilder(), &Undo{Entries: map[manifest.ID][]backup.Entry{}}
	final := map[event.Action][]manifest.ID{}
	for _, entry := range entries {
		id, action := manifest.IDOf(entry.Object()), event.Action(entry.Action)
		reversible := slices.Contains([]event.Action{event.ActionInject, event.ActionRepoint, event.ActionUnregister, event.ActionExempt}, action)
		if reversible && wiring.Is(id, kinds.Mutating, kinds.Validating, kinds.APIService, kinds.CRD) {
			p.add(id, event.ActionUndo, "put "+id.String()+" back as it was before the repair")
			u.Entries[id] = append(u.Entries[id], entry)
		} else {
			final[action] = append(final[action], id)
		}
	}
	for _, action := range slices.Sorted(maps.Keys(final)) {
		slices.SortFunc(final[action], manifest.ID.Compare)
		p.Warnings = append(p.Warnings, event.Cause{
			ID: "not-undone", Evidence: few(slices.Compact(final[action])),
			Message: "part of the repair cannot be undone: " + cmp.Or(lasting[action], fmt.Sprintf("this version of Slipway does not know the step %q", action)),
		})
	}
	p.sort()
	u.Plan = p.finish()
	return u
}

// Export returns the plan for the user.
func (u *Undo) Export() *event.RepairPlan {
	plan := NoBundle(nil).Export(u.Plan)
	exported := &event.RepairPlan{Warnings: plan.Warnings}
	for i, step := range u.Steps {
		remedy := event.Remedy{Step: plan.Steps[i]}
		if slices.ContainsFunc(u.Entries[step.ID], func(e backup.Entry) bool { return e.Action != string(event.ActionExempt) }) {
			remedy.Price = "the fault will come back, unless you have fixed its cause"
		}
		exported.Steps = append(exported.Steps, remedy)
	}
	return exported
}

// Reverted returns a copy of a live object, which may be nil, without the changes
// that entries made. What others have changed since stays, and whole is then false.
func Reverted(live *unstructured.Unstructured, entries []backup.Entry) (reverted *unstructured.Unstructured, whole bool) {
	reverted, whole = live.DeepCopy(), true
	for _, entry := range slices.Backward(entries) {
		deleted := entry.Action == string(event.ActionUnregister) && entry.After == nil
		switch {
		case deleted && reverted == nil:
			reverted = creatable(entry.Object())
		case deleted:
			whole = whole && slices.EqualFunc(wiring.Endpoints(reverted), wiring.Endpoints(entry.Object()), wiring.Endpoint.SameTarget)
		case entry.After == nil:
		case reverted == nil:
			whole = false
		default:
			whole = revertFields(entry.Before, entry.After, reverted.Object) && whole
		}
	}
	if reverted != nil {
		webhook.Lift(reverted)
	}
	return reverted, whole
}

// creatable drops the owners too: one that is gone would have the object collected at once.
func creatable(saved *unstructured.Unstructured) *unstructured.Unstructured {
	object := saved.DeepCopy()
	delete(object.Object, "status")
	maps.DeleteFunc(child(object.Object, "metadata"), func(key string, _ any) bool { return key != "name" && key != "labels" && key != "annotations" })
	return object
}

// revertFields changes live, and reports whether it could revert every difference.
func revertFields(before, after, live map[string]any) bool {
	whole := true
	for _, key := range keysOf(before, after) {
		was, became, is := before[key], after[key], live[key]
		switch {
		case reflect.DeepEqual(was, became), reflect.DeepEqual(was, is):
		case key == "webhooks":
			hooks, ok := revertWebhooks(list(before, key), list(after, key), list(live, key))
			live[key], whole = hooks, whole && ok
		case reflect.DeepEqual(became, is) && was == nil:
			delete(live, key)
		case reflect.DeepEqual(became, is):
			live[key] = runtime.DeepCopyJSONValue(was)
		case child(before, key) != nil && child(after, key) != nil && child(live, key) != nil:
			whole = revertFields(child(before, key), child(after, key), child(live, key)) && whole
		default:
			whole = false
		}
	}
	return whole
}

// revertWebhooks puts one that was removed back in its place, since mutations are made in order.
func revertWebhooks(before, after, live []any) (_ []any, whole bool) {
	whole = true
	named := func(items []any, name string) map[string]any {
		return webhook.Entry(&unstructured.Unstructured{Object: map[string]any{"webhooks": items}}, name)
	}
	for i, item := range before {
		name := nameOfItem(item)
		switch was, became, is := named(before, name), named(after, name), named(live, name); {
		case became == nil && is == nil:
			live = slices.Insert(live, min(i, len(live)), runtime.DeepCopyJSONValue(item))
		case became != nil && is != nil:
			whole = revertFields(was, became, is) && whole
		case became == nil:
			whole = whole && reflect.DeepEqual(was, is)
		default:
			whole = whole && reflect.DeepEqual(was, became)
		}
	}
	return live, whole
}
