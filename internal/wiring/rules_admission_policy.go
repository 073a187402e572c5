package wiring

import (
	"cmp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// admissionPolicyKinds are the policies that the API server evaluates itself. Each has a kind of binding, named after it.
var admissionPolicyKinds = []string{"ValidatingAdmissionPolicy", "MutatingAdmissionPolicy"}

// IsAdmissionPolicy reports whether an object is a ValidatingAdmissionPolicy, a MutatingAdmissionPolicy, or a binding of one.
func IsAdmissionPolicy(id manifest.ID) bool {
	return id.Group == admissionv1.GroupName && slices.Contains(admissionPolicyKinds, strings.TrimSuffix(id.Kind, "Binding"))
}

// A boundPolicy is an admission policy with one of its bindings. The world may lack either, whose spec is then empty.
// The fields that matter here are the same for mutating policies.
type boundPolicy struct {
	policyID, bindingID manifest.ID
	policy              admissionv1.ValidatingAdmissionPolicySpec
	binding             admissionv1.ValidatingAdmissionPolicyBindingSpec
}

func (w *World) boundPolicies() (all []boundPolicy) {
	for _, kind := range admissionPolicyKinds {
		bound := map[manifest.ID]bool{}
		for _, binding := range w.byKind[schema.GroupKind{Group: admissionv1.GroupName, Kind: kind + "Binding"}] {
			b := boundPolicy{bindingID: manifest.IDOf(binding), binding: specOf[admissionv1.ValidatingAdmissionPolicyBindingSpec](binding)}
			b.policyID = manifest.ID{Group: admissionv1.GroupName, Kind: kind, Name: b.binding.PolicyName}
			b.policy = specOf[admissionv1.ValidatingAdmissionPolicySpec](w.byID[b.policyID])
			all, bound[b.policyID] = append(all, b), true
		}
		for _, policy := range w.byKind[schema.GroupKind{Group: admissionv1.GroupName, Kind: kind}] {
			if id := manifest.IDOf(policy); !bound[id] {
				all = append(all, boundPolicy{policyID: id, policy: specOf[admissionv1.ValidatingAdmissionPolicySpec](policy)})
			}
		}
	}
	return all
}

// specOf returns an empty spec for a nil object.
func specOf[T any](object *unstructured.Unstructured) (spec T) {
	if object == nil {
		return spec
	}
	return typed[T](manifest.Field[map[string]any](object.Object, "spec"))
}

// needAdmissionPolicies holds an object until the admission policies that match it, or its pods, are
// loaded with their parameters. What a binding itself needs goes first, since these needs give way in a cycle.
func needAdmissionPolicies(w *World, add func(Need)) {
	for _, b := range w.boundPolicies() {
		parameters := w.parameters(b)
		if b.bindingID.Name != "" {
			w.needBinding(b, parameters, add)
		}
		reason := b.policyID.String() + ", which matches it"
		for _, id := range w.matchedBy(b) {
			from := Node{id, Exists}
			add(Need{From: from, To: Node{b.policyID, Ready}, Tier: Policy, Reason: reason})
			add(Need{From: from, To: Node{b.bindingID, Ready}, Tier: Policy, Reason: b.bindingID.String() + ", which binds " + reason})
			if slices.Contains(parameters, id) {
				continue
			}
			for _, parameter := range parameters {
				add(Need{From: from, To: Node{parameter, Exists}, Tier: Policy, Reason: parameter.String() + ", which holds parameters of " + reason})
			}
		}
	}
}

// needBinding holds a binding, which may deny everything while its parameters are missing.
func (w *World) needBinding(b boundPolicy, parameters []manifest.ID, add func(Need)) {
	add(structural(b.bindingID, Node{b.policyID, Exists}, "which it binds"))
	for _, id := range parameters {
		add(structural(b.bindingID, Node{id, Exists}, "which holds its parameters"))
	}
	kind, ref := b.parameterKind(), b.binding.ParamRef
	if definition := w.definitions[kind.GroupKind()]; definition != nil {
		add(structural(b.bindingID, Node{IDOf(kinds.CRD, "", definition.Name), Ready}, "which defines the kind of its parameters"))
	}
	if kind.Empty() || ref == nil || len(parameters) > 0 || ref.ParameterNotFoundAction != nil && *ref.ParameterNotFoundAction == admissionv1.AllowAction {
		return
	}
	r, served := w.catalog.Find(kind)
	if !served {
		r = kinds.Guess(kind)
	}
	for _, creator := range w.Creators(r, ref.Namespace) {
		add(preferred(b.bindingID, Node{creator.ID, Ready}, "which may create its parameters"))
	}
}

func (b boundPolicy) parameterKind() schema.GroupVersionKind {
	kind := cmp.Or(b.policy.ParamKind, &admissionv1.ParamKind{})
	return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
}

// parameters returns the world's objects that a binding passes to its policy.
func (w *World) parameters(b boundPolicy) (ids []manifest.ID) {
	ref := b.binding.ParamRef
	if ref == nil {
		return nil
	}
	for _, object := range w.byKind[b.parameterKind().GroupKind()] {
		id := manifest.IDOf(object)
		if cmp.Or(ref.Namespace, id.Namespace) == id.Namespace && cmp.Or(ref.Name, id.Name) == id.Name && selects(ref.Selector, object.GetLabels()) {
			ids = append(ids, id)
		}
	}
	return ids
}

// matchedBy returns the objects that both a policy and its binding take. It
// leaves out no object for an exclusion or a condition, which errs towards waiting.
func (w *World) matchedBy(b boundPolicy) (ids []manifest.ID) {
	byBinding := map[manifest.ID]bool{}
	for _, match := range w.Matches(asWebhook(b.binding.MatchResources)) {
		byBinding[match.ID] = true
	}
	for _, match := range w.Matches(asWebhook(b.policy.MatchConstraints)) {
		if byBinding[match.ID] {
			ids = append(ids, match.ID)
		}
	}
	return ids
}

// asWebhook returns a webhook with the same rules and selectors. Without rules, it takes every resource.
func asWebhook(match *admissionv1.MatchResources) (e Endpoint) {
	match = cmp.Or(match, &admissionv1.MatchResources{})
	e.NamespaceSelector, e.ObjectSelector, e.Equivalent = match.NamespaceSelector, match.ObjectSelector, chosen(match.MatchPolicy, admissionv1.Equivalent, true)
	for _, rule := range match.ResourceRules {
		e.Rules = append(e.Rules, rule.RuleWithOperations)
	}
	if all := []string{"*"}; len(e.Rules) == 0 {
		e.Rules = []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.OperationAll}, Rule: admissionv1.Rule{APIGroups: all, APIVersions: all, Resources: all},
		}}
	}
	return e
}
