package diagnose

import (
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// HookState says how a pending hook holds its bundle up, as in "has failed", or returns "" if it does not.
// The live object is nil if there is none.
func HookState(record state.Record, live *object) string {
	switch hook := wiring.HookOf(live); {
	case live == nil && !record.Failed, hook != nil && state.IsTest(hook.Events):
		return ""
	case live == nil && record.Hash == "":
		return "could not be created"
	case live == nil:
		return "did not succeed, and has been deleted"
	}
	switch phase := ready.Judge(live, nil).Phase; {
	case phase == ready.Failed:
		return "has failed"
	case phase != ready.Ready:
		return "has not finished"
	case record.Failed && record.Hash == "":
		return "could not be updated"
	}
	return ""
}

// explainHooks names, in the finding about a bundle's last run, the hooks that hold it up. It returns their causes.
func explainHooks(s *Snapshot, b Bundle, f *Finding) (causes []*Finding, held bool) {
	for _, record := range b.Hooks {
		live, known := s.get(record.ID)
		condition := HookState(record, live)
		if !known || condition == "" {
			continue
		}
		held = true
		f.because("its hook " + record.ID.String() + " " + condition)
		if live == nil {
			continue
		}
		cause := Object(s, live).blocks(record.ID, "bundle %s is waiting for its hook %s", b.Name, record.ID)
		if b.Holder != "" {
			cause.asRisk() // the run may yet get past it
		}
		causes = append(causes, cause)
	}
	return causes, held
}
