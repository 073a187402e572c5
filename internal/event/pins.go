package event

// A LockResult says what slipway lock found.
type LockResult struct {
	// File is the path of the lock file.
	File string `json:"file"`
	// Changed is true if the file was, or would have to be, written.
	Changed bool `json:"changed"`
	// Sources are its entries, and those that were removed from it.
	Sources []LockedSource `json:"sources"`
}

// A LockedSource is an entry of slipway.lock.
type LockedSource struct {
	// Type is chart, url or git.
	Type string `json:"type"`
	// Address is where the source is fetched from, without credentials.
	Address string `json:"address"`
	// Requested is the version, range or Git ref that the file asks for.
	Requested string `json:"requested,omitempty"`
	// Version is the chart's version that it resolved to.
	Version string `json:"version,omitempty"`
	// Digest is a SHA-256 or a commit.
	Digest string `json:"digest"`
	// Change is added, updated, removed or unchanged.
	Change string `json:"change"`
	// PreviousVersion and PreviousDigest are what the entry had before it was updated.
	PreviousVersion string `json:"previousVersion,omitempty"`
	PreviousDigest  string `json:"previousDigest,omitempty"`
}

// The changes of a LockedSource.
const (
	LockAdded     = "added"
	LockUpdated   = "updated"
	LockRemoved   = "removed"
	LockUnchanged = "unchanged"
)

// An OutdatedList holds the sources of which there is a newer version.
type OutdatedList struct {
	// Sources are those that have a newer version.
	Sources []Outdated `json:"sources"`
	// Warnings name the sources that have no versions to compare, and Problems those that could not be asked.
	Warnings []Cause `json:"warnings"`
	Problems []Cause `json:"problems"`
}

// Outdated is a chart or a Git ref that is not at its newest version.
type Outdated struct {
	// Bundle names the bundle that has the source.
	Bundle string `json:"bundle"`
	// Environments names the environments that use this version.
	Environments []string `json:"environments"`
	// Address is where the source is fetched from, without credentials.
	Address string `json:"address"`
	// Requested is the version, range or Git ref that the file asks for.
	Requested string `json:"requested,omitempty"`
	// Current is what a run uses, Allowed what slipway lock would choose, and Latest the newest release. Each is a version, a tag or a commit.
	Current string `json:"current"`
	Allowed string `json:"allowed"`
	Latest  string `json:"latest"`
}

// An ImageList holds the container images of a platform.
type ImageList struct {
	// Images lists each image once.
	Images []Image `json:"images"`
}

// An Image is a container image, and who names it.
type Image struct {
	// Image is the reference as the manifests have it.
	Image string `json:"image"`
	// Bundles names the bundles that use it.
	Bundles []string `json:"bundles"`
	// Environments names the environments in which they do.
	Environments []string `json:"environments"`
}

// An InitResult says what slipway init wrote.
type InitResult struct {
	// Bundles names the bundles of the new file.
	Bundles []string `json:"bundles"`
	// Written are the paths of the new files, and SecretFiles those of them that seem to hold secret values.
	Written     []string `json:"written"`
	SecretFiles []string `json:"secretFiles"`
	// Warnings say what was not carried over, or has to be checked.
	Warnings []Cause `json:"warnings"`
}
