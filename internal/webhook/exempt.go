package webhook

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	// ExemptionAnnotation records, for each webhook with an exemption, what it was before.
	ExemptionAnnotation = "slipway.dev/exemption"
	conditionName       = "slipway.dev/exemption"
)

// An Exemption describes the requests that may pass a dead webhook. Each field
// that is set narrows it.
type Exemption struct {
	// Resource may be zero, for every resource.
	Resource        kinds.Resource
	Namespace, Name string
	Labels          map[string]string
	User            string
	// Mark is a label, "key" or "key=value", that these objects bear. Servers
	// without matchConditions can exempt by nothing else but the namespace.
	Mark string
}

type record struct {
	Original map[string]any `json:"original"`
	// Added holds the requirements that each selector gained, and Clauses the condition's terms.
	Added   map[string][]map[string]any `json:"added,omitempty"`
	Clauses []string                    `json:"clauses,omitempty"`
}

// Exempting reports whether a configuration holds an exemption.
func Exempting(config *unstructured.Unstructured) bool {
	return wiring.Annotation(config, ExemptionAnnotation) != ""
}

// Exempt lets some requests pass the named webhook, as narrowly as the server allows.
func Exempt(config *unstructured.Unstructured, name string, x Exemption, server *version.Version) bool {
	e := Entry(config, name)
	if e == nil {
		return false
	}
	records := readRecords(config)
	r, known := records[name]
	if !known {
		r = record{Original: selection(e)}
	}
	before := selection(e)
	if server.AtLeast(version.MajorMinor(1, 28)) {
		r.addClause(e, x.clause())
	} else {
		r.addRequirement(e, x)
	}
	if reflect.DeepEqual(before, selection(e)) {
		return false
	}
	records[name] = r
	content, _ := json.Marshal(records) // it holds only JSON values
	setAnnotation(config, ExemptionAnnotation, string(content))
	return true
}

// Lift ends every exemption. It takes out what was added and does not put back
// the original, which an upgrade may have replaced in the meantime.
func Lift(config *unstructured.Unstructured) bool {
	if !Exempting(config) {
		return false
	}
	records := readRecords(config)
	for _, e := range wiring.Entries(config) {
		removeCondition(e)
		for selector, added := range records[nameOf(e)].Added {
			removeItems(e, func(r map[string]any) bool { return contains(added, r) }, selector, "matchExpressions")
		}
	}
	setAnnotation(config, ExemptionAnnotation, "")
	return true
}

func readRecords(config *unstructured.Unstructured) map[string]record {
	var records map[string]record
	if json.Unmarshal([]byte(wiring.Annotation(config, ExemptionAnnotation)), &records) != nil || records == nil {
		return map[string]record{}
	}
	return records
}

func selection(e entry) map[string]any {
	fields := map[string]any{}
	for _, field := range []string{"namespaceSelector", "objectSelector", "matchConditions"} {
		if value, found, _ := unstructured.NestedFieldCopy(e, field); found {
			fields[field] = value
		}
	}
	return fields
}

func removeCondition(e entry) {
	removeItems(e, func(c map[string]any) bool { return c["name"] == conditionName }, "matchConditions")
}

func (r *record) addClause(e entry, clause string) {
	if !slices.Contains(r.Clauses, clause) {
		r.Clauses = append(r.Clauses, clause)
	}
	removeCondition(e)
	condition := map[string]any{"name": conditionName, "expression": "!(" + strings.Join(r.Clauses, " || ") + ")"}
	setItems(e, append(manifest.Field[[]any](e, "matchConditions"), condition), "matchConditions")
}

func (r *record) addRequirement(e entry, x Exemption) {
	selector, added := "namespaceSelector", requirement("kubernetes.io/metadata.name", "NotIn", x.Namespace)
	switch key, value, valued := strings.Cut(x.Mark, "="); {
	case valued:
		selector, added = "objectSelector", requirement(key, "NotIn", value)
	case key != "":
		selector, added = "objectSelector", requirement(key, "DoesNotExist")
	case x.Namespace == "":
		return
	}
	present := manifest.Field[[]any](e, selector, "matchExpressions")
	if contains(present, added) {
		return
	}
	setItems(e, append(present, added), selector, "matchExpressions")
	if r.Added == nil {
		r.Added = map[string][]map[string]any{}
	}
	r.Added[selector] = append(r.Added[selector], added)
}

func contains[T any](list []T, wanted map[string]any) bool {
	return slices.ContainsFunc(list, func(item T) bool { return reflect.DeepEqual(item, wanted) })
}

// clause guards each field, since an expression that fails refuses the request.
// Go's quoting is valid CEL.
func (x Exemption) clause() string {
	var terms []string
	equal := func(field, value string) {
		if value != "" {
			terms = append(terms, fmt.Sprintf("has(%s) && %[1]s == %q", field, value))
		}
	}
	equal("request.resource.group", x.Resource.Group)
	equal("request.resource.resource", x.Resource.Plural)
	equal("request.namespace", x.Namespace)
	equal("request.name", x.Name)
	equal("request.userInfo.username", x.User)
	for _, key := range slices.Sorted(maps.Keys(x.Labels)) {
		terms = append(terms, fmt.Sprintf("object != null && has(object.metadata.labels) && %q in object.metadata.labels && object.metadata.labels[%[1]q] == %q", key, x.Labels[key]))
	}
	if len(terms) == 0 {
		return "false"
	}
	return strings.Join(terms, " && ")
}
