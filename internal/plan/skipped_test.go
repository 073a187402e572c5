package plan

import (
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
)

func argoHookDoc(hooks, more string) string {
	return configMapDoc("marked", "annotations: {argocd.argoproj.io/hook: '"+hooks+"'"+more+"}")
}

func TestWhatArgoCDWouldNotSyncIsLeftOutAndNamed(t *testing.T) {
	for hooks, applied := range map[string]bool{
		"PreDelete": false, "PostDelete": false, "SyncFail": false, "Skip": false, "SyncFail, PostDelete": false, "PostDelet": false,
		"": true, "PreSync": true, "Sync": true, "PostSync,SyncFail": true, "Skip,PreSync": true,
	} {
		for _, helm := range []string{"", ", helm.sh/hook: 'pre-install,pre-rollback'"} {
			for _, operation := range []Operation{Upgrade, Rollback} {
				p := newSituation(t).plan(Options{Operation: operation}, configMapDoc("settings", ""), argoHookDoc(hooks, helm))
				if got := stepOf(p, "apply ConfigMap ns/marked") != nil; got != applied || slices.Contains(causeIDs(p.Warnings), "hook-omitted") == applied {
					t.Errorf("%q%s in %s: applied is %t, with the warnings %v", hooks, helm, operation, got, causeIDs(p.Warnings))
				}
			}
		}
	}
}

func TestASkippedObjectThatWasOnceAppliedStaysUntilTheBundleGoes(t *testing.T) {
	documents := []string{configMapDoc("settings", ""), argoHookDoc("Skip", "")}
	s := newSituation(t).installed(documents...)
	if p := s.plan(Options{Operation: Upgrade}, documents...); stepOf(p, "delete ConfigMap ns/marked") != nil {
		t.Error("an apply prunes it")
	}
	if step := stepOf(s.plan(Options{Operation: Delete}, documents...), "delete ConfigMap ns/marked"); step == nil || step.Change != event.Delete {
		t.Errorf("a delete has the step %v", step)
	}
}

func TestADeleteRunsHelmsHookButNotArgoCDs(t *testing.T) {
	for helm, runs := range map[string]bool{"": false, ", helm.sh/hook: pre-delete": true} {
		p := newSituation(t).plan(Options{Operation: Delete}, argoHookDoc("PreDelete", helm))
		if got := stepOf(p, "apply ConfigMap ns/marked") != nil; got != runs {
			t.Errorf("with %q: it runs is %t", helm, got)
		}
	}
}
