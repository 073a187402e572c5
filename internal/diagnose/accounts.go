package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Accounts returns a world of roles and bindings with one made-up pod for each
// ServiceAccount that they bind. It tells who may do what before any workload
// is read, so that only the namespaces of those accounts need be.
func Accounts(rbac []*unstructured.Unstructured) *wiring.World {
	objects, seen := slices.Clone(rbac), map[manifest.ID]bool{}
	for _, o := range rbac {
		if !wiring.Is(manifest.IDOf(o), kinds.RoleBinding, kinds.ClusterRoleBinding) {
			continue
		}
		for _, subject := range as[rbacv1.RoleBinding](o).Subjects {
			id := wiring.IDOf(kinds.ServiceAccount, cmp.Or(subject.Namespace, o.GetNamespace()), subject.Name)
			if subject.Kind == rbacv1.ServiceAccountKind && !seen[id] {
				seen[id] = true
				objects = append(objects, podAs(id))
			}
		}
	}
	return wiring.New(objects, nil, nil)
}

func podAs(account manifest.ID) *object {
	return &object{Object: map[string]any{
		"apiVersion": "v1", "kind": kinds.Pod.Kind,
		"metadata": map[string]any{"namespace": account.Namespace, "name": account.Name},
		"spec":     map[string]any{"serviceAccountName": account.Name},
	}}
}

// authorized returns the live workloads whose accounts pass a test, given the
// cluster's bindings and those of one namespace.
func (s *Snapshot) authorized(namespace string, test func(account *wiring.Workload) bool) (workloads []*object, known bool) {
	rights, err := ask(s, Rights{Namespace: namespace})
	if err != nil {
		return nil, false
	}
	known = true
	for _, account := range filter(rights.Workloads(), test) {
		candidates, ok := s.workloads(account.ID.Namespace)
		known = known && ok
		workloads = append(workloads, filter(candidates, func(o *object) bool { return accountOf(o) == account.ID.Name })...)
	}
	return workloads, known
}

func accountOf(workload *object) string {
	return cmp.Or(text(workload, "spec", "template", "spec", "serviceAccountName"), "default")
}

// controllersDown blames a set of workloads that could each do a job only if none of them can.
func controllersDown(s *Snapshot, workloads []*object) *Finding {
	var cause *Finding
	for _, live := range workloads {
		f := first(s, live, workloadDown, idle)
		if f == nil && !wiring.Is(manifest.IDOf(live), kinds.Job) {
			return nil
		}
		cause = cmp.Or(cause, f)
	}
	return cause
}

func idle(s *Snapshot, live *object) *Finding { return Controller(s, wiring.ReadWorkload(live)) }

func idsOf(objects []*object) []manifest.ID {
	ids := make([]manifest.ID, len(objects))
	for i, o := range objects {
		ids[i] = manifest.IDOf(o)
	}
	return ids
}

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
		f := found(PermissionDenied, w.ID, "%s is not allowed to %s %s", w.ID, verb, ref.Resource).because(line).
			fix("bind %s to a role that allows it, and check that the add-on's RoleBindings and ClusterRoleBindings use namespace %s", w.Account(), w.ID.Namespace)
		f.denied = ref.Resource
		return f
	}
	return nil
}
