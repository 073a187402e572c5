package inventory

import (
	"context"
	"crypto/sha256"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// stored is what an Inventory knows of its copy in the cluster.
type stored struct {
	// head is the head's metadata as last seen, or nil if there is none yet.
	head *metav1.ObjectMeta
	// writes names the heads that a Save may replace: the one last seen, and
	// those of our own whose fate is unknown.
	writes []string
	sum    [sha256.Size]byte
	// chunks are those that the head leads to.
	chunks []string
	// garbage says that there may be other chunks, and swept that there are none.
	garbage, swept bool
}

// A draft is everything that one Save writes.
type draft struct {
	inv    *Inventory
	head   head
	chunks []chunk
	sum    [sha256.Size]byte
}

// Save stores the inventory, in one step as Load sees it. It writes nothing if
// nothing changed, and fails if another run has saved since inv was loaded.
//
// Garbage is listed before the head is written and deleted after. A run that
// wrote such chunks can then no longer commit them, even without the lock.
func (s *Store) Save(ctx context.Context, inv *Inventory) error {
	if err := s.checkNames(inv.Bundle); err != nil {
		return err
	}
	garbage, err := s.save(ctx, inv)
	if err != nil {
		return failed("save the inventory of", inv.Bundle, err)
	}
	// The inventory is saved. What cannot be deleted now, a later Save finds again.
	if s.deleteChunks(ctx, garbage) != nil {
		inv.stored.garbage, inv.stored.swept = true, false
	}
	return nil
}

// save returns the chunks that the new head has made garbage.
func (s *Store) save(ctx context.Context, inv *Inventory) ([]*unstructured.Unstructured, error) {
	d, err := newDraft(inv)
	if err != nil {
		return nil, err
	}
	unchanged := d.sum == inv.stored.sum
	if unchanged && !inv.stored.garbage {
		return nil, nil
	}
	garbage, err := s.findGarbage(ctx, inv, chunksOf(d.inv, d.head))
	if err != nil {
		return nil, err
	}
	if unchanged && !slices.ContainsFunc(garbage, inv.stored.isStray) {
		inv.stored.garbage = false
		return nil, nil
	}
	d.head.garbage = len(garbage) > 0
	// If this fails, neither the content nor the chunks in the cluster are known.
	inv.stored.sum, inv.stored.swept = [sha256.Size]byte{}, false
	if err := s.writeChunks(ctx, inv.Bundle, d.chunks); err != nil {
		return nil, err
	}
	written, err := s.writeHead(ctx, inv, d.head)
	if err != nil {
		return nil, err
	}
	inv.stored = stored{head: written, writes: []string{d.head.write}, sum: d.sum, chunks: chunksOf(d.inv, d.head), swept: true}
	copy(inv.Revisions, d.inv.Revisions)
	return garbage, nil
}

func newDraft(inv *Inventory) (draft, error) {
	next := new(*inv)
	next.Revisions, next.stored = slices.Clone(inv.Revisions), stored{}
	c := chunker{bundle: inv.Bundle, write: randomName()}
	for i := range next.Revisions {
		r := &next.Revisions[i]
		if r.stagedManifests != nil {
			r.Chunks, r.stagedManifests = c.cut(r.stagedManifests), nil
		}
		if r.stagedCharts != nil {
			r.ChartChunks, r.stagedCharts = c.cut(r.stagedCharts), nil
		}
	}
	zip, sum := newCompressor(maxIndexSize), sha256.New()
	if err := writeIndex(io.MultiWriter(zip, sum), next); err != nil {
		return draft{}, err
	}
	packed, err := zip.finish()
	if err != nil {
		return draft{}, err
	}
	inline := min(len(packed), chunkSize)
	h := head{write: c.write, index: packed[:inline], more: c.cut(packed[inline:])}
	return draft{inv: next, head: h, chunks: c.chunks, sum: [sha256.Size]byte(sum.Sum(nil))}, nil
}

func chunksOf(inv *Inventory, h head) []string {
	names := slices.Clone(h.more)
	for _, r := range inv.Revisions {
		names = slices.Concat(names, r.Chunks, r.ChartChunks)
	}
	return names
}

func (st stored) isStray(chunk *unstructured.Unstructured) bool {
	return !slices.Contains(st.chunks, chunk.GetName())
}

// findGarbage asks the cluster only if there can be any.
func (s *Store) findGarbage(ctx context.Context, inv *Inventory, needed []string) ([]*unstructured.Unstructured, error) {
	dropped := func(name string) bool { return !slices.Contains(needed, name) }
	if inv.stored.swept && !slices.ContainsFunc(inv.stored.chunks, dropped) {
		return nil, nil
	}
	chunks, err := s.listChunks(ctx, inv.Bundle)
	return slices.DeleteFunc(chunks, func(c *unstructured.Unstructured) bool { return !dropped(c.GetName()) }), err
}

// Remove deletes the inventory. It empties it first and deletes its head last,
// so that a killed run leaves a readable inventory to finish with.
func (s *Store) Remove(ctx context.Context, inv *Inventory) error {
	if err := s.checkNames(inv.Bundle); err != nil {
		return err
	}
	empty := &Inventory{Bundle: inv.Bundle, Namespace: inv.Namespace, stored: inv.stored}
	empty.stored.garbage, empty.stored.swept = true, false
	err := s.remove(ctx, empty)
	if err != nil {
		inv.stored = empty.stored
		return failed("remove the inventory of", inv.Bundle, err)
	}
	inv.stored, inv.Revisions = stored{}, nil
	return nil
}

func (s *Store) remove(ctx context.Context, empty *Inventory) error {
	garbage, err := s.save(ctx, empty)
	if err != nil {
		// A bundle may own the namespace of its state, and have just deleted it.
		if secret, getErr := s.getHead(ctx, empty.Bundle); secret == nil && getErr == nil {
			return nil
		}
		return err
	}
	if err := s.deleteChunks(ctx, garbage); err != nil {
		return err
	}
	return s.deleteHead(ctx, empty)
}
