package manifest

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/advice"
)

var (
	apiVersionSyntax = regexp.MustCompile(`^(v[0-9][a-z0-9]*|[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[a-z]([-a-z0-9]*[a-z0-9])?)$`)
	kindSyntax       = regexp.MustCompile(`^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$`)
)

// An identityField is one of the four fields that say which object this is.
type identityField struct {
	path    []string
	example string // empty for a field that may be left out
	// rule returns what the value should be, or "" if it is that.
	rule func(o *Object, value string) string
}

var identityFields = []identityField{
	{[]string{"apiVersion"}, "apps/v1", apiVersionRule},
	{[]string{"kind"}, "Deployment", kindRule},
	{[]string{"metadata", "name"}, "my-app", nameRule},
	{[]string{"metadata", "namespace"}, "", namespaceRule},
}

// checkIdentity quotes no faulty value: through wrong indentation it may have
// swallowed the lines below it, a Secret's data among them.
func checkIdentity(o *Object) Problems {
	var problems Problems
	for _, f := range identityFields {
		problems = append(problems, f.check(o)...)
	}
	return problems
}

func (f identityField) check(o *Object) Problems {
	path, value := strings.Join(f.path, "."), Field[any](o.Object, f.path...)
	text, isString := value.(string)
	switch {
	case value == nil, value == "":
		if f.example == "" {
			return nil
		}
		return Problems{f.missing(o, path)}
	case !isString:
		return Problems{o.problemAt(path, path+" is "+typeName(value)+", not a string", stringFix(value))}
	case strings.ContainsAny(text, "{$<") && placeholder.MatchString(text):
		p := unrendered(o.Locate(path))
		p.Cause += ": " + path + " holds a placeholder"
		p.Fix = "render it first (a Helm chart with " + advice.Chart.String() + ", variables with " + advice.Substitute.String() + ")"
		return Problems{p}
	}
	if want := f.rule(o, text); want != "" {
		return Problems{o.problemAt(path, path+" is not valid", "use "+want)}
	}
	return nil
}

func (f identityField) missing(o *Object, path string) Problem {
	if path == "metadata.name" && Field[any](o.Object, "metadata", "generateName") != nil {
		return o.problemAt("metadata.generateName", "the object has generateName but no name, so a later run could not find it again",
			"give it a fixed metadata.name")
	}
	last := len(f.path) - 1
	fix := fmt.Sprintf("add it, as in %q", f.path[last]+": "+f.example)
	for key := range MapAt(o.Object, f.path[:last]...) {
		if key != f.path[last] && strings.EqualFold(key, f.path[last]) {
			fix = "keys are case-sensitive: write " + f.path[last]
		}
	}
	return o.problemAt(path, "the object has no "+path, fix)
}

func apiVersionRule(_ *Object, value string) string {
	if apiVersionSyntax.MatchString(value) {
		return ""
	}
	return "v1 or GROUP/VERSION in lower case, such as apps/v1"
}

func kindRule(_ *Object, value string) string {
	if kindSyntax.MatchString(value) {
		return ""
	}
	return "one word of letters and digits, such as ConfigMap"
}

func namespaceRule(_ *Object, value string) string {
	if len(validation.IsDNS1123Label(value)) == 0 {
		return ""
	}
	return "at most 63 lower-case letters, digits and '-', starting and ending with a letter or digit"
}

// nameRule is strict only where every cluster is: an aggregated API may have
// rules of its own, and roles are named such things as system:auth-delegator.
func nameRule(o *Object, value string) string {
	switch gk := o.GroupVersionKind().GroupKind(); {
	case gk.Group == "" && (gk.Kind == "Namespace" || gk.Kind == "Service"):
		return namespaceRule(o, value)
	case hasDomainName(gk) && len(validation.IsDNS1123Subdomain(value)) > 0:
		return "at most 253 lower-case letters, digits, '-' and '.', starting and ending with a letter or digit"
	case value == "." || value == ".." || strings.ContainsAny(value, "/%") || strings.ContainsFunc(value, unicode.IsControl):
		return "a name on one line without '/' or '%', other than '.' and '..'"
	case gk.Group != rbacGroup && strings.Contains(value, " "):
		return "a name without spaces"
	}
	return ""
}

func hasDomainName(gk schema.GroupKind) bool {
	switch gk.Group {
	case "apps", "batch", crdGroup, "admissionregistration.k8s.io":
		return true
	}
	return gk.Group == "" && gk.Kind != "" && gk.Kind != "Event"
}
