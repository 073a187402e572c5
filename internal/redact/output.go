package redact

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// The methods here return masked copies of what Slipway tells its callers.

func each[T any](items []T, mask func(T) T) []T {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = mask(item)
	}
	return items
}

// Cause masks a cause, which may be nil.
func (r *Redactor) Cause(cause *event.Cause) *event.Cause {
	if cause == nil {
		return nil
	}
	return new(r.cause(*cause))
}

func (r *Redactor) cause(c event.Cause) event.Cause {
	c.Message, c.Predicate, c.Evidence, c.Fix = r.Text(c.Message), r.Text(c.Predicate), each(c.Evidence, r.Text), r.advice(c.Fix)
	return c
}

// Causes masks causes.
func (r *Redactor) Causes(causes []event.Cause) []event.Cause { return each(causes, r.cause) }

// Event masks an event.
func (r *Redactor) Event(e event.Event) event.Event {
	e.Message, e.Cause = r.Text(e.Message), r.Cause(e.Cause)
	if e.Step != nil && e.Step.Cause != nil {
		e.Step = new(r.step(*e.Step))
	}
	return e
}

// step leaves the summary and the needs, which are made of names.
func (r *Redactor) step(s event.Step) event.Step {
	s.Cause = r.Cause(s.Cause)
	return s
}

// Outcome masks how an object fared.
func (r *Redactor) Outcome(o event.Outcome) event.Outcome {
	o.Message, o.Needs, o.Cause = r.Text(o.Message), each(o.Needs, r.advice), r.Cause(o.Cause)
	return o
}

// Plan masks a plan.
func (r *Redactor) Plan(plan *event.Plan) *event.Plan {
	p := *plan
	p.Steps, p.Warnings, p.Refusals = each(p.Steps, r.step), r.Causes(p.Warnings), r.Causes(p.Refusals)
	return &p
}

// ObjectDiff masks both sides of each field that holds a secret on either.
func (r *Redactor) ObjectDiff(d event.ObjectDiff) event.ObjectDiff {
	d.Cause = r.Cause(d.Cause)
	d.Fields = each(d.Fields, func(f event.FieldDiff) event.FieldDiff {
		if r.inJSON(f.Before) || r.inJSON(f.After) {
			f.Before, f.After = maskSide(f.Before), maskSide(f.After)
		}
		f.Path = r.advice(f.Path)
		return f
	})
	return d
}

// Additions masks each field that holds a secret.
func (r *Redactor) Additions(a event.Additions) event.Additions {
	a.Fields = each(a.Fields, func(f event.AddedField) event.AddedField {
		if f.Path = r.advice(f.Path); r.inJSON(f.Value) {
			f.Value = maskSide(f.Value)
		}
		return f
	})
	return a
}

// inJSON reports whether a value holds a secret. It looks at each string apart, since few of a large schema's need decoding.
func (r *Redactor) inJSON(text string) bool {
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	for {
		token, err := tokens.Token()
		if err != nil {
			return !errors.Is(err, io.EOF)
		}
		if len(r.search(fmt.Sprint(token), common)) > 0 {
			return true
		}
	}
}

// maskSide leaves the side on which a field is absent.
func maskSide(side string) string {
	if side == "" {
		return ""
	}
	return strconv.Quote(Mask)
}

func (r *Redactor) findings(findings []event.Finding) []event.Finding {
	return each(findings, func(f event.Finding) event.Finding {
		f.Cause, f.Command = r.cause(f.Cause), r.advice(f.Command)
		f.Blocks = each(f.Blocks, func(e event.Effect) event.Effect { e.Message = r.advice(e.Message); return e })
		return f
	})
}

// Report masks a doctor's report.
func (r *Redactor) Report(report event.Report) event.Report {
	report.Findings = r.findings(report.Findings)
	report.Wiring = each(report.Wiring, func(c event.Chain) event.Chain { c.Message = r.Text(c.Message); return c })
	return report
}

// RepairPlan masks what a repair is about to do.
func (r *Redactor) RepairPlan(plan *event.RepairPlan) *event.RepairPlan {
	p := *plan
	p.Findings, p.Withheld, p.Warnings = r.findings(p.Findings), r.Causes(p.Withheld), r.Causes(p.Warnings)
	p.Steps = each(p.Steps, func(s event.Remedy) event.Remedy { s.Step = r.step(s.Step); return s })
	return &p
}

// RepairResult masks how a repair ended.
func (r *Redactor) RepairResult(result *event.RepairResult) *event.RepairResult {
	x := *result
	x.Objects, x.Warnings, x.Refusals = each(x.Objects, r.Outcome), r.Causes(x.Warnings), r.Causes(x.Refusals)
	x.Left, x.Withheld = r.findings(x.Left), r.Causes(x.Withheld)
	return &x
}

// Error masks an error. That stays what it was to errors.Is, and manifest.Problems keep their type.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	text := r.Text(err.Error())
	if text == err.Error() {
		return err
	}
	if problems, ok := errors.AsType[manifest.Problems](err); ok {
		return manifest.Problems(each(problems, func(p manifest.Problem) manifest.Problem {
			p.Cause, p.Fix = r.Text(p.Cause), r.advice(p.Fix)
			return p
		}))
	}
	return maskedError{text, err}
}

// A maskedError has no Unwrap, which would give the unmasked text away.
type maskedError struct {
	text string
	err  error
}

func (e maskedError) Error() string { return e.text }

func (e maskedError) Is(target error) bool { return errors.Is(e.err, target) }

// BundleNeeds returns masked copies.
func (r *Redactor) BundleNeeds(needs []event.BundleNeed) []event.BundleNeed {
	return each(needs, func(need event.BundleNeed) event.BundleNeed {
		need.Reasons = each(need.Reasons, r.advice)
		return need
	})
}

// CheckReport masks a report in place, and returns it.
func (r *Redactor) CheckReport(report *event.CheckReport) *event.CheckReport {
	report.Findings = each(report.Findings, func(f event.CheckFinding) event.CheckFinding { f.Cause = r.cause(f.Cause); return f })
	report.Unchecked = each(report.Unchecked, func(g event.Gap) event.Gap { g.Why = r.Text(g.Why); return g })
	return report
}
