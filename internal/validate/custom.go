package validate

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/crd"
)

// schemaTypes names the types of a CRD's schema as messages do.
var schemaTypes = map[string]string{
	"string": aString, "integer": anInteger, "number": aNumber, "boolean": aBoolean, "array": aList, "object": aMap,
	crd.IntOrString: "an integer or a string",
}

// customResource checks an object against its CRD, and reports whether that has a schema to check it by.
func customResource(u, stored *unstructured.Unstructured, d *crd.Definition) (problems []Problem, checked bool) {
	version := u.GroupVersionKind().Version
	if served := d.Served(); !slices.Contains(served, version) {
		fix := "serve a version in the CRD"
		if len(served) > 0 {
			fix = "change apiVersion to " + d.Readable().GroupVersion().String() + ", and convert the fields that differ"
		}
		return []Problem{{ID: NotServed, Path: "apiVersion", Predicate: fmt.Sprintf("uses %s, which CRD %s does not serve", u.GetAPIVersion(), d.Name), Fix: fix}}, true
	}
	verdict, checked := d.Check(version, u.Object, cmp.Or(stored, &unstructured.Unstructured{}).Object)
	for _, f := range verdict.Unknown {
		problems = append(problems, unknownField(f.Path, f.Name, f.Known))
	}
	for _, f := range verdict.Mistyped {
		problems = append(problems, wrongType(f.Path, typeName(f.Value), cmp.Or(schemaTypes[f.Want], f.Want)))
	}
	for path, value := range verdict.Embedded {
		problems = append(problems, checkType(value, reflect.TypeFor[metav1.ObjectMeta](), path)...)
	}
	for _, broken := range verdict.Violations {
		problems = append(problems, violated(broken, d))
	}
	return problems, checked
}

func violated(broken crd.Violation, d *crd.Definition) Problem {
	subject := cmp.Or(broken.Path, "it")
	switch {
	case broken.Missing():
		return Problem{ID: MissingField, Path: broken.Path, Predicate: "lacks the required field " + broken.Path, Fix: "add it"}
	case broken.Rule:
		return Problem{ID: RuleViolated, Path: broken.Path, Predicate: "is invalid: " + subject + " " + broken.Text, Fix: "change it to satisfy that rule of CRD " + d.Name}
	}
	return Problem{ID: InvalidValue, Path: broken.Path, Predicate: "is invalid: " + subject + " " + broken.Text, Fix: "write a value that CRD " + d.Name + " allows"}
}

// mistypedKind finds a kind that no known CRD defines, although one of its group defines nearly that.
func (v *validator) mistypedKind(gvk schema.GroupVersionKind) []Problem {
	var names []string
	for gk := range v.definitions {
		if gk.Group == gvk.Group {
			names = append(names, gk.Kind)
		}
	}
	slices.Sort(names)
	meant := nearest(gvk.Kind, names)
	if meant == "" || Distance(strings.ToLower(meant), strings.ToLower(gvk.Kind)) > 1 {
		return nil
	}
	return []Problem{{
		ID: NotServed, Path: "kind", Predicate: fmt.Sprintf("has a kind that no known CRD defines, but one defines %s", meant),
		Fix: "change kind to " + meant + ", if that is what you mean", Doubt: "its CRD may come from elsewhere",
	}}
}

// definition checks a CRD itself.
func (v *validator) definition(u *unstructured.Unstructured) (problems []Problem) {
	for _, defect := range crd.Defects(u, v.ruleEnvironment()) {
		p := Problem{ID: InvalidCRD, Path: defect.Path, Predicate: fmt.Sprintf("is invalid at %s: %s", defect.Path, defect.Text), Fix: "correct the CRD"}
		if defect.Rule {
			p = invalidCEL(defect.Path, defect.Text)
		}
		if defect.Costly {
			p.Fix = "set maxItems, maxProperties and maxLength on the lists, maps and strings that the rule reads or is inside, or simplify it"
		}
		problems = append(problems, p)
	}
	return problems
}
