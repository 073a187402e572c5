package ready

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

const unseen = "no controller has seen its latest change"

func judgeCondition(object *unstructured.Unstructured, kind string) Verdict {
	switch c := conditionOf(object, kind); {
	case !HasConditions(object):
		return Verdict{Untouched, "no controller has written its status"}
	case c.status == "":
		return Verdict{Pending, "it has no " + kind + " condition yet"}
	case c.outdated:
		return Verdict{Untouched, unseen}
	case c.status != "True":
		return Verdict{Pending, kind + " is " + c.status + ": " + c.words()}
	}
	return Verdict{Phase: Ready}
}

type condition struct {
	status, reason, message string
	// outdated is true when it was set for an earlier generation of the object.
	outdated bool
}

func (c condition) words() string { return cmp.Or(c.message, c.reason, "no reason is given") }

// stall does not hold an old failure against a change that may be its fix.
func (c condition) stall() Verdict {
	if c.outdated {
		return Verdict{Untouched, unseen}
	}
	return Verdict{Stalled, c.words()}
}

// Condition returns the status of an object's condition, and its message or else its reason. Both are "" if it has none.
func Condition(object *unstructured.Unstructured, kind string) (status, words string) {
	c := conditionOf(object, kind)
	return c.status, cmp.Or(c.message, c.reason)
}

func conditionOf(object *unstructured.Unstructured, kind string) condition {
	var c condition
	for _, fields := range manifest.Items[map[string]any](object.Object, "status", "conditions") {
		if fields["type"] == kind {
			c.status, _ = fields["status"].(string)
			c.reason, _ = fields["reason"].(string)
			c.message, _ = fields["message"].(string)
			observed, _ := observedGeneration(fields)
			c.outdated = observed > 0 && behind(fields, object)
		}
	}
	return c
}
