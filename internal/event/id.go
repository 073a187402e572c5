package event

// The IDs of the causes that Slipway's own code tells apart. Package diagnose has those of findings.
const (
	IDForbidden          = "forbidden"
	IDInstalledElsewhere = "installed-elsewhere"
	IDInterrupted        = "interrupted"
	IDNotOwned           = "not-owned"
	IDOwnedByOther       = "owned-by-other"
	IDReconcilerActive   = "reconciler-active"
	IDSourceEmpty        = "source-empty"
	IDSourceUnavailable  = "source-unavailable"
)
