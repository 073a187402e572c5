package event

// A Plan says what a run would do, in which order and why.
type Plan struct {
	// Bundle is the bundle's name.
	Bundle string `json:"bundle"`
	// Offline is true when the plan assumes an empty cluster.
	Offline bool `json:"offline"`
	// Pending is true when the run would change the cluster.
	Pending bool `json:"pending"`
	// Steps lists every step after the steps that it needs. Only the text and Mermaid formats group them.
	Steps []Step `json:"steps"`
	// Unverified lists the objects whose readiness the user chose not to wait for.
	Unverified []Object `json:"unverified,omitempty"`
	// Warnings are problems that would not stop the run.
	Warnings []Cause `json:"warnings,omitempty"`
	// Refusals would stop the run before its first write. Invalid objects are listed here too.
	Refusals []Cause `json:"refusals,omitempty"`
	// Saved holds a later run to this plan. It is nil offline, and with NoSave.
	Saved *SavedPlan `json:"-"`
}

// A Step is one write, wait or probe. It starts as soon as its needs are met.
type Step struct {
	// ID counts from 1, in the order of the plan.
	ID int `json:"id"`
	// Action is the kind of step.
	Action Action `json:"action"`
	// Object is nil for a step that is about no single object.
	Object *Object `json:"object,omitempty"`
	// Change is set on apply and delete steps.
	Change Change `json:"change,omitempty"`
	// Hook is true if the object is a Helm hook, which runs are meant to create and delete.
	Hook bool `json:"hook,omitempty"`
	// Summary says what the step does, such as "create Namespace/web".
	Summary string `json:"summary"`
	// Needs are what it waits for.
	Needs []Need `json:"needs,omitempty"`
	// Cause is set when it is known beforehand why the step would fail or keep its object.
	Cause *Cause `json:"cause,omitempty"`
}

// A Need is something that a step waits for.
type Need struct {
	// Bundle is set if the step that meets the need is in the plan of another bundle of the platform.
	Bundle string `json:"bundle,omitempty"`
	// Step is the ID of the step that meets the need, or 0 when the cluster has to.
	Step int `json:"step,omitempty"`
	// Reason is a sentence that says what is needed and why.
	Reason string `json:"reason"`
}

// An Action is a kind of step. Later releases may add actions.
type Action string

// The actions.
const (
	// ActionApply writes an object as it is declared.
	ActionApply Action = "apply"
	// ActionWait waits until an object is ready.
	ActionWait Action = "wait"
	// ActionDrain waits until a workload's old pods are gone.
	ActionDrain Action = "drain"
	// ActionProbe waits until a webhook or an aggregated API responds.
	ActionProbe Action = "probe"
	// ActionArm activates a webhook that has responded, and that until then matched only test requests.
	ActionArm Action = "arm"
	// ActionRelax lets a webhook that the bundle drops fail open until it is removed.
	ActionRelax Action = "relax"
	// ActionReroute moves webhooks to their new paths or versions, if the old pods respond there.
	ActionReroute Action = "reroute"
	// ActionTrust adds a declared CA to a webhook configuration, CRD or APIService, beside the one that it replaces.
	ActionTrust Action = "trust"
	// ActionCheck compares stored objects with a new schema.
	ActionCheck Action = "check"
	// ActionRoundTrip converts stored objects to a new storage version and back, and compares.
	ActionRoundTrip Action = "round-trip"
	// ActionMigrate makes that check too, then rewrites stored objects and removes a CRD's old versions.
	ActionMigrate Action = "migrate"
	// ActionWire gives a CRD its conversion webhook, with new versions not yet served.
	ActionWire Action = "wire"
	// ActionServe serves a CRD's new versions without storing them.
	ActionServe Action = "serve"
	// ActionRetire ends another tool's claim on adopted objects.
	ActionRetire Action = "retire"
	// ActionPurge backs up and deletes the objects of a CRD.
	ActionPurge Action = "purge"
	// ActionSweep deletes the webhooks and APIServices that a controller registered for Services which are being deleted.
	ActionSweep Action = "sweep"
	// ActionYield deletes an object ahead of the prune, if its replacement needs a port, an address or a host name that it holds.
	ActionYield Action = "yield"
	// ActionExpand grows a volume claim to the size of its StatefulSet's template.
	ActionExpand Action = "expand"
	// ActionReplace deletes a StatefulSet's pod that is stuck on an old revision.
	ActionReplace Action = "replace"
	// ActionUnlock deletes a Lease that a deleted pod held.
	ActionUnlock Action = "unlock"
	// ActionDelete deletes an object, unless it has to be kept.
	ActionDelete Action = "delete"
	// ActionHandOver writes the record of a Helm release.
	ActionHandOver Action = "hand-over"
	// ActionUnmark takes Slipway's label, annotations and field managers off an object.
	ActionUnmark Action = "unmark"
	// ActionGate does nothing. It joins many needs into one.
	ActionGate Action = "gate"
)

// A Change is what happens to an object.
type Change string

// The changes.
const (
	// Unchanged means that the object is already as it is declared.
	Unchanged Change = "unchanged"
	// Create makes an object that does not exist.
	Create Change = "create"
	// Update changes an object in place.
	Update Change = "update"
	// Adopt takes an existing object into the bundle, in place.
	Adopt Change = "adopt"
	// Recreate replaces an object because an immutable field changes, or runs a Job again.
	Recreate Change = "recreate"
	// Deferred means that the object cannot be read yet, so its step decides.
	Deferred Change = "deferred"
	// Delete removes an object.
	Delete Change = "delete"
	// Keep leaves an object in the cluster. Its cause says whether it stays in the bundle.
	Keep Change = "keep"
)
