package crd

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// A Violation is one way in which an object breaks a schema. The validators'
// messages quote values, so its text is put together from the schema's side only.
type Violation struct {
	Path string
	// Text completes a sentence that starts with the field, as in "is required".
	Text string
	// Rule marks the violation of a CEL rule.
	Rule bool
	// check names what failed, without its limit, to compare between schemas.
	check string
	// uncompiled and unevaluated mark a rule that does not compile, and one that gave no answer.
	uncompiled, unevaluated bool
}

// ruleMark precedes a rule's own words in whatever the CEL validator reports.
const ruleMark = "\x00rule:"

var (
	wantedType   = regexp.MustCompile(` in body (must be of type [\w,-]+)`)
	wantedBound  = regexp.MustCompile(`(?s) in body (should (?:match|be \w+|have at \w+) )(.*)`)
	wantedChoice = regexp.MustCompile(`^"(.*)" must (?:not )?validate .*\((\w+)\)`)
)

// blockingErrors keep the API server from running CEL rules.
var blockingErrors = []field.ErrorType{field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid}

// validate checks an admitted object as an update of old, or as a new object if old is nil.
func (p *parsed) validate(o, old object) []Violation {
	found, blocked := p.valueViolations(o)
	if blocked {
		return found
	}
	return append(found, p.ruleViolations(o, old)...)
}

// valueViolations checks all but the CEL rules, and reports whether the API server would stop before those.
func (p *parsed) valueViolations(o object) (found []Violation, blocked bool) {
	errs := validation.ValidateCustomResource(nil, o, p.values)
	errs = append(errs, objectmeta.Validate(context.Background(), nil, o, p.shape, false)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, p.shape, o)...)
	for _, err := range errs {
		found = append(found, valueViolation(err))
		blocked = blocked || slices.Contains(blockingErrors, err.Type)
	}
	return found, blocked
}

func (p *parsed) ruleViolations(o, old object) (found []Violation) {
	var previous any
	if old != nil {
		previous = old
	}
	errs, _ := p.rules().Validate(context.Background(), nil, p.shape, o, previous, celconfig.RuntimeCELCostBudget)
	for _, err := range errs {
		found = append(found, ruleViolation(err))
	}
	return found
}

func valueViolation(err *field.Error) Violation {
	v := Violation{Path: errorPath(err), check: string(err.Type), Text: "does not fit the schema"}
	switch err.Type {
	case field.ErrorTypeRequired:
		v.Text = "is required"
	case field.ErrorTypeDuplicate:
		v.Text = "repeats an earlier item or its keys"
	case field.ErrorTypeNotSupported:
		v.Text = "is not among the " + err.Detail
	case field.ErrorTypeTooLong, field.ErrorTypeTooMany:
		v.Text = err.Detail
	default:
		if m := wantedType.FindStringSubmatch(err.Detail); m != nil {
			v.Text = m[1]
		} else if m := wantedBound.FindStringSubmatch(err.Detail); m != nil {
			v.check, v.Text = m[1], m[1]+m[2]
		} else if m := wantedChoice.FindStringSubmatch(err.Detail); m != nil {
			v.Path, v.check, v.Text = m[1], m[2], "does not satisfy the schema's "+m[2]
		}
	}
	return v
}

func ruleViolation(err *field.Error) Violation {
	text := "a validation rule cannot be evaluated"
	if i := strings.LastIndex(err.Detail, ruleMark); i >= 0 {
		text = "breaks the rule: " + err.Detail[i+len(ruleMark):]
	}
	return Violation{
		Path: errorPath(err), check: text, Text: text, Rule: true,
		uncompiled: strings.HasPrefix(err.Detail, "rule compile"), unevaluated: !strings.HasPrefix(err.Detail, ruleMark),
	}
}

func errorPath(err *field.Error) string {
	if err.Field == (*field.Path)(nil).String() {
		return ""
	}
	return err.Field
}

// markRules returns a copy of s whose rules report fixed, marked messages,
// since a messageExpression or a failed evaluation may quote a value.
func markRules(s *structural.Structural) *structural.Structural {
	s = s.DeepCopy()
	visitor := structural.Visitor{Structural: func(s *structural.Structural) bool {
		s.XValidations = slices.Clone(s.XValidations)
		for i := range s.XValidations {
			rule := &s.XValidations[i]
			rule.Message, rule.MessageExpression = ruleMark+strings.Join(strings.Fields(cmp.Or(rule.Message, rule.Rule)), " "), ""
		}
		return true
	}}
	visitor.Visit(s)
	return s
}
