package plan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func hooksMarks(events string, weight int, policy string) string {
	return fmt.Sprintf(`annotations: {helm.sh/hook: %q, helm.sh/hook-weight: "%d", helm.sh/hook-delete-policy: %q}`, events, weight, policy)
}

func hooksJobDoc(name, events string, weight int, policy string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, %s},
		spec: {template: {spec: {serviceAccountName: runner, restartPolicy: Never, containers: [{name: main, image: one}]}}}}`, name, hooksMarks(events, weight, policy))
}

func hooksRevision(s *situation, digest string, converged bool) {
	s.inventory.Revisions = append(s.inventory.Revisions, state.Revision{Digest: digest, Revision: event.Revision{Converged: converged}})
}

func hooksWritten(p *builder) (names []string) {
	for _, step := range p.Steps {
		if step.Action == event.ActionApply && step.Item.Hook != nil {
			names = append(names, step.ID.Name)
		}
	}
	return names
}

func TestHooksRunOnlyInTheirOperation(t *testing.T) {
	documents := []string{configMapDoc("settings", "")}
	for _, operation := range []string{"install", "upgrade", "rollback", "delete"} {
		documents = append(documents, hooksJobDoc("pre-"+operation, "pre-"+operation, 0, ""), hooksJobDoc("post-"+operation, "post-"+operation, 0, ""))
	}
	digest := newSituation(t).bundle(documents...).Digest
	for name, test := range map[string]struct {
		earlier   string
		converged bool
		options   Options
		want      []string
	}{
		"a first run":                {want: []string{"pre-install", "post-install"}},
		"an install that was killed": {earlier: digest, want: []string{"pre-install", "post-install"}},
		"a corrected install":        {earlier: "other", want: []string{"pre-install", "post-install"}},
		"an upgrade":                 {earlier: "other", converged: true, want: []string{"pre-upgrade", "post-upgrade"}},
		"an unchanged bundle":        {earlier: digest, converged: true},
		"a rollback":                 {earlier: "other", converged: true, options: Options{Operation: Rollback}, want: []string{"pre-rollback", "post-rollback"}},
		"a delete":                   {earlier: digest, converged: true, options: Options{Operation: Delete}, want: []string{"pre-delete", "post-delete"}},
		"no hooks":                   {options: Options{ApplyOptions: event.ApplyOptions{NoHooks: true}}},
	} {
		s := newSituation(t)
		if test.earlier != "" {
			hooksRevision(s.installed(documents[0]), test.earlier, test.converged)
		}
		if diff := cmp.Diff(test.want, hooksWritten(s.plan(test.options, documents...))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestHooksGoByPhaseWeightAndName(t *testing.T) {
	expectOrder(t, newSituation(t).plan(Options{},
		hooksJobDoc("a", "pre-install", 5, ""), hooksJobDoc("b", "pre-install", 5, ""), hooksJobDoc("z", "pre-install", -5, "hook-succeeded"),
		configMapDoc("early", hooksMarks("pre-install", -10, "")), hooksJobDoc("smoke", "post-install", -20, ""),
		deploymentDoc("web", ""), crdDoc("Knot"), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}"),
		"apply Job ns/z > apply ConfigMap ns/early",
		"apply Job ns/a > wait Job ns/z",
		"apply Job ns/b > wait Job ns/a",
		"apply Deployment ns/web > wait Job ns/b",
		"apply Job ns/smoke > wait Deployment ns/web",
		"delete Job ns/z > wait Job ns/smoke",
		"apply CustomResourceDefinition/knots.example.test | apply Job ns/z",
		// Under Helm the hook would wait for ever for its account.
		"apply Job ns/z > apply ServiceAccount ns/runner",
	)
}

func TestHooksOfOneWeightAreLoadedBeforeTheirJobRuns(t *testing.T) {
	expectOrder(t, newSituation(t).plan(Options{},
		hooksJobDoc("job", "pre-install", 0, ""), configMapDoc("a", hooksMarks("pre-install", 0, "")), configMapDoc("z", hooksMarks("pre-install", 0, ""))),
		"apply Job ns/job > apply ConfigMap ns/a",
		"apply Job ns/job > apply ConfigMap ns/z",
	)
}

func TestHooksThatAWriteNeedsAreWaitedForWhateverTheOptions(t *testing.T) {
	expectOrder(t, newSituation(t).plan(Options{ApplyOptions: event.ApplyOptions{Wait: event.WaitNone}}, hooksJobDoc("migrate", "pre-install", 0, ""), configMapDoc("settings", "")),
		"apply ConfigMap ns/settings > wait Job ns/migrate")
}

func TestHooksOfADeleteSurroundIt(t *testing.T) {
	s := newSituation(t).installed(configMapDoc("settings", ""))
	expectOrder(t, s.plan(Options{Operation: Delete}, configMapDoc("settings", ""), hooksJobDoc("drain", "pre-delete", 0, ""), hooksJobDoc("bye", "post-delete", 0, "")),
		"delete ConfigMap ns/settings > wait Job ns/drain",
		"apply Job ns/bye > delete ConfigMap ns/settings",
		"delete Job ns/bye > wait Job ns/bye",
	)
}

func TestHooksLeftByAnEarlierRunAreReplacedUnlessTheyStillRun(t *testing.T) {
	job := hooksJobDoc("migrate", "pre-install", 0, "")
	for condition, want := range map[string]event.Change{"Complete": event.Recreate, "Failed": event.Recreate, "Started": event.Unchanged} {
		s, id := newSituation(t).installed(job), wiring.IDOf(kinds.Job, "ns", "migrate")
		set(s.snapshot.Live[id].Object, []any{map[string]any{"type": condition, "status": "True"}}, "status", "conditions")
		if got := s.plan(Options{}, job).Step(id, event.ActionApply).Change; got != want {
			t.Errorf("%s: got %s, want %s", condition, got, want)
		}
	}
}

func TestHooksThatWouldRunTwiceAreNamed(t *testing.T) {
	if p := newSituation(t).plan(Options{}, hooksJobDoc("both", "pre-install,post-install", 0, "")); !slices.Contains(causeIDs(p.Warnings), "hook-runs-once") {
		t.Errorf("the warnings are %v", p.Warnings)
	}
}
