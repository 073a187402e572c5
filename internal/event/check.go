package event

// A CheckReport says what a release would break, whatever tool applies it.
type CheckReport struct {
	// Offline is true when no cluster was read.
	Offline bool `json:"offline"`
	// Kubernetes is the version that the release was checked for, if one is known.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Objects is how many objects the sources declare.
	Objects int `json:"objects"`
	// Findings lists the faults, and then the risks.
	Findings []CheckFinding `json:"findings"`
	// Unchecked says what could not be looked at. A fault may hide there.
	Unchecked []Gap `json:"unchecked,omitempty"`
}

// A CheckFinding is one thing that a release would break, or may.
type CheckFinding struct {
	Cause
	// Severity says whether the release would break something, or only may.
	Severity Severity `json:"severity"`
	// Bundle is empty unless the sources were given a bundle's name.
	Bundle string `json:"bundle,omitempty"`
	// HandledByApply is true if Slipway's own apply avoids the problem by itself.
	HandledByApply bool `json:"handledByApply"`
	// Apply says what that apply would do. It completes the words "slipway apply".
	Apply string `json:"apply"`
}

// Count returns how many findings have a severity.
func (r *CheckReport) Count(severity Severity) int {
	n := 0
	for _, finding := range r.Findings {
		if finding.Severity == severity {
			n++
		}
	}
	return n
}
