package crd

import (
	"fmt"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// The API server's limits on the estimated cost of one rule, and of all the rules of a schema.
const ruleBudget, schemaBudget = 1e7, 1e8

// rules compiles the CEL rules of a structural schema.
func (r *review) rules(path *field.Path, shape *structural.Structural) {
	total, before := 0.0, len(r.defects)
	visit(rootNode(path, shape), func(n node) {
		if len(n.XValidations) > 0 {
			total += r.compile(n)
		}
	})
	if len(r.defects) == before {
		r.checkCost(path, "its rules together", total, schemaBudget)
	}
}

// compile returns the estimated cost of a node's rules.
func (r *review) compile(n node) (total float64) {
	list := n.path.Child("x-kubernetes-validations")
	self := model.SchemaDeclType(n.Structural, n.root || n.XEmbeddedResource)
	results, err := cel.Compile(n.Structural, self, celconfig.PerCallLimit, r.env(), cel.NewExpressionsEnvLoader())
	if err != nil {
		r.addRule(list, "the field has no type that a rule can use")
	}
	for i, result := range results {
		path, cost := list.Index(i), float64(result.MaxCost)*float64(result.MaxCardinality)
		if n.bounded {
			cost = float64(result.MaxCost) * n.occurs
		}
		switch {
		case result.Error != nil:
			r.addRule(path.Child("rule"), CompileError(result.Error.Detail))
		case result.Program == nil:
			r.addRule(path.Child("rule"), "it is empty")
		case result.MessageExpressionError != nil:
			r.addRule(path.Child("messageExpression"), CompileError(result.MessageExpressionError.Detail))
		case result.UsesOldSelf && n.unkeyed:
			r.addRule(path.Child("rule"), "oldSelf cannot be used inside a list that is not x-kubernetes-list-type: map")
		}
		if fieldPath := n.XValidations[i].FieldPath; fieldPath != "" {
			if _, _, err := cel.ValidFieldPath(fieldPath, n.Structural); err != nil {
				r.addRule(path.Child("fieldPath"), err.Error())
			}
		}
		r.checkCost(path.Child("rule"), "it", cost, ruleBudget)
		r.checkCost(path.Child("messageExpression"), "it", float64(result.MessageExpressionMaxCost), ruleBudget)
		total += cost + float64(result.MessageExpressionMaxCost)
	}
	return total
}

func (r *review) addRule(path *field.Path, text string) {
	r.defects = append(r.defects, Defect{Path: path.String(), Text: text, Rule: true})
}

func (r *review) checkCost(path *field.Path, subject string, cost, budget float64) {
	if cost <= budget {
		return
	}
	factor := "more than 100"
	if cost <= 100*budget {
		factor = fmt.Sprintf("%.3g", cost/budget)
	}
	text := fmt.Sprintf("%s may cost %s times what the API server allows", subject, factor)
	r.defects = append(r.defects, Defect{Path: path.String(), Text: text, Rule: true, Costly: true})
}

// CompileError returns the first error in a report of the CEL compiler, on one line.
func CompileError(report string) string {
	line, _, _ := strings.Cut(report, "\n")
	if _, after, found := strings.Cut(line, "ERROR: <input>:"); found {
		position, text, _ := strings.Cut(after, ": ")
		return fmt.Sprintf("%s (at %s of the expression)", strings.TrimSuffix(text, " (in container '')"), position)
	}
	return line
}
