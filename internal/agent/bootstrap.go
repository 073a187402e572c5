package agent

import (
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// During a first install, something that is missing may be still to come: from a bundle that
// has not been read, or from a controller that is starting. It is a fault once that work has ended.

const (
	// stepActivity is how long a bundle counts as at work after a step.
	stepActivity = 2 * time.Second
	// startActivity is the same after a rollout, since a controller makes its CRDs and Secrets only once it runs.
	startActivity = 10 * time.Second
)

// missingAtRunTime reports whether a cause says only that something is not there yet which a running workload may provide.
func missingAtRunTime(c event.Cause) bool {
	return slices.Contains([]diagnose.ID{
		diagnose.MissingSecret, diagnose.MissingConfigMap, diagnose.VolumePending, diagnose.NotReady, diagnose.PodsRefused,
		diagnose.BackendGone, diagnose.ServiceMissing, diagnose.NoEndpoints, diagnose.ConnectionRefused,
		diagnose.CAMissing, diagnose.CASourceMissing, diagnose.CAMismatch, diagnose.CertificatePending, diagnose.InjectorMissing, diagnose.WebhookUnfinished,
	}, diagnose.ID(c.ID))
}

// missingFromOthers adds what only another bundle may provide.
func missingFromOthers(c event.Cause) bool {
	return missingAtRunTime(c) || slices.Contains([]string{
		"kind-not-served", "namespace-missing", "untouched", event.IDForbidden, string(diagnose.LockNoNamespace), string(diagnose.LockNoRole),
	}, c.ID)
}

// noteActivity is called with the leader's lock held.
func (b *bundle) noteActivity(started bool) {
	until := time.Now().Add(stepActivity)
	if started {
		until = time.Now().Add(startActivity)
	}
	if until.After(b.activeUntil) {
		b.activeUntil = until
	}
}

// installing reports whether the bundle is in its first install, and no fault of it has been reported. The caller holds the leader's lock.
func (b *bundle) installing() bool {
	said := b.leader.statusWriter.get(b.Name)
	return !b.installed && said.ReadyCommit == "" && (said.State == "" || said.State == event.SyncProgressing)
}

// othersAtWork reports whether another bundle has yet to be read or planned, or is making progress. The caller holds the leader's lock.
func (b *bundle) othersAtWork() bool {
	for _, other := range b.leader.bundles {
		d := other.desired
		unplanned := d == nil || d.fetching || d.complete() && other.outstanding == nil
		if other != b && (unplanned && other.installing() || time.Now().Before(other.activeUntil)) {
			return true
		}
	}
	return false
}

// stillComing returns the test for the causes that are no fault yet, in a run that is under way or has ended.
func (b *bundle) stillComing(running bool) func(event.Cause) bool {
	b.leader.mu.Lock()
	defer b.leader.mu.Unlock()
	switch {
	case !b.installing():
	case b.othersAtWork():
		return missingFromOthers
	case running && time.Now().Before(b.activeUntil):
		return missingAtRunTime
	}
	return func(event.Cause) bool { return false }
}

// sourcesComing says what the sources of a first install wait for, if their problems are no fault yet.
func (b *bundle) sourcesComing(d *desired) string {
	b.leader.mu.Lock()
	defer b.leader.mu.Unlock()
	switch {
	case len(d.problems) == 0, !b.installing():
		return ""
	case d.fetching:
		return "waiting for the first fetch of its repository"
	case !d.unread || !d.rendersChart:
		return ""
	}
	for _, name := range b.DependsOn {
		if other := b.leader.bundles[name]; other != nil && !other.Suspend && !other.works() {
			return "it needs bundle " + name + ", which dependsOn names, and cannot be rendered yet: " + d.problems[0].Message
		}
	}
	if b.pending() || b.othersAtWork() {
		return "it cannot be rendered yet, and other bundles are still being installed: " + d.problems[0].Message
	}
	return ""
}

// firstInstalls returns what the bundles declare that are in their first install, by their names.
func (t *leader) firstInstalls() map[string]*desired {
	t.mu.Lock()
	defer t.mu.Unlock()
	installs := map[string]*desired{}
	for _, b := range t.bundles {
		if b.desired != nil && b.installing() {
			installs[b.Name] = b.desired
		}
	}
	return installs
}

// aboutInstall reports whether a finding says only that one of some first installs has not finished.
func aboutInstall(f event.Finding, installs map[string]*desired) bool {
	for name, d := range installs {
		declared := func(o event.Object) bool { return d.declared[manifest.IDFrom(o)] }
		ofBundle := f.Object != nil && declared(*f.Object) || slices.ContainsFunc(f.Blocks, func(e event.Effect) bool { return declared(e.Object) })
		if ofBundle && missingFromOthers(f.Cause) || f.Selector == string(diagnose.RunUnfinished)+":"+name {
			return true
		}
	}
	return false
}
