package diagnose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// denial matches the API server's refusal, once the escapes of a structured log are removed.
var denial = regexp.MustCompile(`User "(system:serviceaccount:[^"]+)" cannot (\w+) resource "([^"/]+)/?([^"]*)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)

// permissionDenied takes a refusal from the log, and asks whether it still holds:
// a pod that starts before its binding is refused for a moment.
func permissionDenied(s *Snapshot, w *wiring.Workload) *Finding {
	user, _ := kube.AccountUser(w.Account())
	for _, line := range slices.Backward(s.controllerLog(w)) {
		m := denial.FindStringSubmatch(strings.ReplaceAll(line, `\"`, `"`))
		if m == nil || m[1] != user {
			continue
		}
		verb, ref := m[2], kube.Ref{Resource: kinds.Resource{Group: m[5], Plural: m[3]}, Subresource: m[4], Namespace: m[6]}
		if ref.Plural == kinds.Event.Plural || verb == "get" || verb == "delete" {
			continue // controllers commonly do without these
		}
		if access, err := ask(s, Access{Account: w.Account(), Verb: verb, Ref: ref}); err != nil || access.Allowed {
			return nil
		}
		return found(PermissionDenied, w.ID, "%s may not %s %s", w.ID, verb, ref.Resource).because(line).
			fix("bind %s to a role that allows it, and check that the add-on's bindings name namespace %s", w.Account(), w.ID.Namespace)
	}
	return nil
}
