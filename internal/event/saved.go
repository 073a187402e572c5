package event

import "time"

// SavedPlanFormat is the number of the format in which plans are saved.
const SavedPlanFormat = 1

// A SavedPlan lists the writes of a plan, so that a later run can be held to them. It holds no secret value.
type SavedPlan struct {
	// Format is the number of the file's format.
	Format int `json:"format"`
	// Bundle is the bundle's name.
	Bundle string `json:"bundle"`
	// Cluster is a digest of the cluster's identity, or "" if that could not be read.
	// The other digests then have no key, and a Secret's values could be guessed from them.
	Cluster string `json:"cluster,omitempty"`
	// Revision is the bundle's latest when the plan was made, or 0.
	Revision int `json:"revision"`
	// Rendered is the time that a chart's templates saw, if they asked. They see it again when the plan is run.
	Rendered time.Time `json:"rendered,omitzero"`
	// Writes are the steps that change the cluster.
	Writes []SavedWrite `json:"writes"`
	// HealthCheckExprs are those that the plan was made with.
	HealthCheckExprs []HealthCheck `json:"healthCheckExprs,omitempty"`
	// Reveals reports whether a text, such as an argument to be stored with the plan, may give away one of the
	// bundle's secret values. It is set only in a plan that has just been made.
	Reveals func(text string) bool `json:"-"`
}

// A SavedWrite is one step of a saved plan that changes the cluster.
type SavedWrite struct {
	// Action is the kind of step.
	Action Action `json:"action"`
	// Object has no file or line, and is absent for a step that is about no single object.
	Object Object `json:"object,omitzero"`
	// Change is what happens to the object.
	Change Change `json:"change,omitempty"`
	// Summary says what the step does, as the plan printed it.
	Summary string `json:"summary"`
	// UID is that of the object which the plan saw.
	UID string `json:"uid,omitempty"`
	// Deletion is set for a delete step.
	Deletion Deletion `json:"deletion,omitzero"`
	// Before and After are keyed digests of the values that Slipway manages in it, and of what it is to be.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// A Deletion says what a delete step does with its object.
type Deletion struct {
	// Mode is what happens to the object.
	Mode DeletionMode `json:"mode"`
	// TLSSecret names a Secret that is backed up and deleted with it.
	TLSSecret string `json:"tlsSecret,omitempty"`
}

// A DeletionMode is one of the ways in which a delete step can go.
type DeletionMode string

// The modes.
const (
	// DeletionDelete deletes the object.
	DeletionDelete DeletionMode = "delete"
	// DeletionBackUp saves the object in the backup, and then deletes it.
	DeletionBackUp DeletionMode = "back-up"
	// DeletionForget removes the object from the inventory, and leaves the cluster as it is.
	DeletionForget DeletionMode = "forget"
	// DeletionKeep leaves the object in the cluster.
	DeletionKeep DeletionMode = "keep"
	// DeletionUndecided is for an object that the plan could not read, or whose contents it could not list.
	DeletionUndecided DeletionMode = "undecided"
)
