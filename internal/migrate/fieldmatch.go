package migrate

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/slipway-k8s/slipway/internal/crd"
)

// smallBatch is the number of leaves up to which each is asked about alone.
const smallBatch = 4

// A fieldMatcher works out which fields of one object were renamed to which.
type fieldMatcher struct {
	// lost are the fields of old entries that the object lacks in the new version.
	lost []ownedField
	// unclaimed are the object's leaves that no old entry names.
	unclaimed []crd.Leaf
	// present holds all of the object's leaves.
	present *fieldpath.Set
}

// An ownedField is a field of one entry.
type ownedField struct {
	entry int
	path  fieldpath.Path
}

// A move says that some lost fields became some unclaimed leaves, by their indices.
type move struct{ from, to []int }

// A shape is the same for objects whose fields moved in the same way.
type shape [sha256.Size]byte

func newFieldMatcher(leaves []crd.Leaf, entries []entry, l entryVersions) *fieldMatcher {
	p, claimed := &fieldMatcher{present: fieldpath.NewSet()}, fieldpath.NewSet()
	for _, leaf := range leaves {
		p.present.Insert(leaf.Path)
	}
	for i, e := range entries {
		if !l.old(e.ManagedFieldsEntry) {
			continue
		}
		claimed = claimed.Union(e.fields)
		e.fields.Leaves().Difference(p.present).Iterate(func(path fieldpath.Path) {
			if name := path[0].FieldName; name != nil && *name != "metadata" {
				p.lost = append(p.lost, ownedField{i, path.Copy()})
			}
		})
	}
	p.unclaimed = slices.DeleteFunc(leaves, func(leaf crd.Leaf) bool { return claimed.Has(leaf.Path) })
	return p
}

func (p *fieldMatcher) shape() shape {
	var text []byte
	for _, c := range p.lost {
		text = fmt.Appendf(text, "%d %q\n", c.entry, c.path)
	}
	for _, leaf := range p.unclaimed {
		text = fmt.Appendf(text, "%q\n", leaf.Path)
	}
	return sha256.Sum256(text)
}

// A conflictCheck returns the old names of the owned fields that change when leaves
// do. It is not sure if the change could not be tried.
type conflictCheck func(leaves []crd.Leaf) (conflicts []string, sure bool, err error)

func (p *fieldMatcher) solve(ask conflictCheck) ([]move, error) {
	var members []move
	var open []int
	for i, leaf := range p.unclaimed {
		last := leaf.Path[len(leaf.Path)-1]
		if alterable(leaf) {
			open = append(open, i)
		} else if from := p.find(func(c ownedField) bool { return c.path[len(c.path)-1].Equals(last) }); last.Value != nil && from != nil {
			// A set's member cannot be changed, but its path holds its value.
			members = append(members, move{from, []int{i}})
		}
	}
	moves, err := p.bisect(open, ask)
	return append(members, moves...), err
}

// bisect asks about many leaves at once, since most often none of them was
// renamed, or all were together, as the entries of a renamed map are.
func (p *fieldMatcher) bisect(batch []int, ask conflictCheck) ([]move, error) {
	if len(batch) == 0 {
		return nil, nil
	}
	leaves := make([]crd.Leaf, len(batch))
	for i, index := range batch {
		leaves[i] = p.unclaimed[index]
	}
	conflicts, sure, err := ask(leaves)
	from := p.find(func(c ownedField) bool { return slices.Contains(conflicts, c.path.String()) })
	switch {
	case err != nil, len(from) == 0 && (sure || len(batch) == 1):
		return nil, err
	case len(batch) == 1, len(batch) > smallBatch && len(from) == len(batch) && p.lost[from[0]].entry == p.lost[from[len(from)-1]].entry:
		return []move{{from, batch}}, nil
	}
	left, err := p.bisect(batch[:len(batch)/2], ask)
	if err != nil {
		return nil, err
	}
	right, err := p.bisect(batch[len(batch)/2:], ask)
	return append(left, right...), err
}

func (p *fieldMatcher) find(match func(ownedField) bool) []int {
	var indices []int
	for i, c := range p.lost {
		if match(c) {
			indices = append(indices, i)
		}
	}
	return indices
}

// apply renames the entries' fields. A lost field that no move explains stays:
// it does no harm, and an entry left empty would be dropped.
func (p *fieldMatcher) apply(moves []move, entries []entry) {
	for _, m := range moves {
		for _, from := range m.from {
			e := &entries[p.lost[from].entry]
			e.fields = e.fields.Difference(p.vacated(p.lost[from].path))
		}
	}
	for _, m := range moves {
		owner := -1
		for _, from := range m.from {
			if p.lost[from].entry == owner {
				continue
			}
			owner = p.lost[from].entry
			for _, to := range m.to {
				own(entries[owner].fields, p.unclaimed[to].Path)
			}
		}
	}
}

// vacated returns a renamed path, and the list items on the way to it that were renamed too.
func (p *fieldMatcher) vacated(path fieldpath.Path) *fieldpath.Set {
	paths := fieldpath.NewSet(path)
	for i, element := range path {
		if element.Key != nil && within(p.present, path[:i+1]).Empty() {
			own(paths, path[:i+1])
		}
	}
	return paths
}

func within(fields *fieldpath.Set, path fieldpath.Path) *fieldpath.Set {
	for _, element := range path {
		fields = fields.WithPrefix(element)
	}
	return fields
}

// own adds a path, and the list items on the way to it with their keys, as an apply does.
func own(fields *fieldpath.Set, path fieldpath.Path) {
	fields.Insert(path)
	for i, element := range path {
		if element.Key == nil {
			continue
		}
		fields.Insert(path[:i+1])
		for _, key := range *element.Key {
			fields.Insert(append(path[:i+1].Copy(), fieldpath.PathElement{FieldName: &key.Name}))
		}
	}
}
