package migrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// Refused is an error that waiting will not clear. It is returned as a *Refused.
type Refused struct{ Cause event.Cause }

func (r Refused) Error() string { return r.Cause.Message }

// refuse blames the CRD, whose name starts the sentence that predicate ends.
func refuse(name, id, predicate, fix string) *Refused {
	return &Refused{*event.About(kube.At(kinds.CRD, "", name).ID().Object(), id, predicate, fix)}
}

// final reports whether the same write would be refused again.
func final(fault kube.Fault) bool {
	return slices.Contains([]kube.Class{kube.Denied, kube.Invalid, kube.Immutable, kube.NamespaceMissing}, fault.Class)
}

const refusalsShown = 10

// refusals collects the objects whose rewrite was refused, keeping the first few by name.
type refusals struct {
	count int
	lines []string
	fixes []string
}

func (r *refusals) add(ref kube.Ref, fault kube.Fault) {
	reason, fix := explain(ref, fault)
	r.count++
	r.lines = append(r.lines, ref.ID().String()+": "+reason)
	slices.Sort(r.lines)
	r.lines = r.lines[:min(len(r.lines), refusalsShown)]
	if !slices.Contains(r.fixes, fix) {
		r.fixes = append(r.fixes, fix)
	}
}

func explain(ref kube.Ref, fault kube.Fault) (reason, fix string) {
	switch {
	case fault.Class == kube.NamespaceMissing:
		return "its namespace " + ref.Namespace + " no longer exists", "create the missing namespaces again, so that their objects can be written or deleted"
	case fault.Webhook != "":
		return fault.Message, "correct or delete the objects that webhook " + fault.Webhook + " denies"
	case fault.Class == kube.Denied:
		return fault.Message, "correct or delete the denied objects, or exempt them from the policy"
	case len(fault.Fields) > 0:
		// The server's own message quotes the values.
		fault.Message = "invalid in " + ref.Version + " at " + strings.Join(slices.Compact(fault.Fields), ", ")
	}
	return fault.Message, "correct or delete the invalid objects"
}

func (r *refusals) err(name, version string, total int) error {
	if r.count == 0 {
		return nil
	}
	refused := refuse(name, "rewrite-refused",
		fmt.Sprintf("is not migrated to %s: the API server refuses to rewrite %d of its %d objects", version, r.count, total),
		strings.Join(slices.Sorted(slices.Values(r.fixes)), "; ")+", then run again")
	refused.Cause.Evidence = r.lines
	if more := r.count - len(r.lines); more > 0 {
		refused.Cause.Evidence = append(refused.Cause.Evidence, fmt.Sprintf("and %d more", more))
	}
	return refused
}

// stranded turns the error for an object stored in a version that the CRD lacks into a refusal.
func stranded(name string, err error) error {
	_, version := kube.MissingVersion(kube.Classify(err).Message)
	if version == "" {
		return err
	}
	return refuse(name, "stored-version-missing", "has objects stored in "+version+", a version that it no longer has",
		"put "+version+" back into spec.versions, with the conversion that it had, then run again")
}
