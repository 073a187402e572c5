package validate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Mutates reports whether an object makes the API server change others before it validates them.
func Mutates(id manifest.ID) bool {
	return wiring.Is(id, kinds.Mutating, kinds.MutatingPolicy)
}

// A mutator is a mutating webhook or policy.
type mutator struct {
	name string
	wiring.Endpoint
}

func mutatorsOf(u *unstructured.Unstructured) (mutators []mutator) {
	if id := manifest.IDOf(u); wiring.Is(id, kinds.MutatingPolicy) {
		policy := mutator{name: id.String()}
		for _, content := range manifest.Items[map[string]any](u.Object, "spec", "matchConstraints", "resourceRules") {
			var rule admissionv1.RuleWithOperations
			if runtime.DefaultUnstructuredConverter.FromUnstructured(content, &rule) == nil {
				policy.Rules = append(policy.Rules, rule)
			}
		}
		policy.Equivalent = true
		return []mutator{policy}
	}
	for _, e := range wiring.Endpoints(u) {
		mutators = append(mutators, mutator{"mutating webhook " + e.Name, e})
	}
	return mutators
}

// doubtRepairable casts doubt on the problems that a mutator may put right. A webhook
// with no rules counts too, since its add-on fills them in when it starts.
func (v *validator) doubtRepairable(problems []Problem, o *manifest.Object) {
	gvk := o.GroupVersionKind()
	d := v.definitions[gvk.GroupKind()]
	if d == nil {
		return
	}
	var catalog kinds.Catalog
	for _, version := range d.Served() {
		catalog.Add(d.Resource(version))
	}
	i := slices.IndexFunc(v.mutators, func(m mutator) bool {
		return m.Selects(o.GetLabels(), nil) && (len(m.Rules) == 0 || m.Covers(d.Resource(gvk.Version), &catalog, admission.Create, admission.Update))
	})
	for j, p := range problems {
		if i >= 0 && p.Repairable() && p.Fault() {
			problems[j].Doubt = v.mutators[i].name + " may correct that"
		}
	}
}

// doubtIfNewer casts doubt on what a later Kubernetes than Slipway knows may have come to accept.
func (v *validator) doubtIfNewer(problems []Problem) []Problem {
	for i, p := range problems {
		if newer(v.Version) && (p.ID == UnknownField || p.ID == InvalidCEL) {
			problems[i].Doubt = newerDoubt()
		}
	}
	return problems
}

// droppedFields are those that client-go's types have lost, with the first minor release of Kubernetes that lacks each.
var droppedFields = map[*regexp.Regexp]uint{
	regexp.MustCompile(`^spec\.topologyKeys$`):            22,
	regexp.MustCompile(`\bmetadata\.clusterName$`):        25,
	regexp.MustCompile(`\bspec\.resources\.claims$`):      29,
	regexp.MustCompile(`\.resourceClaims\[\d+]\.source$`): 31,
}

// doubtIfDropped casts doubt on an unknown field that the version of Kubernetes may still have.
func (v *validator) doubtIfDropped(problems []Problem) []Problem {
	for i, p := range problems {
		for path, gone := range droppedFields {
			if p.ID == UnknownField && v.Version != nil && v.Version.Minor() < gone && path.MatchString(p.Path) {
				problems[i].Doubt = fmt.Sprintf("Kubernetes had it before 1.%d", gone)
			}
		}
	}
	return problems
}

func newerDoubt() string {
	return fmt.Sprintf("it may be new: this Slipway knows Kubernetes up to %s", latest())
}

// asUpdate keeps the problems that an object still has with the fields that others gave the stored one. It casts doubt
// on those that the stored one has too, since the API server lets most invalid values stay as long as they do not change.
func (v *validator) asUpdate(problems []Problem, u, live *unstructured.Unstructured) []Problem {
	merged, _ := v.check(&unstructured.Unstructured{Object: overlay(live.Object, u.Object)}, live)
	stored, _ := v.check(live, live)
	asNew, _ := v.check(u, nil)
	problems = slices.DeleteFunc(problems, func(p Problem) bool { return p.Repairable() && !slices.Contains(merged, p) })
	for i, p := range problems {
		if (p.Repairable() || p.ID == InvalidCEL || p.ID == InvalidCRD) && slices.Contains(stored, p) {
			problems[i].Doubt = "the stored object has the same problem, so the API server may still accept it"
		} else if !slices.Contains(asNew, p) {
			problems[i].Transition, problems[i].Fix = true, "restore the field, give the object a new name, or delete it by hand and apply again"
		}
	}
	return problems
}

// overlay returns the fields of both objects, and those of over where they differ.
func overlay(under, over map[string]any) map[string]any {
	merged := maps.Clone(under)
	for name, value := range over {
		below, wasMap := under[name].(map[string]any)
		if above, isMap := value.(map[string]any); wasMap && isMap {
			value = overlay(below, above)
		}
		merged[name] = value
	}
	return merged
}
