package ready

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Checks are the user's health checks, compiled. They replace the built-in rules for their kinds. Nil has none.
type Checks map[schema.GroupKind]*check

// A check is one health check, with its rules in the order of their evaluation.
type check struct {
	declared event.HealthCheck
	rules    []rule
}

// A rule gives an object a phase if its expression is true.
type rule struct {
	key   string
	phase Phase
	*expression
	// err is set in place of the expression if that does not compile.
	err error
}

// A Mistake is what is wrong with one key of a health check.
type Mistake struct {
	// Index is the check's place in its list.
	Index        int
	Key, Message string
}

// Compile compiles health checks. An object whose check has a mistake is never ready.
func Compile(declared []event.HealthCheck) (checks Checks, mistakes []Mistake) {
	if len(declared) == 0 {
		return nil, nil
	}
	checks = Checks{}
	for i, d := range declared {
		fail := func(key, message string) { mistakes = append(mistakes, Mistake{i, key, message}) }
		kind := KindOf(d)
		switch {
		case !validAPIVersion(d.APIVersion):
			fail("apiVersion", "apiVersion must be GROUP/VERSION, or v1 for the core group")
		case checks[kind] != nil:
			fail("kind", "there is already a health check for "+cmp.Or(d.Kind, "all kinds")+" of this API group")
		case strings.TrimSpace(d.Current) == "":
			fail("current", "the expression current is required")
			continue
		}
		checks[kind] = newCheck(d)
		for _, r := range checks[kind].rules {
			if r.err != nil {
				fail(r.key, "the expression "+r.key+" is not valid CEL: "+r.err.Error())
			}
		}
	}
	return checks, mistakes
}

// KindOf returns the kind that a health check is for. Its Kind is empty if that is a whole group.
func KindOf(declared event.HealthCheck) schema.GroupKind {
	return schema.FromAPIVersionAndKind(declared.APIVersion, declared.Kind).GroupKind()
}

func validAPIVersion(apiVersion string) bool {
	group, version, _ := strings.Cut(apiVersion, "/")
	return apiVersion == "v1" || len(validation.IsDNS1123Subdomain(group))+len(validation.IsDNS1035Label(version)) == 0
}

func newCheck(declared event.HealthCheck) *check {
	c := &check{declared: declared}
	add := func(key, text string, phase Phase) {
		if text != "" {
			compiled, err := compile(text)
			c.rules = append(c.rules, rule{key, phase, compiled, err})
		}
	}
	add("inProgress", declared.InProgress, Pending)
	add("failed", declared.Failed, Unhealthy)
	add("current", declared.Current, Ready)
	return c
}

func (c Checks) of(id manifest.ID) *check {
	if own := c[id.GroupKind()]; own != nil {
		return own
	}
	return c[schema.GroupKind{Group: id.Group}]
}

// Has reports whether an object has a health check.
func (c Checks) Has(id manifest.ID) bool { return c.of(id) != nil }

// Declared returns an object's health check as the user wrote it, or the zero value.
func (c Checks) Declared(id manifest.ID) event.HealthCheck {
	return cmp.Or(c.of(id), &check{}).declared
}

// Reports tells whether an object can be anything but ready once it exists.
func (c Checks) Reports(id manifest.ID) bool { return reports(id) || c.Has(id) }

// Judge is like the function Judge, but goes by an object's health check if it has one.
// A CRD has to be established in any case, since its objects cannot be written before.
func (c Checks) Judge(object *unstructured.Unstructured, conditions []string) Verdict {
	id := manifest.IDOf(object)
	own := c.of(id)
	if own == nil || object.GetDeletionTimestamp() != nil && !wiring.Is(id, kinds.Job) {
		return Judge(object, conditions)
	}
	if wiring.Is(id, kinds.CRD) && judgeCRD(object).Phase != Ready {
		return judgeCRD(object)
	}
	if behind(statusOf(object), object) {
		return Verdict{Untouched, unseen}
	}
	return own.judge(object)
}

// judge goes on waiting after an error, as Flux does: most are about a field that the status does not have yet.
func (c *check) judge(object *unstructured.Unstructured) Verdict {
	for _, r := range c.rules {
		if r.err != nil {
			return Verdict{Unhealthy, fmt.Sprintf("the expression %s of its health check is not valid: %v", r.key, r.err)}
		}
		holds, err := r.holds(object.Object)
		_, broken := errors.AsType[brokenError](err)
		switch {
		case broken:
			return Verdict{Unhealthy, fmt.Sprintf("the expression %s of its health check cannot be used: %v", r.key, err)}
		case err != nil:
			return Verdict{Pending, fmt.Sprintf("the expression %s of its health check cannot be evaluated yet: %v", r.key, err)}
		case holds && r.phase == Ready:
			return Verdict{Phase: Ready}
		case holds:
			return Verdict{r.phase, "the expression " + r.key + " of its health check is true" + statusWords(object)}
		}
	}
	return Verdict{Pending, "the expression current of its health check is false" + statusWords(object)}
}

// statusWords returns what an object says of its own state, to end a sentence, or "".
func statusWords(object *unstructured.Unstructured) string {
	ready := conditionOf(object, "Ready")
	if words := cmp.Or(ready.message, ready.reason, manifest.StringAt(object.Object, "status", "message"), manifest.StringAt(object.Object, "status", "phase")); words != "" {
		return "; its status says: " + words
	}
	return ""
}

// reads reports whether any expression of a check uses a top-level field.
func (c *check) reads(field string) bool {
	return slices.ContainsFunc(c.rules, func(r rule) bool { return r.expression != nil && slices.Contains(r.variables, field) })
}
