// Package inventory keeps what a bundle owns, its last revisions and its lock,
// in Secrets and a Lease. docs/state.md describes the stored format.
//
// It may import cluster, event, kinds, manifest and redact.
package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	// Revisions are the last ten, oldest first. If none of those has converged,
	// the last one that did comes before them.
	Revisions []Revision
	// Takeovers are the Helm releases whose records still list adopted objects.
	Takeovers []Release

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
	// Source is the name of the source that declared it, if that has one.
	Source string `json:"source,omitempty"`
	// Adopted marks an object that existed before the bundle declared it.
	Adopted bool `json:"adopted,omitempty"`
	// Retained marks an object that is no longer declared, and that a prune has left in the bundle.
	Retained bool `json:"retained,omitempty"`
	// Values says where a Secret's values came from. It is empty if that is not known.
	Values Values `json:"values,omitempty"`
	// Claims names the volume claims that were used together with a Secret. A name
	// that ends in a hyphen stands for those of a StatefulSet's claim template.
	Claims []string `json:"claims,omitempty"`
}

// Values says where the values of a Secret came from.
type Values string

// The origins of a Secret's values.
const (
	Declared  Values = "declared"
	Generated Values = "generated"
)

// A Release names a Helm release. Either field is empty if its objects did not tell.
type Release struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Compare orders records as they are stored.
func (r Record) Compare(other Record) int {
	return cmp.Or(r.ID.Compare(other.ID), cmp.Compare(r.UID, other.UID))
}

// A Revision is one version of a bundle's manifests.
type Revision struct {
	event.Revision
	Digest string
	// Namespace is the bundle's default namespace at that revision, or "" if it was not recorded.
	Namespace string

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
		Digest: digest, Namespace: inv.Namespace, secrets: secretsDigest(objects, decrypted), staged: staged,
	})
	inv.Revisions = evict(inv.Revisions)
	return true, nil
}

// evict drops the oldest revisions, but never the last one that converged.
func evict(revisions []Revision) []Revision {
	first := max(0, len(revisions)-keptRevisions)
	if last := lastConverged(revisions); last >= 0 && last < first {
		return slices.Concat(revisions[last:last+1], revisions[first:])
	}
	return revisions[first:]
}

func lastConverged(revisions []Revision) int {
	for i, revision := range slices.Backward(revisions) {
		if revision.Converged {
			return i
		}
	}
	return -1
}

// LastConverged returns the newest revision that has converged, or nil if none has.
func (inv *Inventory) LastConverged() *Revision {
	if i := lastConverged(inv.Revisions); i >= 0 {
		return &inv.Revisions[i]
	}
	return nil
}

// Numbers lists the stored revisions for a message, as in "1, 4, 5".
func (inv *Inventory) Numbers() string {
	numbers := make([]string, len(inv.Revisions))
	for i, revision := range inv.Revisions {
		numbers[i] = strconv.Itoa(revision.Number)
	}
	return strings.Join(numbers, ", ")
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
