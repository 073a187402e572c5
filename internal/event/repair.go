package event

// The actions of a wait and of a repair.
const (
	// ActionRehearse creates sample objects, waits until they are ready, and deletes them.
	ActionRehearse Action = "rehearse"
	// ActionRestore applies the latest revision of a bundle again.
	ActionRestore Action = "restore"
	// ActionInject writes the right CA into a caBundle.
	ActionInject Action = "inject"
	// ActionRepoint corrects the namespace in a reference to a Service or a CA.
	ActionRepoint Action = "repoint"
	// ActionExempt lets some requests pass a dead webhook until the repair ends.
	ActionExempt Action = "exempt"
	// ActionUnregister removes webhooks, or an APIService, whose backend is gone.
	ActionUnregister Action = "unregister"
	// ActionRelease takes the finalizer of a controller that is gone off an object.
	ActionRelease Action = "release"
	// ActionRecover gives a CRD back a version in which objects are stored, and migrates them.
	ActionRecover Action = "recover"
	// ActionFinish removes what a killed run left on a webhook configuration.
	ActionFinish Action = "finish"
	// ActionNudge makes the controller of a terminating namespace try again.
	ActionNudge Action = "nudge"
	// ActionUndo puts back what a repair changed in one object.
	ActionUndo Action = "undo"
)

// A RepairPlan says what a repair, or its undo, is about to do.
type RepairPlan struct {
	// Findings are those that the steps fix.
	Findings []Finding `json:"findings"`
	// Steps are the changes that will be made.
	Steps []Remedy `json:"steps"`
	// Withheld lists the fixes that are made only if their finding is named. The evidence of each says what would be done, and its fix is the command.
	Withheld []Cause `json:"withheld,omitempty"`
	// Warnings are problems that do not stop the repair.
	Warnings []Cause `json:"warnings,omitempty"`
}

// A Remedy is a step of a repair.
type Remedy struct {
	Step
	// Finding is the place in the plan's findings, from 1, of the one that it fixes. It is 0 in an undo.
	Finding int `json:"finding,omitempty"`
	// Price says what the step risks or skips.
	Price string `json:"price,omitempty"`
}

// A RepairResult says how a repair ended. Its backup is the file for an undo.
type RepairResult struct {
	Result
	// Left holds what a check after the repair still finds.
	Left []Finding `json:"left"`
	// Withheld lists the fixes that were skipped because their finding was not named.
	Withheld []Cause `json:"withheld,omitempty"`
	// Unchecked says what could not be looked at. A fault may hide there.
	Unchecked []Gap `json:"unchecked,omitempty"`
}
