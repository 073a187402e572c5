package event

import (
	"slices"
	"time"
)

// An Overview says where every bundle of a state namespace stands.
type Overview struct {
	// Healthy is true when no agent has a problem, and no bundle is blocked.
	Healthy bool `json:"healthy"`
	// Agents are those that keep their status in the state namespace.
	Agents []Agent `json:"agents"`
	// Bundles are sorted by name.
	Bundles []Sync `json:"bundles"`
}

// An Agent describes a set of replicas that share a Lease.
type Agent struct {
	// Name is what its replicas were started with, by default "agent".
	Name string `json:"name"`
	// Leader is empty when no replica is at work, so that what it last said may be out of date.
	Leader string `json:"leader,omitempty"`
	// Problems say why its file cannot be used.
	Problems []Cause `json:"problems,omitempty"`
	// Warnings are problems in its file that do not keep it from being used.
	Warnings []Cause `json:"warnings,omitempty"`
}

// A Sync says how far a bundle has got, and what blocks it.
type Sync struct {
	// Name is the bundle's name.
	Name string `json:"name"`
	// Namespace and Charts are those of its latest revision.
	Namespace string  `json:"namespace,omitempty"`
	Charts    []Chart `json:"charts,omitempty"`
	// Agent is empty for a bundle that is applied by hand.
	Agent string `json:"agent,omitempty"`
	// State is where it stands.
	State SyncState `json:"state"`
	// Hold is empty unless the agent has been told not to apply the sources.
	Hold Hold `json:"hold,omitempty"`
	// Since is when the state began.
	Since time.Time `json:"since"`
	// Revision is the number of the latest revision in the inventory, or 0.
	Revision int `json:"revision"`
	// Commit is what the bundle was last read at, and ReadyCommit what it was
	// last ready at. With several repositories, each is a list with commas.
	Commit      string `json:"commit,omitempty"`
	ReadyCommit string `json:"readyCommit,omitempty"`
	// SourcesDigest changes with the commit, and with the content of the sources.
	SourcesDigest string `json:"sourcesDigest,omitempty"`
	// Problems lie in the sources, or stop the run as a whole.
	Problems []Cause `json:"problems,omitempty"`
	// Objects are the first of those that are not ready. Omitted counts the rest, and further problems.
	Objects []Outcome `json:"objects,omitempty"`
	Omitted int       `json:"omitted,omitempty"`
	// Warnings are problems that do not stop its runs.
	Warnings []Cause `json:"warnings,omitempty"`
}

// A SyncState is where a bundle stands. Later releases may add states.
type SyncState string

// The states of a bundle.
const (
	// SyncReady means that its last run succeeded. slipway status also checks its objects, and shows it as failing if one is missing or not ready.
	SyncReady SyncState = "ready"
	// SyncProgressing means that a run is under way, and nothing is known to be wrong.
	SyncProgressing SyncState = "progressing"
	// SyncFailing means that a part of it cannot be applied, or does not work.
	SyncFailing SyncState = "failing"
	// SyncStale means that a source is unreachable or empty, and the last good state is kept.
	SyncStale SyncState = "stale"
	// SyncSuspended means that the agent has been told to leave it alone.
	SyncSuspended SyncState = "suspended"
	// SyncRolledBack means that an earlier revision works, and is kept until the sources change.
	SyncRolledBack SyncState = "rolled-back"
	// SyncRemoved means that the agent's file no longer lists it. Its objects stay.
	SyncRemoved SyncState = "removed"
)

// HeldUp reports whether the state is not what the user asked for.
func (s SyncState) HeldUp() bool {
	return s != SyncReady && s != SyncSuspended && s != SyncRolledBack && s != SyncRemoved
}

// A Hold is what keeps an agent from applying a bundle's sources.
type Hold string

// The holds.
const (
	// HoldFile is the key suspend in the agent's file.
	HoldFile Hold = "file"
	// HoldSuspend and HoldRollback are the commands of these names.
	HoldSuspend  Hold = "suspend"
	HoldRollback Hold = "rollback"
)

// Only returns the overview without the other bundles.
func (o Overview) Only(bundle string) *Overview {
	o.Bundles = slices.DeleteFunc(slices.Clone(o.Bundles), func(b Sync) bool { return b.Name != bundle })
	return &o
}
