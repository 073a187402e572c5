package slipway

import (
	"cmp"
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
)

// The types that a report is made of. docs/findings.md explains each finding.
type (
	// A Report says what is broken in a cluster, or about to break.
	Report = event.Report
	// A Finding is a root cause, and what it holds up.
	Finding = event.Finding
	// A Severity tells what is broken from what may break.
	Severity = event.Severity
	// An Effect is what a finding does to one object.
	Effect = event.Effect
	// A Gap is something that could not be checked.
	Gap = event.Gap
	// A Chain leads from a registration to what the API server needs to call it.
	Chain = event.Chain
	// A Link is one part of a chain.
	Link = event.Link
	// A Part is the place of a link in its chain.
	Part = event.Part
	// Health says whether the API server gets an answer at the end of a chain.
	Health = event.Health
)

// The severities of a finding.
const (
	SeverityFault = event.Fault
	SeverityRisk  = event.Risk
)

// The parts of a chain.
const (
	PartService  = event.PartService
	PartNetwork  = event.PartNetwork
	PartPods     = event.PartPods
	PartCA       = event.PartCA
	PartSource   = event.PartSource
	PartInjector = event.PartInjector
)

// The health of a chain.
const (
	HealthAnswers    = event.Answers
	HealthBroken     = event.Broken
	HealthUnverified = event.Unverified
)

// DefaultDoctorTimeout leaves room for a webhook that takes the longest time that Kubernetes allows.
const DefaultDoctorTimeout = time.Minute

// DoctorOptions configure [Client.Doctor]. The zero value is the default.
type DoctorOptions struct {
	// Timeout bounds the examination. What is not done by then is reported as unchecked.
	Timeout time.Duration
	// Namespace is examined in place of the cluster if the caller may not list the cluster's
	// webhooks. The default is the client's FallbackStateNamespace, or else its StateNamespace.
	Namespace string
}

// Doctor finds what is broken or about to break in a cluster's webhooks,
// APIServices and CRDs, whatever installed them, and what holds stuck deletions
// and Helm releases. It changes nothing: it reads, and sends dry-runs.
//
// Findings are not errors, and neither is a missing permission, which the report
// lists as unchecked. It fails if the API server cannot be reached or ctx is cancelled.
func (c *Client) Doctor(ctx context.Context, options DoctorOptions) (*Report, error) {
	return call(ctx, RunOptions{Timeout: cmp.Or(options.Timeout, DefaultDoctorTimeout)}, checkLabel("namespace", cmp.Or(options.Namespace, DefaultStateNamespace)), func(ctx context.Context) (*Report, error) {
		e := c.engine.ForCaller(ctx)
		diagnosis, err := examine.Cluster(ctx, c.cluster, e.Scope(options.Namespace))
		if err != nil {
			return nil, err
		}
		return new(e.Redactor(ctx).Report(diagnosis.Report)), nil
	})
}
