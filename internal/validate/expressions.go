package validate

import (
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// celEnvironment returns the CEL functions that the version of Kubernetes allows in a new expression.
// Since 1.28 they are those of the release before, so that a cluster can be rolled back.
func (v *validator) celEnvironment() *environment.EnvSet {
	switch {
	case v.Version == nil || newer(v.Version):
		return environment.MustBaseEnvSet(latest())
	case v.Version.Minor() < 28:
		return environment.MustBaseEnvSet(version.MajorMinor(1, 27))
	}
	return environment.MustBaseEnvSet(version.MajorMinor(1, v.Version.Minor()-1))
}

// ruleEnvironment returns the source of the environment for a CRD's rules, or nil for a Kubernetes that drops them.
func (v *validator) ruleEnvironment() func() *environment.EnvSet {
	if v.Version != nil && v.Version.Minor() < rulesSince {
		return nil
	}
	return v.celEnvironment
}

func invalidCEL(path, text string) Problem {
	return Problem{ID: InvalidCEL, Path: path, Predicate: fmt.Sprintf("has invalid CEL at %s: %s", path, text), Fix: "correct the expression"}
}

// An expression is CEL in an admission policy or a webhook configuration.
type expression struct {
	name, text string
	returns    []*cel.Type
}

func (e expression) GetName() string          { return e.name }
func (e expression) GetExpression() string    { return e.text }
func (e expression) ReturnTypes() []*cel.Type { return e.returns }

// A compilation compiles the expressions of one object.
type compilation struct {
	// compiler is made on first use, since that takes long and most webhook configurations have no expression.
	compiler func() (*admissioncel.CompositedCompiler, error)
	problems []Problem
}

// expressions compiles the CEL in an admission policy or a webhook configuration, as the API server does.
func (v *validator) expressions(u *unstructured.Unstructured) []Problem {
	c := &compilation{compiler: sync.OnceValues(func() (*admissioncel.CompositedCompiler, error) {
		return admissioncel.NewCompositedCompiler(v.celEnvironment())
	})}
	spec := manifest.Field[map[string]any](u.Object, "spec")
	inputs := admissioncel.OptionalVariableDeclarations{HasParams: spec["paramKind"] != nil, HasAuthorizer: true}
	for i, webhook := range manifest.Items[map[string]any](u.Object, "webhooks") {
		c.each(webhook, fmt.Sprintf("webhooks[%d]", i), "matchConditions", "expression", inputs, cel.BoolType)
	}
	// Conditions come first, since they may not use variables.
	c.each(spec, "spec", "matchConditions", "expression", inputs, cel.BoolType)
	c.each(spec, "spec", "variables", "expression", inputs, cel.AnyType)
	c.each(spec, "spec", "validations", "expression", inputs, cel.BoolType)
	c.each(spec, "spec", "auditAnnotations", "valueExpression", inputs, cel.StringType, cel.NullType)
	c.each(spec, "spec", "validations", "messageExpression", admissioncel.OptionalVariableDeclarations{HasParams: inputs.HasParams}, cel.StringType)
	inputs.HasPatchTypes = true
	c.each(spec, "spec", "mutations", "applyConfiguration.expression", inputs, cel.ObjectType("Object"))
	c.each(spec, "spec", "mutations", "jsonPatch.expression", inputs, cel.ListType(cel.ObjectType("JSONPatch")))
	return c.problems
}

// each compiles one field of every item in a list of the parent, which is at path.
func (c *compilation) each(parent map[string]any, path, list, field string, inputs admissioncel.OptionalVariableDeclarations, returns ...*cel.Type) {
	for i, item := range manifest.Items[map[string]any](parent, list) {
		e := expression{manifest.Field[string](item, "name"), strings.TrimSpace(manifest.Field[string](item, strings.Split(field, ".")...)), returns}
		if e.text == "" {
			continue
		}
		if failure := c.compile(e, list == "variables", inputs); failure != "" {
			c.problems = append(c.problems, invalidCEL(fmt.Sprintf("%s.%s[%d].%s", path, list, i, field), crd.CompileError(failure)))
		}
	}
}

// compile returns the compiler's report, or "" if it has none. Later expressions can use a variable.
func (c *compilation) compile(e expression, variable bool, inputs admissioncel.OptionalVariableDeclarations) string {
	compiler, err := c.compiler()
	if err != nil {
		return err.Error()
	}
	var result admissioncel.CompilationResult
	if variable {
		result = compiler.CompileAndStoreVariable(e, inputs, environment.NewExpressions)
	} else {
		result = compiler.CompileCELExpression(e, inputs, environment.NewExpressions)
	}
	if result.Error != nil {
		return result.Error.Detail
	}
	return ""
}

// Holds reports whether an expression is true with some variables. It is false if the expression needs anything else.
func Holds(expression string, variables map[string]any) bool {
	env := environment.MustBaseEnvSet(latest()).StoredExpressionsEnv()
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return false
	}
	program, err := env.Program(parsed, cel.CostLimit(celconfig.PerCallLimit))
	if err != nil {
		return false
	}
	result, _, err := program.Eval(variables)
	return err == nil && result.Value() == true
}
