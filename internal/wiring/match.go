package wiring

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"github.com/slipway-k8s/slipway/internal/kinds"
)

// Covers reports whether a rule of the webhook takes one of the operations on a
// resource, in its own version or, if the match policy says so, in another.
func (e Endpoint) Covers(r kinds.Resource, catalog *kinds.Catalog, operations ...admission.Operation) bool {
	if r.Group == admissionv1.GroupName {
		return false // the API server keeps webhooks away from their own configuration
	}
	versions := []kinds.Resource{r}
	if e.Equivalent {
		versions = append(versions, catalog.Versions(r.GroupKind())...)
	}
	for _, version := range versions {
		for _, operation := range operations {
			if e.coversExactly(version, operation) {
				return true
			}
		}
	}
	return false
}

func (e Endpoint) coversExactly(r kinds.Resource, operation admission.Operation) bool {
	namespace := ""
	if r.Namespaced {
		namespace = "any"
	}
	request := admission.NewAttributesRecord(nil, nil, r.GroupVersion().WithKind(r.Kind), namespace, "",
		r.GroupVersion().WithResource(r.Plural), "", operation, nil, false, nil)
	return slices.ContainsFunc(e.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return (&rules.Matcher{Rule: rule, Attr: request}).Matches()
	})
}

// Selects reports whether the webhook's selectors take an object with these
// labels, in a namespace with those. A Namespace is its own namespace, and
// other cluster-scoped objects have nil.
func (e Endpoint) Selects(object, namespace labels.Set) bool {
	return selects(e.ObjectSelector, object) && (namespace == nil || selects(e.NamespaceSelector, namespace))
}

// Groups returns the API groups in the webhook's rules, with any wildcard.
func (e Endpoint) Groups() (groups []string) {
	for _, rule := range e.Rules {
		groups = append(groups, rule.APIGroups...)
	}
	return groups
}

// Names reports whether a rule of the webhook names an API group, other than by a wildcard.
func (e Endpoint) Names(group string) bool {
	return slices.ContainsFunc(e.Rules, func(rule admissionv1.RuleWithOperations) bool { return slices.Contains(rule.APIGroups, group) })
}

// Overlaps reports whether some resource is in the rules of both webhooks.
func (e Endpoint) Overlaps(other Endpoint) bool {
	for _, a := range e.Rules {
		for _, b := range other.Rules {
			if (lists(a.APIGroups, b.APIGroups...) || lists(b.APIGroups, a.APIGroups...)) && shareResource(a.Resources, b.Resources) {
				return true
			}
		}
	}
	return false
}

// shareResource takes a wildcard for a resource or a subresource, as in "*/status" and "pods/*".
func shareResource(these, those []string) bool {
	same := func(a, b string) bool { return a == b || a == "*" || b == "*" }
	for _, a := range these {
		for _, b := range those {
			resourceA, subresourceA, _ := strings.Cut(a, "/")
			resourceB, subresourceB, _ := strings.Cut(b, "/")
			if same(resourceA, resourceB) && same(subresourceA, subresourceB) {
				return true
			}
		}
	}
	return false
}

// OrderMatters reports whether two of a configuration's webhooks may change
// one object in turn. Validating webhooks are called all at once.
func OrderMatters(webhooks []Endpoint) bool {
	for i, e := range webhooks {
		if e.Role == Mutating && slices.ContainsFunc(webhooks[:i], e.Overlaps) {
			return true
		}
	}
	return false
}
