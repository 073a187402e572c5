package crd

import (
	"regexp"
	"slices"
)

// conditionStatus matches a JSONPath that selects the status of one of the
// object's own conditions. A column that shows only a reason or a message does
// not say that the condition is always set.
var conditionStatus = regexp.MustCompile(`^\.status\.conditions\[\?\(\s*@\.type\s*==\s*\\?["'](\w+)\\?["']\s*\)\]\.status$`)

// readyConditions are those that every working object has True.
// Accepted and Programmed are left out: a Gateway has them only once a
// controller and a load balancer from outside its bundle have acted.
var readyConditions = []string{"Ready", "Available", "Reconciled", "Established", "Healthy", "Succeeded"}

// ReadyConditions returns the types of the conditions that must be True for an
// object to be ready: those that a printer column selects and that mean readiness.
func (d *Definition) ReadyConditions(version string) []string {
	detail := d.details[version]
	if detail == nil {
		return nil
	}
	var types []string
	for _, path := range detail.columnPaths {
		if m := conditionStatus.FindStringSubmatch(path); m != nil && slices.Contains(readyConditions, m[1]) && !slices.Contains(types, m[1]) {
			types = append(types, m[1])
		}
	}
	return types
}
