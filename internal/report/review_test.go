package report

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
)

func TestACommentStartsWithWhatIsLost(t *testing.T) {
	object := func(name string) *event.Object { return &event.Object{Kind: "Job", Name: name} }
	diff := event.Diff{Bundle: "web", Warnings: []event.Cause{{Message: "a warning"}}, Objects: []event.ObjectDiff{
		{Object: *object("changed"), Change: event.Update, Fields: []event.FieldDiff{{Path: "spec.a", Before: "1", After: `"@team"`}}},
		{Object: *object("hook"), Change: event.Recreate, Hook: true},
		{Object: *object("lost"), Change: event.Delete},
	}}
	plan := event.Plan{Bundle: "web", Pending: true, Warnings: diff.Warnings}
	for i, d := range diff.Objects {
		plan.Steps = append(plan.Steps, event.Step{ID: i + 1, Action: event.ActionApply, Object: &d.Object, Change: d.Change, Hook: d.Hook, Summary: string(d.Change) + " " + d.Object.String()})
	}
	var ofDiff, ofPlan strings.Builder
	if err := DiffMarkdown(&ofDiff, &event.PlatformDiff{Bundles: []event.Diff{diff, {Bundle: "quiet"}}}); err != nil {
		t.Fatal(err)
	}
	if err := PlanMarkdown(&ofPlan, &event.PlatformPlan{Bundles: []event.Plan{plan, {Bundle: "quiet"}}}, Grouped); err != nil {
		t.Fatal(err)
	}
	for _, got := range []string{ofDiff.String(), ofPlan.String()} {
		shown, folded, _ := strings.Cut(got, "<details><summary>web: ")
		if !strings.Contains(shown, "1 of 2 bundles") || !strings.Contains(shown, "web:\n- delete Job/lost") || !strings.Contains(shown, "a warning") || strings.Contains(shown, "Job/hook") {
			t.Errorf("the top should have the deletion and the warning, and no hook:\n%s", got)
		}
		if !strings.Contains(folded, "Job/changed") || !strings.Contains(folded, "Job/hook") || strings.Contains(got, "quiet") {
			t.Errorf("the fold should have the rest of the one bundle that changes:\n%s", got)
		}
	}
	if !strings.Contains(ofDiff.String(), "\n-       1\n+       \"@team\"\n") {
		t.Errorf("the signs are not in the first column:\n%s", &ofDiff)
	}
}
