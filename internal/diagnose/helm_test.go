package diagnose

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
)

func TestOnlyTheLatestRevisionOfAReleaseCounts(t *testing.T) {
	for history, want := range map[string]event.Severity{
		"deployed": "", "failed deployed": "", "uninstalled": "", strings.Repeat("failed ", 9) + "deployed": "",
		"failed": event.Fault, "pending-install": event.Fault, "deployed pending-upgrade": event.Fault, "uninstalling": event.Fault,
		"deployed failed": event.Risk,
	} {
		var facts scene
		for i, status := range strings.Fields(history) {
			facts.objects = append(facts.objects, objectsOf(t, fmt.Sprintf(
				`{apiVersion: v1, kind: Secret, metadata: {namespace: addon, name: web.v%d, labels: {owner: helm, name: web, version: "%[1]d", status: %s}}}`, i+1, status))...)
		}
		var got event.Severity
		for _, f := range Merge(conclude(facts, allReleases)) {
			got += f.Severity
		}
		if got != want {
			t.Errorf("%s: %q, want %q", history, got, want)
		}
	}
}

func TestAStuckReleaseIsBlamedOnlyOnAHookThatHelmWaitsFor(t *testing.T) {
	const record = `{apiVersion: v1, kind: Secret, metadata: {namespace: addon, name: web.v1, labels: {owner: helm, name: web, version: "1", status: failed}}}`
	for _, test := range []struct {
		kind, events string
		blamed       bool
	}{{"batch/v1, kind: Job", "post-install", true}, {"batch/v1, kind: Job", "test", false}, {"apps/v1, kind: DaemonSet", "pre-install", false}} {
		hook := `{apiVersion: ` + test.kind + `, metadata: {namespace: addon, name: web-hook, annotations: {helm.sh/hook: ` + test.events + `}}}`
		stuck := conclude(scene{objects: objectsOf(t, record, hook)}, allReleases)[0]
		if strings.Contains(fmt.Sprint(stuck.Evidence), "its hook") != test.blamed {
			t.Errorf("%+v: %v", test, stuck.Evidence)
		}
	}
}

func allReleases(s *Snapshot) []*Finding { return Releases(s, "") }
