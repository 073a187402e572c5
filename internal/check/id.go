package check

// An ID is the stable name of a kind of finding. docs/check.md explains each. Package validate has those of single objects.
type ID string

// BadInput is a source that cannot be read, or only in part.
const BadInput ID = "bad-input"

// Findings in what a release does to the cluster's CRDs and objects.
const (
	ConversionDropped    ID = "conversion-dropped"
	CRDDowngraded        ID = "crd-downgraded"
	CRDScope             ID = "crd-scope"
	ImmutableField       ID = "immutable-field"
	NoCommonVersion      ID = "no-common-version"
	SchemaDefaulted      ID = "schema-defaulted"
	SchemaInvalid        ID = "schema-invalid"
	SchemaPruned         ID = "schema-pruned"
	StoredVersionDropped ID = "stored-version-dropped"
	VersionRemoved       ID = "version-removed"
)

// Findings in webhooks and APIServices, and in the order of writes.
const (
	ApplyOrder      ID = "apply-order"
	CAMissing       ID = "ca-missing"
	CAPlaceholder   ID = "ca-placeholder"
	CASourceMissing ID = "ca-source-missing"
	MatchesItself   ID = "matches-itself"
	NoBackend       ID = "no-backend"
	ServiceMissing  ID = "service-missing"
	WrongNamespace  ID = "wrong-namespace"
)
