// Package fleet decides whether a cluster passes in a rollout, sums up the health of its
// bundles, and takes clusters in turn. It reaches no cluster, and imports only event and advice.
package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
)

// idUnchecked stands for the things that doctor could not check, among the IDs of its findings.
const idUnchecked = "unchecked"

// A Baseline names what doctor found, or could not check, before a rollout wrote to a cluster.
// Clusters store it, so its lines must keep their form.
type Baseline []string

// BaselineOf returns the baseline of a report.
func BaselineOf(report *event.Report) (baseline Baseline) {
	for _, finding := range report.Findings {
		baseline = append(baseline, findingKey(finding.Severity, finding.Cause))
	}
	for _, gap := range report.Unchecked {
		baseline = append(baseline, gapKey(gap))
	}
	return baseline
}

// findingKey leaves out the message where it can, since that may hold a count or a time.
func findingKey(severity event.Severity, cause event.Cause) string {
	subject := event.WithoutNumbers(cause.Message)
	if cause.Object != nil {
		subject = cause.Object.Group + "/" + cause.Object.String()
	}
	return fmt.Sprint(severity, " ", cause.ID, " ", subject)
}

func gapKey(gap event.Gap) string { return idUnchecked + " " + event.WithoutNumbers(gap.What) }

// A Verdict compares a report with a baseline. The cluster passes if it has no problems.
type Verdict struct {
	// Findings are those that are new, and not ignored.
	Findings           []event.Finding
	Problems, Warnings []event.Cause
}

// Judge finds what is new in a report, and only warns of advisories and of findings with an ignored ID.
// A risk that has become a fault is new, and a fault that has become a risk is not.
func (b Baseline) Judge(report *event.Report, ignored []string) (v Verdict) {
	for _, finding := range report.Findings {
		switch {
		case slices.Contains(b, findingKey(finding.Severity, finding.Cause)), slices.Contains(b, findingKey(event.Fault, finding.Cause)):
		case finding.Advisory, slices.Contains(ignored, finding.ID):
			v.Warnings = append(v.Warnings, finding.Cause)
		default:
			v.Findings = append(v.Findings, finding)
		}
	}
	if v.Findings != nil {
		v.Problems = append(v.Problems, event.Cause{
			ID: "new-findings", Message: "doctor has findings that it did not have before the rollout",
			Fix: "correct the release or the cluster; if a finding is expected, " + advice.Pass(advice.IgnoreFindings.With(v.Findings[0].ID)),
		})
	}
	for _, gap := range report.Unchecked {
		cause := event.Cause{ID: idUnchecked, Message: "doctor could not " + gap.What, Evidence: []string{gap.Why}}
		if slices.Contains(b, gapKey(gap)) || slices.Contains(ignored, idUnchecked) {
			v.Warnings = append(v.Warnings, cause)
			continue
		}
		cause.Fix = "without this check, a new fault could go unnoticed; to continue anyway, " + advice.Pass(advice.IgnoreFindings.With(idUnchecked))
		v.Problems = append(v.Problems, cause)
	}
	return v
}

// SoakLeft returns what remains of the soak time, counted from the newest revision of any bundle.
// The clock that stamped that revision may be ahead, so it is never more than the whole.
func SoakLeft(soak time.Duration, status *event.PlatformStatus, now time.Time) (left time.Duration) {
	for _, s := range status.Bundles {
		left = max(left, s.Bundle.Latest.Time.Add(soak).Sub(now))
	}
	return min(left, soak)
}

// Replaced returns a problem for each bundle that another run has changed since a result.
// The soak then says nothing about the rollout's content.
func Replaced(result *event.PlatformResult, status *event.PlatformStatus) (problems []event.Cause) {
	for _, s := range status.Bundles {
		at := slices.IndexFunc(result.Bundles, func(r event.Result) bool { return r.Bundle == s.Bundle.Name })
		if at < 0 || result.Bundles[at].Revision == 0 || result.Bundles[at].Revision == s.Bundle.Latest.Number {
			continue
		}
		problems = append(problems, event.Cause{
			ID:      "revision-replaced",
			Message: fmt.Sprintf("the rollout applied revision %d of bundle %s, and another run has since made revision %d", result.Bundles[at].Revision, s.Bundle.Name, s.Bundle.Latest.Number),
			Fix:     "find out why with " + advice.Slipway.Quoted("history "+s.Bundle.Name),
		})
	}
	return problems
}

// Denied returns the rights that a plan has found lacking. A plan only warns of them, since someone else may run it.
func Denied(plan *event.PlatformPlan) (causes []event.Cause) {
	for _, bundle := range plan.Bundles {
		for _, warning := range bundle.Warnings {
			if warning.ID == event.IDForbidden {
				causes = append(causes, warning)
			}
		}
	}
	return causes
}
