package fleet

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/event"
)

func finding(severity event.Severity, id, name, message string) event.Finding {
	f := event.Finding{Severity: severity, Cause: event.Cause{ID: id, Message: message}}
	if name != "" {
		f.Object = &event.Object{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: name}
	}
	return f
}

func ids(causes []event.Cause) (all []string) {
	for _, cause := range causes {
		all = append(all, cause.ID)
	}
	return all
}

func TestOnlyWhatIsNewFromDoctorFailsACluster(t *testing.T) {
	baseline := BaselineOf(&event.Report{
		Findings: []event.Finding{
			finding(event.Fault, "crash-loop", "old", "it crashed 3 times"), finding(event.Risk, "ca-stale", "old", ""), finding(event.Risk, "deletion-stuck", "", "stuck for 5 min"),
		},
		Unchecked: []event.Gap{{What: "get secrets"}},
	})
	stored := Baseline{"fault crash-loop apps/Deployment shop/old", "risk ca-stale apps/Deployment shop/old", "risk deletion-stuck stuck for  min", "unchecked get secrets"}
	if diff := cmp.Diff(stored, baseline); diff != "" {
		t.Errorf("the stored form has changed:\n%s", diff)
	}
	found := func(f event.Finding) event.Report { return event.Report{Findings: []event.Finding{f}} }
	gap := func(what string) event.Report { return event.Report{Unchecked: []event.Gap{{What: what}}} }
	failed := []string{"new-findings"}
	for name, c := range map[string]struct {
		report                      event.Report
		ignored, problems, warnings []string
	}{
		"all is cured":              {},
		"an old fault in new words": {report: found(finding(event.Fault, "crash-loop", "old", "it was killed"))},
		"an old risk, later":        {report: found(finding(event.Risk, "deletion-stuck", "", "stuck for 12 min"))},
		"a fault becomes a risk":    {report: found(finding(event.Risk, "crash-loop", "old", ""))},
		"a risk becomes a fault":    {report: found(finding(event.Fault, "ca-stale", "old", "")), problems: failed},
		"another object":            {report: found(finding(event.Fault, "crash-loop", "new", "")), problems: failed},
		"a new risk":                {report: found(finding(event.Risk, "matches-system", "old", "")), ignored: []string{"other"}, problems: failed},
		"an ignored finding":        {report: found(finding(event.Risk, "matches-system", "old", "")), ignored: []string{"matches-system"}, warnings: []string{"matches-system"}},
		"an old gap":                {report: gap("get secrets"), warnings: []string{"unchecked"}},
		"a new gap":                 {report: gap("probe webhooks"), problems: []string{"unchecked"}},
		"an ignored gap":            {report: gap("probe webhooks"), ignored: []string{"unchecked"}, warnings: []string{"unchecked"}},
	} {
		v := baseline.Judge(&c.report, c.ignored)
		if !slices.Equal(ids(v.Problems), c.problems) || !slices.Equal(ids(v.Warnings), c.warnings) {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func installed(name string, latest event.Revision, states ...event.State) event.Status {
	status := event.Status{Bundle: event.Summary{Name: name, Latest: latest}}
	for _, state := range states {
		status.Objects = append(status.Objects, event.Outcome{State: state})
	}
	return status
}

func TestTheSoakTimeCountsFromTheNewestRevision(t *testing.T) {
	now := time.Now()
	for age, want := range map[time.Duration]time.Duration{time.Hour: 0, 4 * time.Minute: 6 * time.Minute, -time.Hour: 10 * time.Minute} {
		status := &event.PlatformStatus{Bundles: []event.Status{installed("a", event.Revision{Time: now.Add(-age)}), installed("b", event.Revision{})}}
		if got := SoakLeft(10*time.Minute, status, now); got != want {
			t.Errorf("after %s, %s are left, want %s", age, got, want)
		}
	}
}

func TestARevisionFromAnotherRunFailsACluster(t *testing.T) {
	result := &event.PlatformResult{Bundles: []event.Result{{Bundle: "a", Revision: 2}, {Bundle: "b", Revision: 2}}}
	status := &event.PlatformStatus{Bundles: []event.Status{installed("b", event.Revision{Number: 3}), installed("a", event.Revision{Number: 2})}}
	if got := Replaced(result, status); len(got) != 1 || got[0].Message != "the rollout applied revision 2 of bundle b, and another run has since made revision 3" {
		t.Errorf("got %+v", got)
	}
}

func TestHealthAndDriftAreToldApart(t *testing.T) {
	converged := event.Revision{Number: 2, Converged: true}
	status := &event.PlatformStatus{Bundles: []event.Status{
		installed("well", converged, event.StateReady, event.StateUnverified, event.StateKept),
		installed("drifted", converged, event.StateDrifted, event.StateReady),
		installed("both", converged, event.StateMissing, event.StateDrifted),
		installed("killed", event.Revision{Number: 1}, event.StateReady),
	}}
	want := []event.BundleHealth{
		{Name: "absent", State: event.BundleNotInstalled},
		{Name: "drifted", State: event.BundleHealthy, Revision: 2, Drifted: 1, Objects: []event.Outcome{{State: event.StateDrifted}}},
		{Name: "both", State: event.BundleUnhealthy, Revision: 2, Drifted: 1, Objects: []event.Outcome{{State: event.StateMissing}, {State: event.StateDrifted}}},
		{Name: "killed", State: event.BundleIncomplete, Revision: 1},
	}
	if diff := cmp.Diff(want, Unhealthy([]string{"absent", "well", "drifted", "both", "killed"}, status)); diff != "" {
		t.Error(diff)
	}
	if got := Health([]string{"well"}, nil); got[0].State != event.BundleUnknown {
		t.Errorf("without a status: %+v", got)
	}
}

func TestClustersTakeTurnsUntilOneFails(t *testing.T) {
	// Each item takes as many seconds as its number, on synctest's clock.
	groups := [][]int{{1}, {2, 5, 4}, {3}}
	for failing, want := range map[int][]string{
		0: {"1s passed", "3s passed", "6s passed", "7s passed", "10s passed"},
		1: {"1s failed"},
		2: {"1s passed", "3s failed", "6s told to stop"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var got []string
			began := time.Now()
			InTurn(t.Context(), groups, 2, func(proceed context.Context, item int) bool {
				time.Sleep(time.Duration(item) * time.Second)
				end := " passed"
				if item == failing {
					end = " failed"
				} else if proceed.Err() != nil {
					end = " told to stop"
				}
				mu.Lock()
				defer mu.Unlock()
				got = append(got, time.Since(began).String()+end)
				return item != failing
			})
			if !slices.Equal(got, want) {
				t.Errorf("if %d fails: got %q, want %q", failing, got, want)
			}
		})
	}
}
