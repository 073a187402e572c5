package merge

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/slipway-k8s/slipway/internal/claim"
)

// A part is one place in an object, with its value in each version of the object. A value is nil where there is none.
type part struct {
	path                    fieldpath.Path
	index                   int
	live, declared, earlier any
	owners                  owners
	// displaces is true if something that was declared beside it is gone from the live object.
	displaces bool
}

// rootPart returns the whole object. An earlier manifest counts only in the live object's version.
func rootPart(live, declared, earlier *unstructured.Unstructured) part {
	root := part{live: live.Object, declared: declared.Object, owners: ownersOf(live)}
	if earlier != nil && earlier.GetAPIVersion() == live.GetAPIVersion() {
		root.earlier = earlier.Object
	}
	return root
}

func (p part) child(element fieldpath.PathElement) part {
	return part{
		path: append(slices.Clip(p.path), element), owners: p.owners.of(element),
		live: get(p.live, element), declared: get(p.declared, element), earlier: get(p.earlier, element),
	}
}

func (p part) field(name string) part { return p.child(fieldpath.PathElement{FieldName: &name}) }

// children returns the parts of a live map, or of a live list whose items have keys. Any other value is a single one.
func (p part) children() (parts []part) {
	example, keyed := p.owners.someElement()
	if _, isList := p.live.([]any); isList && !keyed && len(p.owners) > 0 {
		return nil
	}
	displaces := slices.ContainsFunc(elements(p.earlier, example), func(element fieldpath.PathElement) bool {
		return !isEmpty(get(p.earlier, element)) && get(p.live, element) == nil
	})
	for i, element := range elements(p.live, example) {
		child := p.child(element)
		child.index, child.displaces = i, displaces && !p.holdsEntries()
		parts = append(parts, child)
	}
	return parts
}

// holdsEntries reports whether the part is one of an object's top-level maps, whose entries have nothing to do with each other.
func (p part) holdsEntries() bool {
	return slices.Contains([]string{".metadata.labels", ".metadata.annotations", ".data", ".binaryData"}, p.path.String())
}

// walk collects the fields of a part that the manifest lacks, and that Slipway did not apply.
func (m *Merge) walk(p part) {
	isItem := p.path[len(p.path)-1].FieldName == nil
	_, isList := p.live.([]any)
	switch {
	case p.live == nil:
	case p.declared != nil, p.holdsEntries():
		m.descend(p)
	// An item that a person has added outlasts the last declared one.
	case isList && p.owners.oursWithin() && p.owners.byHand():
		m.descend(p)
	case p.owners.byHand() && !isEmpty(p.earlier):
		m.add(p, Drift)
	// An apply cannot remove a list that has no items.
	case len(p.owners.others()) == 0 && reflect.DeepEqual(p.live, []any{}):
		m.add(p, Server)
	// An apply removes an item together with the fields that others have set in it.
	case p.owners.ours() && (len(p.owners.others()) == 0 || isItem && !p.owners.sharedWhole()):
		m.noteEmptied(p)
	case p.owners.oursWithin() && !isItem:
		m.descend(p)
	case len(p.owners) == 0:
		m.add(p, Server)
	case !p.owners.byHand():
		m.add(p, Controller)
	case p.displaces:
		m.add(p, Drift)
	default:
		m.add(p, Hand)
	}
}

func (m *Merge) descend(p part) {
	m.noteEmptied(p)
	for _, child := range p.children() {
		m.walk(child)
	}
}

func (m *Merge) noteEmptied(p part) {
	if isEmpty(p.declared) && p.owners.oursWithin() && declares(m.declared.Object, p.path) {
		m.emptied = append(m.emptied, p.path)
	}
}

func (m *Merge) add(p part, origin Origin) {
	entry := len(p.path) > 1 && part{path: p.path[:len(p.path)-1]}.holdsEntries()
	path := claim.Dotted(p.path)
	holdsReplicas := strings.HasPrefix(m.replicas+".", path+".")
	if entry && origin != Drift || holdsReplicas || claim.Incidental(m.live, path) {
		origin = Essential
	}
	m.fields = append(m.fields, Field{Origin: origin, Managers: p.owners.others(), path: p.path, value: p.live, index: p.index, applied: p.owners.appliedByOthers()})
}

// isEmpty holds for null and for the values that the server leaves out.
func isEmpty(v any) bool { return v == nil || isEmptyCollection(v) || reflect.ValueOf(v).IsZero() }

func isEmptyCollection(v any) bool {
	fields, isMap := v.(map[string]any)
	items, isList := v.([]any)
	return isMap && len(fields) == 0 || isList && len(items) == 0
}
