package report

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
)

func TestSARIFGivesEachResultARuleAndARelativeLocation(t *testing.T) {
	files := map[string]string{"my dir/a#1.yaml": "repo/my%20dir/a%231.yaml", "https://example.com:8443/a.yaml": "example.com%3A8443/a.yaml", "": "repo/."}
	for file, want := range files {
		found := &event.CheckReport{Findings: []event.CheckFinding{
			{Cause: event.Cause{ID: "first", Message: "a"}, Severity: event.Fault},
			{Cause: event.Cause{ID: "second", File: file, Message: "[click](https://example.com)\x1b [b\\](c)"}, Severity: event.Risk},
		}}
		var out strings.Builder
		if err := SARIF(&out, found, "1.0.0", func(file string) string { return "repo/" + file }); err != nil {
			t.Fatal(err)
		}
		var log sarifLog
		if err := json.Unmarshal([]byte(out.String()), &log); err != nil {
			t.Fatal(err)
		}
		run := log.Runs[0]
		result := run.Results[1]
		if place := result.Locations[0].Physical; place.Artifact.URI != want || place.Region.StartLine != 1 {
			t.Errorf("%q is at %+v, want %s", file, place, want)
		}
		if run.Tool.Driver.Rules[result.RuleIndex].ID != "second" || result.Level != "warning" || run.Results[0].Level != "error" {
			t.Errorf("got %+v", run)
		}
		if text := result.Message.Text; !strings.HasPrefix(text, `[click\](https://example.com)\x1b [b\\\](c)`) {
			t.Errorf("the message is %q", text)
		}
	}
}

func TestACheckCommentHasFaultsFirstAndFoldsEachBundlesRisks(t *testing.T) {
	found := &event.CheckReport{Objects: 3, Unchecked: []event.Gap{{What: "list widgets", Why: "forbidden"}}, Findings: []event.CheckFinding{
		{Cause: event.Cause{ID: "first", Message: "broken"}, Severity: event.Fault, Bundle: "web"},
		{Cause: event.Cause{ID: "second", Message: "early"}, Severity: event.Risk, Bundle: "web", HandledByApply: true},
		{Cause: event.Cause{ID: "second", Message: "late"}, Severity: event.Risk, Bundle: "shop"},
	}}
	var out strings.Builder
	if err := CheckMarkdown(&out, found); err != nil {
		t.Fatal(err)
	}
	rest := out.String()
	for _, want := range []string{"1 fault, 2 risks", "handle 1 of 3", "broken [first]", "could not list widgets", "<summary>web: 1 risk", "early", "<summary>shop: 1 risk", "late"} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing, or out of order:\n%s", want, out.String())
		}
	}
}
