package event

import "time"

// A Summary describes an installed bundle.
type Summary struct {
	// Name is the bundle's name.
	Name string `json:"name"`
	// Namespace is that of the objects that declare none, and StateNamespace that of its inventory.
	Namespace      string `json:"namespace,omitempty"`
	StateNamespace string `json:"stateNamespace,omitempty"`
	// Objects counts the objects that the bundle owns.
	Objects int `json:"objects"`
	// Latest is its newest revision, whether or not that succeeded.
	Latest Revision `json:"latest"`
	// Platform is the same for the bundles that were last applied from one platform file, and empty for any other.
	Platform string `json:"platform,omitempty"`
	// Cause is set, and the rest is empty, when the bundle's inventory cannot be read.
	Cause *Cause `json:"cause,omitempty"`
}

// A Revision is one version of a bundle's manifests.
type Revision struct {
	// Number counts from 1.
	Number int `json:"number"`
	// Time is when it was recorded.
	Time time.Time `json:"time"`
	// Objects counts the objects that the revision declares.
	Objects int `json:"objects"`
	// Sources names the first few files of the revision.
	Sources []string `json:"sources,omitempty"`
	// Converged is true once a run of this revision has succeeded.
	Converged bool `json:"converged"`
	// RollbackOf is the number of the revision that this one repeats, or 0.
	RollbackOf int `json:"rollbackOf,omitempty"`
	// Unverified is true if it has converged only in runs that did not wait for its objects.
	Unverified bool `json:"unverified,omitempty"`
	// Namespace is that of the objects that declare none.
	Namespace string `json:"namespace,omitempty"`
	// Charts are the Helm charts that it was rendered from.
	Charts []Chart `json:"charts,omitempty"`
}

// A Chart is one of a revision's Helm charts.
type Chart struct {
	// Release is the name that its templates see.
	Release string `json:"release"`
	// Name is the chart's name in its Chart.yaml.
	Name string `json:"name"`
	// Version is the chart's version.
	Version string `json:"version"`
	// AppVersion is the version of the application that it installs.
	AppVersion string `json:"appVersion,omitempty"`
}

// A Status compares a bundle's latest revision with the cluster.
type Status struct {
	// Bundle describes the bundle and its latest revision.
	Bundle Summary `json:"bundle"`
	// Healthy is true when every object is ready or unverified.
	Healthy bool `json:"healthy"`
	// LockedBy names the run that holds the bundle's lock, if one does.
	LockedBy string `json:"lockedBy,omitempty"`
	// Objects says where each of its objects stands.
	Objects []Outcome `json:"objects"`
	// AddedByHand does not make a bundle unhealthy.
	AddedByHand []Additions `json:"addedByHand,omitempty"`
}

// A Diff lists the changes that an apply would make.
type Diff struct {
	// Bundle is the bundle's name.
	Bundle string `json:"bundle"`
	// Objects leaves out the objects that would not change.
	Objects []ObjectDiff `json:"objects"`
	// Warnings are problems that would not stop the apply.
	Warnings []Cause `json:"warnings,omitempty"`
	// AddedByHand lists fields that the apply would leave as they are.
	AddedByHand []Additions `json:"addedByHand,omitempty"`
	// Refusals would stop the apply before its first write.
	Refusals []Cause `json:"refusals,omitempty"`
}

// An ObjectDiff lists the changes to one object.
type ObjectDiff struct {
	// Object is the one that would change.
	Object Object `json:"object"`
	// Change is what would be done to it.
	Change Change `json:"change"`
	// Fields are those that would change.
	Fields []FieldDiff `json:"fields,omitempty"`
	// Hook is true for a Helm hook that an earlier revision has too, and that is created again. Fields then holds what has changed in its manifest.
	Hook bool `json:"hook,omitempty"`
	// Cause says why the object would be kept, or why its fields are an estimate.
	Cause *Cause `json:"cause,omitempty"`
}

// A FieldDiff is one changed field. Its values are JSON text, empty where the
// field is absent. The values of a Secret are masked.
type FieldDiff struct {
	// Path leads to the field, such as "spec.replicas".
	Path string `json:"path"`
	// Before is its present value, and After the one that it would get.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Additions are the fields of one object that its manifest lacks, and that a person has set.
type Additions struct {
	// Object is the object that has the fields.
	Object Object `json:"object"`
	// Fields are those that were added.
	Fields []AddedField `json:"fields"`
}

// An AddedField is one of them. Its value is JSON text, and masked if it is secret.
type AddedField struct {
	// Path leads to the field.
	Path string `json:"path"`
	// Value is the field's value in the cluster.
	Value string `json:"value"`
	// Manager is the field manager that set it, such as "kubectl-edit".
	Manager string `json:"manager"`
}
