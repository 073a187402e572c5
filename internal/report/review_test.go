package report

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
)

func TestAHookTakesOneLineAndCountsAsNoCreationOrDeletion(t *testing.T) {
	hook, web := &event.Object{Kind: "Job", Name: "migrate"}, &event.Object{Kind: "Deployment", Name: "web"}
	after := func(step int) []event.Need { return []event.Need{{Step: step, Reason: "its turn"}} }
	plan := event.Plan{Bundle: "web", Pending: true, Steps: []event.Step{
		{ID: 1, Action: event.ActionApply, Object: hook, Hook: true, Change: event.Create, Summary: "create Job/migrate"},
		{ID: 2, Action: event.ActionWait, Object: hook, Hook: true, Summary: "wait until Job/migrate has finished", Needs: after(1)},
		{ID: 3, Action: event.ActionApply, Object: web, Change: event.Update, Summary: "update Deployment/web", Needs: after(2)},
		{ID: 4, Action: event.ActionDelete, Object: hook, Hook: true, Change: event.Delete, Summary: "delete Job/migrate, a hook that has finished", Needs: after(2)},
	}}
	alone, several := &event.PlatformPlan{Bundles: []event.Plan{plan}}, &event.PlatformPlan{Bundles: []event.Plan{plan, {Bundle: "quiet"}}}
	for name, write := range map[string]func(Printer) error{
		"text":     func(p Printer) error { return p.Plan(&plan, Grouped) },
		"platform": func(p Printer) error { return p.PlatformPlan(several, Grouped) },
		"markdown": func(p Printer) error { return PlanMarkdown(p.Out, alone, Grouped) },
	} {
		var out strings.Builder
		if err := write(Printer{Out: &out}); err != nil {
			t.Fatal(err)
		}
		got := out.String()
		if !strings.Contains(got, "1 to update, 1 hook to run") || !strings.Contains(got, "run hook Job/migrate\n") || strings.Count(got, "Job/migrate") != 1 ||
			strings.Contains(got, "create") || strings.Contains(strings.ToLower(got), "delet") {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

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
