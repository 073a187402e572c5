package check

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// A finding is an event.CheckFinding in the making.
type finding event.CheckFinding

// fault makes a fault of a cause, which an apply runs into like any other tool.
func fault(cause *event.Cause) finding {
	return finding{Cause: *cause, Severity: event.Fault, Apply: "does not handle this either"}
}

func risk(cause *event.Cause) finding { return fault(cause).riskIf(true) }

func (f finding) riskIf(condition bool) finding {
	if condition {
		f.Severity = event.Risk
	}
	return f
}

func (f finding) isFault() bool { return f.Severity == event.Fault }

// handled says how an apply avoids the problem.
func (f finding) handled(how string) finding {
	f.HandledByApply, f.Apply = true, "handles this: it "+how
	return f
}

// refused says that an apply stops before its first write.
func (f finding) refused() finding {
	f.HandledByApply, f.Apply = false, "refuses this before it writes anything"
	return f
}

// at returns a cause that lies in a field of a declared object. Its message starts with the object.
func (b *Bundle) at(item *plan.Item, path string, id ID, predicate, fix string) *event.Cause {
	return plan.AtField(b.Locate(event.About(item.ID.Object(), string(id), predicate, fix)), item, path)
}

// few returns the first of some names, and counts the rest.
func few[T any](items []T) []string { return event.Few(items, 5) }

// sorted puts faults first, and follows the files after that.
func sorted(findings []finding) []event.CheckFinding {
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	findings = slices.CompactFunc(findings, func(a, b finding) bool { return a.ID == b.ID && a.String() == b.String() })
	exported := make([]event.CheckFinding, len(findings))
	for i, f := range findings {
		exported[i] = event.CheckFinding(f)
	}
	return exported
}
