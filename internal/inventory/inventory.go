// Package inventory keeps what a bundle owns, its last revisions and its lock,
// in Secrets and a Lease. docs/state.md describes the stored format.
//
// It may import cluster, event, kinds, manifest and redact.
package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

const (
	// StateLabel is on every Secret and Lease of a bundle's state, with the
	// bundle's name, and on the state namespace if Slipway created it.
	StateLabel = "slipway.dev/state"
	// Prefix starts the names of those Secrets and Leases.
	Prefix = "slipway."
	// Format is the number of the stored format.
	Format = 1

	keptRevisions = 10
	namedSources  = 5
)

// An Inventory is what a bundle owns. It is not safe for concurrent use.
type Inventory struct {
	Bundle string
	// Namespace is the bundle's default namespace.
	Namespace string
	// Records may be in any order. Load returns them sorted by ID.
	Records []Record
	// Revisions are the last ten, oldest first.
	Revisions []Revision

	stored stored
}

// A Record is one object that a bundle owns.
type Record struct {
	ID manifest.ID `json:"id"`
	// UID is empty for an object that was recorded ahead of its write.
	UID types.UID `json:"uid,omitempty"`
	// Hash is that of the declared object.
	Hash string `json:"hash,omitempty"`
	// Seen is the hash of the live values.
	Seen            string `json:"seen,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
	Ready           bool   `json:"ready,omitempty"`
	Unverified      bool   `json:"unverified,omitempty"`
	// Orphan marks what a recreate left behind, such as a ReplicaSet.
	Orphan bool            `json:"orphan,omitempty"`
	Hook   bool            `json:"hook,omitempty"`
	Origin manifest.Origin `json:"origin,omitzero"`
}

// Compare orders records as they are stored.
func (r Record) Compare(other Record) int {
	return cmp.Or(r.ID.Compare(other.ID), cmp.Compare(r.UID, other.UID))
}

// A Revision is one version of a bundle's manifests.
type Revision struct {
	event.Revision
	Digest string

	// secrets is a digest of its secret values, or "" if that was not recorded.
	secrets string
	// chunks name the Secrets that hold the manifests. Until a Save has written
	// them, staged holds the manifests instead.
	chunks []string
	staged []byte
}

// New returns the inventory of a bundle that has none yet.
func New(bundle string) *Inventory { return &Inventory{Bundle: bundle} }

// Latest returns the newest revision, or nil if there is none.
func (inv *Inventory) Latest() *Revision {
	if len(inv.Revisions) == 0 {
		return nil
	}
	return &inv.Revisions[len(inv.Revisions)-1]
}

// Summary describes the bundle.
func (inv *Inventory) Summary() event.Summary {
	summary := event.Summary{Name: inv.Bundle}
	for _, r := range inv.Records {
		if !r.Orphan {
			summary.Objects++
		}
	}
	if latest := inv.Latest(); latest != nil {
		summary.Latest = latest.Revision
	}
	return summary
}

// Stage appends a revision, unless the latest has this digest. The next Save
// writes the objects, as they are now, and those of the decrypted values that they hold.
func (inv *Inventory) Stage(digest string, objects []*manifest.Object, rollbackOf int, now time.Time, decrypted ...string) (added bool, err error) {
	number := 1
	if latest := inv.Latest(); latest != nil {
		if latest.Digest == digest {
			return latest.markDecrypted(objects, decrypted)
		}
		number = latest.Number + 1
	}
	staged, err := encodeManifests(objects, decrypted...)
	if err != nil {
		return false, fmt.Errorf("cannot record revision %d of bundle %s: %w", number, inv.Bundle, err)
	}
	inv.Revisions = append(inv.Revisions, Revision{
		Revision: event.Revision{
			Number: number, Time: now.UTC().Truncate(time.Second), Objects: len(objects),
			Sources: firstFiles(objects), RollbackOf: rollbackOf,
		},
		Digest: digest, secrets: secretsDigest(objects, decrypted), staged: staged,
	})
	inv.Revisions = inv.Revisions[max(0, len(inv.Revisions)-keptRevisions):]
	return true, nil
}

func firstFiles(objects []*manifest.Object) []string {
	var files []string
	for _, o := range objects {
		if file := o.Origin.File; len(files) < namedSources && file != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}
