package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// validated returns a plan with its invalid objects. Every suspect that can be tried gets the answer, unless that is nil.
func validated(b *builder, answer *kube.Fault) *Plan {
	plan := b.finish()
	suspects, answers := b.Suspects(plan.Writing(), nil), map[manifest.ID]kube.Fault{}
	for _, s := range suspects {
		if answer != nil && b.CanTry(s.Step) {
			answers[s.Step.ID] = *answer
		}
	}
	return b.WithSuspects(plan, b.Answered(plan, suspects, answers))
}

func TestWhatAPlanAndARunMakeOfAnInvalidObject(t *testing.T) {
	const typo = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dataa: {}}"
	widgets := crdOf("size: {type: integer, minimum: 1}")
	operator := []string{deploymentDoc("operator", ""), rightsDocs("operator", "apiextensions.k8s.io", "customresourcedefinitions", "create")}
	for name, c := range map[string]struct {
		installed, declared []string
		answer              *kube.Fault
		// refusals are those of the plan as it is shown, and failure is the cause with which the run does not try.
		refusals, failure string
	}{
		"a typo":                         {declared: []string{typo}, refusals: "unknown-field", failure: "unknown-field"},
		"which the server accepts":       {declared: []string{typo}, answer: &kube.Fault{}},
		"which is not written":           {installed: []string{typo}, declared: []string{typo}},
		"a CRD in the same run":          {declared: []string{widgets, customDoc("Widget", "a", "size: big")}, answer: &kube.Fault{}, refusals: "wrong-type", failure: "invalid"},
		"which brings the field":         {installed: []string{widgets}, declared: []string{crdOf("colour: {type: string}"), customDoc("Widget", "a", "colour: red")}},
		"which an operator may change":   {declared: append(operator, widgets, customDoc("Widget", "a", "colour: red")), refusals: "unknown-field"},
		"a value that may be repaired":   {declared: []string{widgets, customDoc("Widget", "a", "size: 0")}, refusals: "invalid-value"},
		"which the server refuses":       {installed: []string{widgets}, declared: []string{widgets, customDoc("Widget", "a", "size: 0")}, answer: &kube.Fault{Class: kube.Invalid}, refusals: "invalid-value", failure: "invalid"},
		"an API that the cluster lacks":  {declared: []string{"{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}"}, refusals: "kind-not-served"},
		"a placeholder that is not sent": {declared: []string{strings.Replace(webhookDoc("a", "", "pods", ""), "clientConfig: {", "clientConfig: {caBundle: '${CA}', ", 1)}},
	} {
		s := newSituation(t)
		if c.installed != nil {
			s.installed(c.installed...)
		}
		b := s.plan(Options{}, c.declared...)
		plan := validated(b, c.answer)
		run, failure := b.ForRun(plan), ""
		if i := slices.IndexFunc(run.Steps, func(s *Step) bool { return s.Refusal != nil }); i >= 0 {
			failure = run.Steps[i].Refusal.ID
		}
		if refusals := strings.Join(causeIDs(plan.ForReview().Refusals), " "); refusals != c.refusals || failure != c.failure || len(run.Refusals) > 0 {
			t.Errorf("%s: the plan refuses %q, and the run fails with %q and refuses %v", name, refusals, failure, run.Refusals)
		}
	}
}

func crdOf(properties string) string {
	return strings.Replace(crdDoc("Widget"), "size: {type: integer}", properties, 1)
}

func TestAnInvalidSuccessorDeletesNothing(t *testing.T) {
	s := newSituation(t).installed(deploymentDoc("web", ""))
	b := s.plan(Options{}, strings.ReplaceAll(deploymentDoc("web", "hostNetwrk: true, priority: high"), "app: web", "app: other"))
	run := b.ForRun(validated(b, nil))
	step := run.Index().Step(b.items[0].ID, event.ActionApply)
	if step.Change != event.Recreate || step.Refusal == nil || len(step.Refusal.Evidence) != 1 {
		t.Errorf("the step is %+v", step)
	}
}
