package event

// A Result says how a run ended.
type Result struct {
	// Bundle is the bundle's name. It is empty for a run that has no bundle, such as a repair.
	Bundle string `json:"bundle,omitempty"`
	// Revision is the revision that the run applied, or 0.
	Revision int `json:"revision,omitempty"`
	// Converged is true when every step succeeded.
	Converged bool `json:"converged"`
	// Objects says how each object fared.
	Objects []Outcome `json:"objects"`
	// Warnings are problems that did not stop the run.
	Warnings []Cause `json:"warnings,omitempty"`
	// Refusals stopped the run before its first write.
	Refusals []Cause `json:"refusals,omitempty"`
	// Backup is the absolute path of the file that holds the data that the run deleted.
	Backup string `json:"backup,omitempty"`
	// Notes are those of the charts that a converged run applied.
	Notes []Notes `json:"notes,omitempty"`
	// Rollback is set if the run failed, and was undone because a rollback on failure was requested.
	Rollback *Rollback `json:"rollback,omitempty"`
}

// Notes are a chart's rendered NOTES.txt, with secret values masked.
type Notes struct {
	// Release is the name of the chart's release.
	Release string `json:"release"`
	// Text is what the chart rendered.
	Text string `json:"text"`
}

// A Rollback says how the undoing of a failed run ended.
type Rollback struct {
	// To is the revision that was applied again, or 0 if the run was a first install and the bundle was deleted.
	To int `json:"to"`
	// Revision is the number under which it was applied, or 0.
	Revision int `json:"revision,omitempty"`
	// Converged is true if the rollback succeeded.
	Converged bool `json:"converged"`
	// Objects says how each object fared in it.
	Objects []Outcome `json:"objects"`
	// Refusals stopped it before its first write.
	Refusals []Cause `json:"refusals,omitempty"`
	// Backup is as in a Result.
	Backup string `json:"backup,omitempty"`
}

// An Outcome says how one object fared.
type Outcome struct {
	// Object is the one that this is about.
	Object Object `json:"object"`
	// State is where it stands.
	State State `json:"state"`
	// Change is what was done to the object. It is empty if its write never succeeded.
	Change Change `json:"change,omitempty"`
	// Message adds a detail, such as "120 objects rewritten in v2".
	Message string `json:"message,omitempty"`
	// Needs leads from a blocked object to the step that failed, a sentence for each link.
	Needs []string `json:"needs,omitempty"`
	// Cause says why the object failed or was kept. For a blocked object it is
	// the cause of the step that failed.
	Cause *Cause `json:"cause,omitempty"`
}

// A State is where an object stands. Later releases may add states.
type State string

// The states.
const (
	// StateReady means that the object is written and was seen to work.
	StateReady State = "ready"
	// StateUnverified means that it is written, and that the user chose not to wait for it
	// or its status cannot show whether it works. A warning tells of the latter.
	StateUnverified State = "unverified"
	// StateFailed means that it could not be written or deleted, or did not become ready.
	StateFailed State = "failed"
	// StateBlocked means that something which it needs failed.
	StateBlocked State = "blocked"
	// StateDeleted means that it was deleted, or was gone already.
	StateDeleted State = "deleted"
	// StateKept means that it was left in the cluster on purpose.
	StateKept State = "kept"
	// StateWaiting, in a status, means that it is not ready now.
	StateWaiting State = "waiting"
	// StateMissing, in a status, means that it is not in the cluster.
	StateMissing State = "missing"
	// StateDrifted, in a status, means that a declared field has another value.
	StateDrifted State = "drifted"
)
