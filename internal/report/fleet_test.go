package report

import (
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

func sampleFleet() *event.FleetStatus {
	chart := func(name, version string, state event.BundleState, objects ...event.Outcome) event.BundleHealth {
		return event.BundleHealth{Name: name, State: state, Revision: 4, Charts: []event.Chart{{Name: name, Version: version}}, Objects: objects}
	}
	issuers := event.BundleHealth{Name: "issuers", State: event.BundleHealthy, Revision: 2}
	drifted := issuers
	drifted.Drifted, drifted.Objects = 1, []event.Outcome{{Object: issuer, State: event.StateDrifted, Message: "an apply would update it"}}
	return &event.FleetStatus{Time: noon, Bundles: []string{"cert-manager", "issuers", "debug"}, Clusters: []event.ClusterStatus{
		{Environment: "staging", Context: "stage", Bundles: []event.BundleHealth{
			chart("cert-manager", "v1.21.1", event.BundleUnhealthy, event.Outcome{Object: webhook, State: event.StateWaiting, Message: "0 of 1 pods are ready", Cause: &imagePull}),
			issuers, chart("debug", "0.3.0", event.BundleIncomplete),
		}},
		{Environment: "production", Context: "eu", Healthy: true, Bundles: []event.BundleHealth{chart("cert-manager", "v1.20.0", event.BundleHealthy), issuers}},
		{Environment: "production", Context: "us", Bundles: []event.BundleHealth{{Name: "cert-manager", State: event.BundleNotInstalled}, drifted}},
		{Environment: "production", Context: "asia", Error: "cannot reach the API server", Bundles: []event.BundleHealth{
			{Name: "cert-manager", State: event.BundleUnknown}, {Name: "issuers", State: event.BundleUnknown},
		}},
	}}
}

func TestAFleetIsOneTable(t *testing.T) {
	golden(t, "fleet.txt", printed(t, func(p Printer) error { return p.FleetStatus(sampleFleet()) }))
	page := printed(t, func(p Printer) error { return FleetHTML(p.Out, sampleFleet()) })
	golden(t, "fleet.html", page)
}

func TestTextFromAFleetStaysText(t *testing.T) {
	const markup = "<script>\x1b[2J\u202e"
	cause := event.Cause{Message: markup, Evidence: []string{markup}, Fix: markup}
	bundles := []event.BundleHealth{{
		Name: markup, State: markup, Charts: []event.Chart{{Version: markup}}, LockedBy: markup,
		Objects: []event.Outcome{{Object: event.Object{Kind: markup, Name: markup, File: markup}, State: event.StateWaiting, Message: markup, Cause: &cause}},
	}}
	status := &event.FleetStatus{Bundles: []string{markup}, Clusters: []event.ClusterStatus{
		{Environment: markup, Context: markup, Error: markup, Warnings: []event.Cause{cause}, Bundles: bundles},
	}}
	page := printed(t, func(p Printer) error { return FleetHTML(p.Out, status) })
	text := printed(t, func(p Printer) error { return p.FleetStatus(status) }) + printed(t, func(p Printer) error {
		log := p.RolloutLog()
		log.Observe(event.RolloutEvent{Context: markup, State: event.RolloutFailed})
		return log.Result(&event.RolloutResult{Clusters: []event.RolloutCluster{
			{Environment: markup, Context: markup, State: event.RolloutFailed, Problems: []event.Cause{cause}, Unhealthy: bundles},
		}})
	})
	if strings.Contains(page, "<script") || !strings.Contains(page, "&lt;script") || strings.ContainsAny(page+text, "\x1b\u202e") {
		t.Errorf("got:\n%s\n%s", page, text)
	}
}

func TestARolloutEndsWithWhatStoppedIt(t *testing.T) {
	plan := &event.PlatformPlan{Pending: true, Bundles: []event.Plan{{Bundle: "cert-manager", Pending: true}, {Bundle: "issuers"}}}
	converged := &event.PlatformResult{Converged: true}
	golden(t, "rollout.txt", printed(t, func(p Printer) error {
		log := p.RolloutLog()
		log.Observe(event.RolloutEvent{Context: "eu", State: event.RolloutApplying})
		log.Observe(event.RolloutEvent{Context: "eu", State: event.RolloutSoaking, Time: noon, Until: noon.Add(10 * time.Minute)})
		log.Observe(event.RolloutEvent{Context: "eu", State: event.RolloutFailed})
		return log.Result(&event.RolloutResult{Clusters: []event.RolloutCluster{
			{Environment: "staging", Context: "stage", State: event.RolloutPassed, Plan: &event.PlatformPlan{}, Result: converged},
			{
				Environment: "production", Context: "eu", State: event.RolloutFailed, Plan: plan, Result: converged,
				Findings: []event.Finding{{Cause: imagePull, Severity: event.Fault}},
				Problems: []event.Cause{{ID: "new-findings", Message: "doctor has findings that it did not have before the rollout"}},
			},
			{Environment: "production", Context: "us", State: event.RolloutPlanned, Plan: plan},
		}})
	}))
}
