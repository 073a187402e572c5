// Package state holds what is recorded of a bundle between runs, as plain data.
// The package inventory stores it, and docs/state.md and docs/json.md describe its fields.
//
// It may import event and manifest.
package state

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A Bundle is what the earlier runs of a bundle have recorded.
type Bundle struct {
	Name string
	// Namespace is the bundle's default namespace.
	Namespace string
	Records   []Record
	// Revisions are the stored ones, oldest first.
	Revisions []Revision
	// Takeovers are the Helm releases whose records still list adopted objects.
	Takeovers []Release
}

// A Revision describes one version of a bundle's manifests.
type Revision struct {
	event.Revision
	Digest string
	// HealthCheckExprs are those of its last run.
	HealthCheckExprs []event.HealthCheck
	Charts           []ChartSummary
}

// HelmDigestPrefix starts the digest of a revision that records what Helm had deployed before a takeover.
const HelmDigestPrefix = "helm-"

// Latest returns the newest revision, or the zero value if there is none.
func (b Bundle) Latest() Revision {
	if len(b.Revisions) == 0 {
		return Revision{}
	}
	return b.Revisions[len(b.Revisions)-1]
}

// Converged reports whether any stored revision has converged.
func (b Bundle) Converged() bool {
	return slices.ContainsFunc(b.Revisions, func(r Revision) bool { return r.Converged })
}

// A Record is one object that a bundle owns.
type Record struct {
	// ID names the object.
	ID manifest.ID `json:"id"`
	// UID is empty for an object that was recorded ahead of its write.
	UID types.UID `json:"uid,omitempty"`
	// Hash is that of the declared object.
	Hash string `json:"hash,omitempty"`
	// Seen is the hash of the live values.
	Seen string `json:"seen,omitempty"`
	// ResourceVersion is that of the last run. With the two hashes, it shows that an object is unchanged.
	ResourceVersion string `json:"resourceVersion,omitempty"`
	// Ready is true if it was seen to work, and Unverified if it was exempt from waiting.
	Ready      bool `json:"ready,omitempty"`
	Unverified bool `json:"unverified,omitempty"`
	// NoStatus is the generation at which a run concluded that the object gets no status, or 0.
	NoStatus int64 `json:"noStatus,omitempty"`
	// Orphan marks what a recreate or a deletion left behind, such as a ReplicaSet. It is still to be deleted.
	Orphan bool `json:"orphan,omitempty"`
	// Hook is true for a Helm hook.
	Hook bool `json:"hook,omitempty"`
	// Origin is where it was last declared.
	Origin manifest.Origin `json:"origin,omitzero"`
	// ReleasedTo is set once a run has begun to let go of the object.
	ReleasedTo Recipient `json:"releasedTo,omitempty"`
	// Failed marks a hook that the last run gave up on.
	Failed bool `json:"failed,omitempty"`
	// Source is the name of the source that declared it, if that has one.
	Source string `json:"source,omitempty"`
	// Adopted marks an object that existed before the bundle declared it.
	Adopted bool `json:"adopted,omitempty"`
	// Retained marks an object that is no longer declared, and that a prune has left in the bundle.
	Retained bool `json:"retained,omitempty"`
	// HeldBack marks an object that is no longer declared, and was one of too many to prune unasked.
	HeldBack bool `json:"heldBack,omitempty"`
	// Keys are those that a ConfigMap declares with a value.
	Keys []string `json:"keys,omitempty"`
	// Values says where the values of a Secret or a ConfigMap came from. It is empty if that is not known.
	Values Values `json:"values,omitempty"`
	// Generated holds the keys whose present values are generated.
	Generated []string `json:"generated,omitempty"`
	// Claims names the volume claims that were used together with such values. A name
	// that ends in a hyphen stands for those of a StatefulSet's claim template.
	Claims []string `json:"claims,omitempty"`
}

// Values says where the values of a Secret or a ConfigMap came from.
type Values string

// The origins of values.
const (
	// Declared means that the values are written in the sources.
	Declared Values = "declared"
	// Generated means that a chart made some of them up, such as a random password.
	Generated Values = "generated"
)

// A Recipient is who gets the objects of a bundle that is let go of.
type Recipient string

// The recipients.
const (
	// Nobody means that no tool manages the objects from then on.
	Nobody Recipient = "none"
	// Helm means that they become a Helm release.
	Helm Recipient = "helm"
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
