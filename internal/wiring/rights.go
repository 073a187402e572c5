package wiring

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A grant is a rule, and the namespace in which it holds: all if that is empty.
type grant struct {
	rbacv1.PolicyRule
	namespace string
}

// A Right is how firmly a workload's roles allow something.
type Right int

// The degrees of a right. A role that names a resource shows that the workload
// is meant to work on it; a wildcard shows only that it could.
const (
	NoRight Right = iota
	ByWildcard
	ByName
)

// May tells whether the workload may use one of the verbs on an object. An
// empty name stands for any object.
func (w *Workload) May(r kinds.Resource, namespace, name string, verbs ...string) Right {
	right := NoRight
	for _, g := range w.grants {
		if g.namespace != "" && g.namespace != namespace ||
			!lists(g.APIGroups, r.Group) || !lists(g.Resources, r.Plural) || !lists(g.Verbs, verbs...) ||
			len(g.ResourceNames) > 0 && name != "" && !slices.Contains(g.ResourceNames, name) {
			continue
		}
		if slices.Contains(g.Resources, r.Plural) || r.Group != "" && slices.Contains(g.APIGroups, r.Group) {
			return ByName
		}
		right = ByWildcard
	}
	return right
}

// NamesGroup reports whether the workload's roles name an API group that passes a test.
func (w *Workload) NamesGroup(test func(group string) bool) bool {
	return slices.ContainsFunc(w.grants, func(g grant) bool { return slices.ContainsFunc(g.APIGroups, test) })
}

func lists(list []string, wanted ...string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return item == "*" || slices.Contains(wanted, item) })
}

// grantRights gives each workload the rules of the roles that are bound to its account.
func (w *World) grantRights() {
	bySubject := map[rbacv1.Subject][]rbacv1.RoleBinding{}
	for _, object := range slices.Concat(w.OfKind(kinds.ClusterRoleBinding), w.OfKind(kinds.RoleBinding)) {
		binding := typed[rbacv1.RoleBinding](object.Object)
		for _, subject := range binding.Subjects {
			key := rbacv1.Subject{Kind: subject.Kind, Name: subject.Name}
			if subject.Kind == rbacv1.ServiceAccountKind {
				key.Namespace = cmp.Or(subject.Namespace, binding.Namespace)
			}
			bySubject[key] = append(bySubject[key], binding)
		}
	}
	for _, workload := range w.workloads {
		for _, subject := range subjects(workload.Account()) {
			for _, binding := range bySubject[subject] {
				workload.sources = append(workload.sources, manifest.ID{Group: rbacv1.GroupName, Kind: binding.Kind, Namespace: binding.Namespace, Name: binding.Name})
				w.grantRole(workload, roleOf(binding), binding.Namespace, map[manifest.ID]bool{})
			}
		}
	}
}

func subjects(account manifest.ID) []rbacv1.Subject {
	return []rbacv1.Subject{
		{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name},
		{Kind: rbacv1.UserKind, Name: "system:serviceaccount:" + account.Namespace + ":" + account.Name},
		{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts:" + account.Namespace},
		{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts"},
	}
}

func roleOf(binding rbacv1.RoleBinding) manifest.ID {
	if binding.RoleRef.Kind == kinds.Role.Kind {
		return IDOf(kinds.Role, binding.Namespace, binding.RoleRef.Name)
	}
	return IDOf(kinds.ClusterRole, "", binding.RoleRef.Name)
}

func (w *World) grantRole(workload *Workload, id manifest.ID, namespace string, seen map[manifest.ID]bool) {
	object := w.byID[id]
	if object == nil && id == IDOf(kinds.ClusterRole, "", "cluster-admin") {
		all := []string{"*"}
		workload.grants = append(workload.grants, grant{rbacv1.PolicyRule{APIGroups: all, Resources: all, Verbs: all}, namespace})
	}
	if object == nil || seen[id] {
		return
	}
	seen[id] = true
	workload.sources = append(workload.sources, id)
	role := typed[rbacv1.ClusterRole](object.Object)
	for _, rule := range role.Rules {
		workload.grants = append(workload.grants, grant{rule, namespace})
	}
	if role.AggregationRule == nil {
		return
	}
	for _, part := range w.OfKind(kinds.ClusterRole) {
		if slices.ContainsFunc(role.AggregationRule.ClusterRoleSelectors, func(s metav1.LabelSelector) bool { return selects(&s, part.GetLabels()) }) {
			w.grantRole(workload, manifest.IDOf(part), namespace, seen)
		}
	}
}

// Patchers returns the workloads that are likely to write a registration: those
// whose roles name its kind, or without any, those whose roles have a wildcard.
func (w *World) Patchers(e Endpoint) []*Workload {
	if named := patchers(e, w.workloads, ByName); len(named) > 0 {
		return w.likeliest(e, named)
	}
	return w.likeliest(e, patchers(e, w.workloads, ByWildcard))
}

// likeliest leaves out other add-ons of the bundle, whose rights are for their own registrations.
func (w *World) likeliest(e Endpoint, candidates []*Workload) []*Workload {
	if source := e.CASource; e.Injected {
		return prefer(candidates, func(c *Workload) bool {
			return c.May(kinds.Guess(source.GroupKind().WithVersion("")), source.Namespace, source.Name, "get", "watch") != NoRight
		})
	}
	backends := w.Backends(e)
	candidates = prefer(candidates, func(c *Workload) bool { return c.ID.Namespace == e.Service.Namespace })
	return prefer(candidates, func(c *Workload) bool {
		return c.Finishes() || slices.ContainsFunc(backends, func(b *Workload) bool { return b.Account() == c.Account() })
	})
}

func patchers(e Endpoint, candidates []*Workload, right Right) []*Workload {
	return filter(candidates, func(c *Workload) bool { return c.patches(e) == right })
}

func (w *Workload) patches(e Endpoint) Right {
	return w.May(kinds.Guess(e.Owner.GroupKind().WithVersion("v1")), "", e.Owner.Name, "update", "patch")
}

func (w *Workload) writes(secret manifest.ID) bool {
	return w.May(kinds.Secret, secret.Namespace, secret.Name, "create", "update", "patch") != NoRight
}

// Controllers returns the workloads whose roles name a resource and let them watch it.
func (w *World) Controllers(r kinds.Resource) []*Workload {
	return filter(w.workloads, func(c *Workload) bool {
		return max(c.May(r, "", "", "watch", "create"), c.May(r, c.ID.Namespace, "", "watch", "create")) == ByName
	})
}

// Creators returns the workloads that may create objects of a resource in a namespace.
func (w *World) Creators(r kinds.Resource, namespace string) []*Workload {
	return filter(w.workloads, func(c *Workload) bool { return c.May(r, namespace, "", "create") != NoRight })
}

// mayAdd reports whether a workload may create a cluster-scoped object of a resource that the world does not declare.
func (w *World) mayAdd(c *Workload, r kinds.Resource) bool {
	undeclared := func(name string) bool { return w.byID[IDOf(r, "", name)] == nil }
	return slices.ContainsFunc(c.grants, func(g grant) bool {
		return g.namespace == "" && lists(g.APIGroups, r.Group) && lists(g.Resources, r.Plural) && lists(g.Verbs, "create") &&
			(len(g.ResourceNames) == 0 || slices.ContainsFunc(g.ResourceNames, undeclared))
	})
}

// selects treats a missing or broken selector as matching, which errs towards waiting.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	if selector.Size() == 0 {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err != nil || parsed.Matches(set)
}
