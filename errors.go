package slipway

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

var (
	// ErrNotConverged is in the chain of a run that did not reach its goal, and of
	// a plan that would be refused. The result or the plan names the causes.
	ErrNotConverged = engine.ErrNotConverged
	// ErrNotFound is in the chain when a bundle, a revision or a CRD does not exist.
	ErrNotFound = engine.ErrNotFound
)

// An InputError says that the manifests or the options are at fault. Nothing was changed.
type InputError struct {
	// Problems lists all that was found, not only the first.
	Problems []Cause
}

// Error lists the problems, one on each line.
func (e *InputError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		if lines[i] = problem.String(); problem.Fix != "" {
			lines[i] += "; " + problem.Fix
		}
	}
	return strings.Join(lines, "\n")
}

// A mistakeList collects what is wrong with the arguments of a call.
type mistakeList []Cause

func (l *mistakeList) add(message, fix string) {
	*l = append(*l, Cause{ID: "bad-option", Message: message, Fix: fix})
}

// err returns an InputError, or nil for an empty list.
func (l mistakeList) err() error {
	if len(l) == 0 {
		return nil
	}
	return &InputError{Problems: l}
}

func invalid(message, fix string) error {
	return &InputError{Problems: []Cause{{ID: "bad-option", Message: message, Fix: fix}}}
}

func checkLabel(what, value string) error {
	if len(validation.IsDNS1123Label(value)) == 0 {
		return nil
	}
	return invalid(fmt.Sprintf("%q is not a valid %s", value, what), "use at most 63 lower-case letters, digits and inner hyphens")
}

func checkTimeout(timeout time.Duration) error {
	if timeout < 0 {
		return invalid(fmt.Sprintf("the time-out %s is negative", timeout), "")
	}
	return nil
}

// exported turns the input layer's error into the public one, and words any error for the caller.
func exported(ctx context.Context, err error) error {
	terms := advice.FromContext(ctx)
	if problems, ok := errors.AsType[manifest.Problems](err); ok {
		causes := input.Causes("bad-input", problems)
		terms.Fill(causes)
		return &InputError{Problems: causes}
	}
	if bad, ok := errors.AsType[*InputError](err); ok {
		terms.Fill(bad)
	}
	// A run that only failed to converge returns that very error, whatever else might have been joined to it.
	if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) == 1 { //nolint:errorlint // only a list at the top
		return exported(ctx, joined.Unwrap()[0])
	}
	return terms.Error(err)
}
