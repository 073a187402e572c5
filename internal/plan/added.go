package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// AddedByHand returns the fields of an item's live object that the manifest lacks and a person has set,
// as managedFields tells. A default has no manager, and a controller's field has a program for one.
func (p *Planner) AddedByHand(item *Item) []event.AddedField {
	live := p.Live(item.ID)
	if live == nil || item.CreateOnly || !p.owns(item.ID, live) {
		return nil
	}
	var added []event.AddedField
	for _, entry := range manifest.ManagedFields(live) {
		if name := text(entry, "manager"); claim.ByHand(name) && entry["subresource"] != "status" {
			a := additions{manager: name, show: (&comparison{secret: redact.IsSecret(live)}).show}
			a.find("", fieldsOf(entry), adopted(live, entry), significant(live), p.Body(item, live).Object)
			added = append(added, a.found...)
		}
	}
	slices.SortStableFunc(added, func(a, b event.AddedField) int { return cmp.Compare(a.Path, b.Path) })
	return slices.CompactFunc(added, func(a, b event.AddedField) bool { return a.Path == b.Path })
}

// adopted returns the fields that kubectl keeps from the time when it installed an object, such as an
// allocated address. They are those that a takeover leaves to it. Any other entry has none.
func adopted(live *unstructured.Unstructured, entry map[string]any) fields {
	installs := []string{"kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-replace"}
	if !slices.Contains(installs, text(entry, "manager")) || entry["subresource"] != nil {
		return fields{}
	}
	taken, _ := TakenOver(live)
	for _, left := range manifest.ManagedFields(taken) {
		if left["manager"] == entry["manager"] && left["operation"] == entry["operation"] {
			return fieldsOf(left)
		}
	}
	return fields{}
}

// additions collects what one manager has added to an object.
type additions struct {
	manager string
	show    func(path string, value any) string
	found   []event.AddedField
}

// restartedAt is the annotation with which kubectl rollout restart replaces pods. It is no setting.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// find walks a manager's fields, but for the ignored ones, along the live and the declared value. A struct
// or an item that was added whole is one field, so the defaults inside it are not listed as additions.
func (a *additions) find(path string, set, ignored fields, live, declared any) {
	if set.none() || live == nil || strings.HasSuffix(path, "["+restartedAt+"]") {
		return
	}
	items, isList := live.([]any)
	if whole := set.whole() || set.listed && !isList && !holdsKeys(path); whole && declared == nil && ignored.none() {
		a.found = append(a.found, event.AddedField{Path: path, Value: a.show(path, set.extract(live)), Manager: a.manager})
		return
	}
	declaredItems, _ := declared.([]any)
	for i, item := range items {
		a.find(itemPath(path, i, item), set.item(item), ignored.item(item), item, set.counterpart(item, declaredItems))
	}
	values, _ := live.(map[string]any)
	declaredValues, _ := declared.(map[string]any)
	for key, value := range values {
		a.find(keyPath(path, key), set.field(key), ignored.field(key), value, declaredValues[key])
	}
}

// holdsKeys reports whether the entries of a map are worth a line each, even where the whole map is new.
func holdsKeys(path string) bool {
	return !strings.Contains(path, ".") && !strings.Contains(path, "[") || strings.HasSuffix(path, "metadata") ||
		strings.HasSuffix(path, ".labels") || strings.HasSuffix(path, ".annotations")
}

// counterpart returns the declared item that has the same key in the set as a live one, or nil.
func (f fields) counterpart(item any, declared []any) any {
	for key := range f.elements {
		if i := slices.IndexFunc(declared, func(other any) bool { return selects(key, item) && selects(key, other) }); i >= 0 {
			return declared[i]
		}
	}
	return nil
}

// keyPath and itemPath extend a path, as in spec.containers[name=web].env or metadata.labels[example.com/team].
func keyPath(path, key string) string {
	if plainKey.MatchString(key) {
		return strings.TrimPrefix(path+"."+key, ".")
	}
	return path + "[" + key + "]"
}

func itemPath(path string, i int, item any) string {
	if name := nameOfItem(item); name != "" {
		return path + "[name=" + name + "]"
	}
	return path + "[" + strconv.Itoa(i) + "]"
}
