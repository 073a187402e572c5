package event

// The IDs of the causes that Slipway's own code tells apart. Package diagnose has those of findings.
const (
	IDAwaitsBundle       = "awaits-bundle"
	IDEmptySource        = "empty-source"
	IDForbidden          = "forbidden"
	IDImmutableField     = "immutable-field"
	IDInstalledElsewhere = "installed-elsewhere"
	IDInterrupted        = "interrupted"
	IDInvalid            = "invalid"
	IDInUse              = "in-use"
	IDPlanChanged        = "plan-changed"
	IDLargeShrink        = "large-shrink"
	IDNotOwned           = "not-owned"
	IDOwnedByOther       = "owned-by-other"
	IDReconcilerActive   = "reconciler-active"
	IDRolledBack         = "rolled-back"
	IDSharedCRD          = "shared-crd"
	IDSourceEmpty        = "source-empty"
	IDSourceLeftOut      = "source-left-out"
	IDSourceUnavailable  = "source-unavailable"
	IDUnauthorized       = "unauthorized"
	IDWebhookPathChanged = "webhook-path-changed"
)

// OnlyStopsPrune reports whether a refusal would not apply to a run that prunes nothing.
func OnlyStopsPrune(refusal Cause) bool {
	return refusal.ID == IDEmptySource || refusal.ID == IDSourceLeftOut || refusal.ID == IDLargeShrink
}
