package check

// An ID is the stable name of a kind of finding. docs/findings.md is generated from the comments below.
// Package validate has those of single objects.
type ID string

// Sources and webhooks. These need no cluster.
const (
	// BadInput: A source cannot be read. It is a risk if only a part of it was skipped.
	BadInput ID = "bad-input"
	// MatchesItself: A fail-closed webhook has to admit its own pods. It is a risk if the cluster already has it that way.
	MatchesItself ID = "matches-itself"
	// CAPlaceholder: A `caBundle` is empty, expired or not a certificate. If a CA is injected, it is a risk, and `apply` handles
	// it.
	CAPlaceholder ID = "ca-placeholder"
	// CAMissing: Risk: there is no `caBundle` and no injector.
	CAMissing ID = "ca-missing"
	// NoBackend: A webhook, conversion webhook or APIService has no pod to call, because of a Service's name, port or selector, or
	// a workload's labels, ports or replicas. If the release drops the Service, `apply` deletes what a controller registered for
	// it.
	NoBackend ID = "no-backend"
	// WrongNamespace: A reference names another namespace than the one that the object is installed in. It is a risk unless the
	// cluster confirms it.
	WrongNamespace ID = "wrong-namespace"
)

// What is already installed. These need a cluster.
const (
	// SchemaInvalid: Stored objects break the new schema. It is a risk if only their `status` does.
	SchemaInvalid ID = "schema-invalid"
	// SchemaPruned: Stored objects would lose a field that the new schema lacks. It is a risk if the field is in `status`.
	SchemaPruned ID = "schema-pruned"
	// SchemaDefaulted: Risk: stored objects would gain a new default.
	SchemaDefaulted ID = "schema-defaulted"
	// StoredVersionDropped: A CRD drops one of its `storedVersions`. `apply` handles this by migrating the objects.
	StoredVersionDropped ID = "stored-version-dropped"
	// CRDDropped: The release no longer has a CRD that still has objects. It is a risk if the sources may be only a part of the
	// release. `apply` keeps the CRD.
	CRDDropped ID = "crd-dropped"
	// VersionRemoved: Risk: a CRD stops serving a version. If the version is dropped, `apply` migrates the objects first.
	VersionRemoved ID = "version-removed"
	// NoCommonVersion: The installed CRD and the new one share no version.
	NoCommonVersion ID = "no-common-version"
	// CRDScope: A CRD changes between `Namespaced` and `Cluster`.
	CRDScope ID = "crd-scope"
	// ConversionDropped: A CRD drops its conversion webhook, but still serves versions with different schemas.
	ConversionDropped ID = "conversion-dropped"
	// CRDDowngraded: The cluster's copy of a CRD is newer. It is a risk if that copy only has more fields. `apply` keeps the newer
	// copy, unless the same bundle installed it.
	CRDDowngraded ID = "crd-downgraded"
	// ImmutableField: The API server would reject the update. It is a risk if the object's own tool recreates it. `apply` recreates
	// it, unless that loses something.
	ImmutableField ID = "immutable-field"
	// ServiceMissing: A Service is in neither the release nor the cluster. It is a risk if it may come later.
	ServiceMissing ID = "service-missing"
	// CASourceMissing: A CA's source is in neither the release nor the cluster. It is a risk if it may come later.
	CASourceMissing ID = "ca-source-missing"
	// ApplyOrder: Risk: a tool that sorts by kind would write a custom resource, webhook, APIService, Service or CRD version too
	// early. `apply` handles this.
	ApplyOrder ID = "apply-order"
	// WebhookPathChanged: Risk: a webhook can move to its new path only after the rollout. If the new pods no longer serve the old
	// path, writes fail until then, whichever tool applies the release.
	WebhookPathChanged ID = "webhook-path-changed"
)
