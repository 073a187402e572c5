package sourceset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/variables"
	"github.com/slipway-k8s/slipway/source"
)

// variableValues reads a bundle's variables for one pass over a source, each once.
type variableValues struct {
	ctx     context.Context // a lookup is given none
	bundle  *config.Bundle
	read    map[string]string
	secrets []string
	errs    []error
}

// newVariableValues reads all the variables of a bundle that substitutes, and those of any other when they are used.
func newVariableValues(ctx context.Context, bundle *config.Bundle) *variableValues {
	v := &variableValues{ctx: ctx, bundle: bundle, read: map[string]string{}}
	if bundle.Substitute {
		for _, name := range slices.Sorted(maps.Keys(bundle.Variables)) {
			v.lookup(name)
		}
	}
	return v
}

func (v *variableValues) err() error { return errors.Join(v.errs...) }

func (v *variableValues) scope() *variables.Scope {
	return &variables.Scope{Rules: v.bundle.Rules, Lookup: v.lookup}
}

func (v *variableValues) lookup(name string) (string, bool) {
	variable, declared := v.bundle.Variables[name]
	if value, read := v.read[name]; read || !declared {
		return value, declared
	}
	value, err := variable.Read()
	if v.read[name] = value; err != nil {
		v.errs = append(v.errs, fmt.Errorf("cannot read the variable %s: %w", name, source.LibraryError(v.ctx, err)))
	}
	// The pass after rendering leaves secrets alone, and must not expand a value that went in before.
	expandable := v.bundle.Substitute && (strings.Contains(value, "$$") || strings.Contains(value, "${"))
	if value != "" && (variable.From.File != "" || expandable) {
		v.secrets = append(v.secrets, value)
	}
	return value, true
}

// marking returns s with the secret variables among the secrets of its files.
func (v *variableValues) marking(s source.Source) source.Source {
	return source.Func(func(ctx context.Context, target source.Target) ([]source.File, error) {
		files, err := s.Read(ctx, target)
		for i := range files {
			files[i].Secrets = append(slices.Clip(files[i].Secrets), v.secrets...)
		}
		return files, err
	})
}

func (v *variableValues) note(faults []variables.Fault) {
	for _, fault := range faults {
		v.errs = append(v.errs, errors.New(fault.Cause))
	}
}

func (v *variableValues) inValues(values config.Values) (tree map[string]any) {
	text, faults := v.scope().Document(string(values), nil)
	if v.note(faults); yaml.Unmarshal([]byte(text), &tree) != nil {
		v.errs = append(v.errs, errors.New("after variables are replaced, values has a duplicate key"))
	}
	return tree
}

// inList replaces the variables in Helm's assignments. The replacer escapes their values.
func (v *variableValues) inList(assignments []string, escape *strings.Replacer) (replaced []string) {
	scope := v.scope()
	scope.Lookup = func(name string) (string, bool) {
		value, declared := v.lookup(name)
		return escape.Replace(value), declared
	}
	for _, assignment := range assignments {
		text, faults := scope.Text(assignment)
		v.note(faults)
		replaced = append(replaced, text)
	}
	return replaced
}
