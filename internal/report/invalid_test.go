package report

import (
	"errors"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/validate"
)

func TestAnInvalidObjectIsNotCalledARefusal(t *testing.T) {
	for id, want := range map[string]string{string(validate.IDs[0]): "would partly fail", event.IDOwnedByOther: "would be refused"} {
		plan := &event.PlatformPlan{Bundles: []event.Plan{{Bundle: "base"}, {Bundle: "web", Pending: true, Refusals: []event.Cause{{ID: id, Message: "it is wrong"}}}}}
		var text, markdown, graph strings.Builder
		if err := errors.Join(Printer{Out: &text}.PlatformPlan(plan, Grouped), PlanMarkdown(&markdown, plan, Grouped), PlatformMermaid(&graph, plan, Grouped)); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(text.String(), "1 of 2 bundles "+want) || !strings.Contains(markdown.String(), "1 of 2 bundles "+want) {
			t.Errorf("%s: a headline lacks %q:\n%s\n%s", id, want, &text, &markdown)
		}
		for _, output := range []string{text.String(), markdown.String(), graph.String()} {
			if strings.Contains(strings.ToLower(output), "refused") != (id == event.IDOwnedByOther) {
				t.Errorf("%s is shown as:\n%s", id, output)
			}
		}
	}
}
