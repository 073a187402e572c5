package event

import "time"

// A RolloutResult says how far a rollout got.
type RolloutResult struct {
	// Passed is true when every cluster that has a bundle to work on has passed.
	Passed bool `json:"passed"`
	// Clusters are in the order of the rollout.
	Clusters []RolloutCluster `json:"clusters"`
}

// A RolloutCluster says how one cluster fared in a rollout.
type RolloutCluster struct {
	// Environment names the cluster's environment.
	Environment string `json:"environment,omitempty"`
	// Context is the cluster's kubeconfig context.
	Context string `json:"context"`
	// State says how far it got.
	State RolloutState `json:"state"`
	// Plan is nil if the cluster could not be planned, and Result if its run did not start.
	Plan   *PlatformPlan   `json:"plan,omitempty"`
	Result *PlatformResult `json:"result,omitempty"`
	// Problems say why the cluster failed.
	Problems []Cause `json:"problems,omitempty"`
	// Unhealthy holds the bundles that were not healthy after the soak time, and Findings what doctor found that was new.
	Unhealthy []BundleHealth `json:"unhealthy,omitempty"`
	Findings  []Finding      `json:"findings,omitempty"`
	// Warnings are about what doctor found or could not check, but that did not fail the cluster.
	Warnings []Cause `json:"warnings,omitempty"`
}

// A RolloutState is where a cluster stands in a rollout. Later releases may add states.
type RolloutState string

// The states of a cluster in a rollout.
const (
	// RolloutSkipped means that its environment has none of the chosen bundles, or has them suspended.
	RolloutSkipped RolloutState = "skipped"
	// RolloutPlanned means that it has a plan, and that none of its objects has been written.
	RolloutPlanned RolloutState = "planned"
	// RolloutApplying and RolloutSoaking appear only in events.
	RolloutApplying RolloutState = "applying"
	RolloutSoaking  RolloutState = "soaking"
	// RolloutPassed means that its run succeeded, and that it was still healthy after the soak time.
	RolloutPassed RolloutState = "passed"
	// RolloutFailed means that its plan, its run or its check failed. That stops the rollout.
	RolloutFailed RolloutState = "failed"
	// RolloutStopped means that its run converged, and that the rollout stopped before its soak time was over.
	RolloutStopped RolloutState = "stopped"
)

// A RolloutEvent reports the progress of one cluster. The events of a rollout are delivered one at a time.
type RolloutEvent struct {
	// Time is when it happened.
	Time time.Time `json:"time"`
	// Environment names the cluster's environment.
	Environment string `json:"environment,omitempty"`
	// Context is the cluster's kubeconfig context.
	Context string `json:"context"`
	// State is where the cluster stands now.
	State RolloutState `json:"state"`
	// Until is when the soak time ends. While a cluster soaks, its event comes again each minute.
	Until time.Time `json:"until,omitzero"`
	// Event is an event of the cluster's run, or nil if this one only reports the state.
	Event *Event `json:"event,omitempty"`
}

// A FleetStatus says how each bundle is doing on each cluster.
type FleetStatus struct {
	// Time is when the check began.
	Time time.Time `json:"time"`
	// Healthy is true when every cluster is.
	Healthy bool `json:"healthy"`
	// Bundles names those that any of the clusters should have.
	Bundles []string `json:"bundles"`
	// Clusters are in the order of the file.
	Clusters []ClusterStatus `json:"clusters"`
}

// A ClusterStatus says how the bundles of one cluster are doing.
type ClusterStatus struct {
	// Environment names the cluster's environment.
	Environment string `json:"environment,omitempty"`
	// Context is the cluster's kubeconfig context.
	Context string `json:"context"`
	// Healthy is true when the cluster was checked, and every bundle is healthy and has no drift.
	Healthy bool `json:"healthy"`
	// Error says why the cluster could not be checked.
	Error string `json:"error,omitempty"`
	// Bundles are those of its environment.
	Bundles []BundleHealth `json:"bundles"`
	// Warnings are about the platform as a whole on this cluster.
	Warnings []Cause `json:"warnings,omitempty"`
}

// A BundleHealth sums up the status of a bundle on one cluster.
type BundleHealth struct {
	// Name is the bundle's name.
	Name string `json:"name"`
	// State sums up its health.
	State BundleState `json:"state"`
	// Revision is the number of its latest revision, and Charts are that revision's.
	Revision int     `json:"revision,omitempty"`
	Charts   []Chart `json:"charts,omitempty"`
	// Drifted counts the objects in which a declared field has another value.
	Drifted int `json:"drifted"`
	// LockedBy names the run that holds the bundle's lock, if one does.
	LockedBy string `json:"lockedBy,omitempty"`
	// Objects are those that have drifted, are missing or are not ready.
	Objects []Outcome `json:"objects,omitempty"`
}

// Sound reports whether the bundle is healthy and has no drift.
func (b BundleHealth) Sound() bool { return b.State == BundleHealthy && b.Drifted == 0 }

// A BundleState is the health of a bundle, whatever its drift. Later releases may add states.
type BundleState string

// The states of a bundle.
const (
	// BundleHealthy means that every object is ready, or exempt from the check.
	BundleHealthy BundleState = "healthy"
	// BundleUnhealthy means that an object is missing, has failed or is not ready.
	BundleUnhealthy BundleState = "unhealthy"
	// BundleIncomplete means that its objects are ready, and that no run of its latest revision has converged.
	BundleIncomplete BundleState = "incomplete"
	// BundleNotInstalled means that the environment has the bundle, and the cluster does not.
	BundleNotInstalled BundleState = "not-installed"
	// BundleUnknown means that the cluster could not be checked.
	BundleUnknown BundleState = "unknown"
)
