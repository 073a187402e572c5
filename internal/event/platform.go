package event

// A PlatformPlan says what a run of several bundles would do.
type PlatformPlan struct {
	// Pending is true when the run would change the cluster.
	Pending bool `json:"pending"`
	// Bundles holds the plan of each bundle.
	Bundles []Plan `json:"bundles"`
	// Needs says which bundles wait for parts of which others, and why.
	Needs []BundleNeed `json:"needs,omitempty"`
	// Warnings are about the platform as a whole.
	Warnings []Cause `json:"warnings,omitempty"`
}

// A BundleNeed sums up the needs of one bundle's steps for another bundle's.
type BundleNeed struct {
	// Bundle is the bundle that waits.
	Bundle string `json:"bundle"`
	// On is the bundle that it waits for.
	On string `json:"on"`
	// Reasons are the first few that differ.
	Reasons []string `json:"reasons"`
}

// Saved returns what holds a later run to this plan: the saved plan of each bundle.
func (p *PlatformPlan) Saved() (saved []*SavedPlan) {
	for _, bundle := range p.Bundles {
		if bundle.Saved != nil {
			saved = append(saved, bundle.Saved)
		}
	}
	return saved
}

// A PlatformDiff lists the changes that an apply of several bundles would make.
type PlatformDiff struct {
	// Bundles holds the diff of each bundle.
	Bundles []Diff `json:"bundles"`
	// Warnings are about the platform as a whole.
	Warnings []Cause `json:"warnings,omitempty"`
}

// A PlatformResult says how a run of several bundles ended.
type PlatformResult struct {
	// Converged is true when every bundle did.
	Converged bool `json:"converged"`
	// Bundles holds the result of each bundle.
	Bundles []Result `json:"bundles"`
	// Warnings are about the platform as a whole.
	Warnings []Cause `json:"warnings,omitempty"`
}

// A PlatformStatus compares the latest revisions of several bundles with the cluster.
type PlatformStatus struct {
	// Healthy is true when every bundle is installed and healthy.
	Healthy bool `json:"healthy"`
	// Bundles holds the status of each bundle that is installed.
	Bundles []Status `json:"bundles"`
	// Missing names the bundles that are not installed.
	Missing []string `json:"missing,omitempty"`
	// Warnings are about the platform as a whole.
	Warnings []Cause `json:"warnings,omitempty"`
}
