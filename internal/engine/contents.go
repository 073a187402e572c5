package engine

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// History returns a bundle's stored revisions, oldest first.
func (e *Engine) History(ctx context.Context, name string) ([]event.Revision, error) {
	stored, err := e.find(ctx, name)
	if err != nil {
		return nil, err
	}
	revisions := make([]event.Revision, len(stored.Revisions))
	for i, revision := range stored.Revisions {
		revisions[i] = revision.Describe()
	}
	return revisions, nil
}

// Get returns what a stored revision holds. Number 0 means the latest.
func (e *Engine) Get(ctx context.Context, name string, number int, showSecrets bool) (*event.Contents, error) {
	stored, err := e.find(ctx, name)
	if err != nil {
		return nil, err
	}
	recorded := stored.State()
	number = cmp.Or(number, recorded.Latest().Number)
	if !slices.ContainsFunc(recorded.Revisions, func(r state.Revision) bool { return r.Number == number }) {
		return nil, stored.noRevision(number)
	}
	in, err := stored.revision(ctx, number)
	if err != nil {
		return nil, err
	}
	contents := contentsOf(in, showSecrets)
	contents.Bundle, contents.Revision = name, number
	return contents, nil
}

func contentsOf(in *input.Input, showSecrets bool) *event.Contents {
	tests, err := state.Tests(in.Charts)
	in.Objects = plan.WithTests(in.Objects, tests, in.Namespace)
	redactor := chartRedactor(in, in.Charts)
	if err != nil {
		in.Warnings = append(in.Warnings, event.Cause{ID: "bad-test", Message: fmt.Sprintf("a test hook is left out: %v", err)})
	}
	contents := &event.Contents{Warnings: redactor.Causes(in.Warnings)}
	for _, object := range in.Objects {
		declared := plan.Undecorated(object)
		d := event.Document{File: object.Origin.File, Line: object.Origin.Line, Object: declared.Object}
		if !showSecrets {
			d.Object = redactor.Object(declared)
			d.Masked = !reflect.DeepEqual(d.Object, declared.Object)
		}
		if wiring.HookOf(declared) != nil {
			contents.Hooks = append(contents.Hooks, d)
		} else {
			contents.Objects = append(contents.Objects, d)
		}
	}
	for _, chart := range in.Charts {
		c := event.ChartContents{Chart: chart.Describe(), Values: chart.Values, Notes: strings.TrimSpace(chart.Notes)}
		if c.Values == nil {
			c.Values = map[string]any{}
		}
		if given := c.Values; !showSecrets {
			c.Values, c.Notes = redactor.ChartValues(given), redactor.Notes(c.Notes)
			c.Masked = !reflect.DeepEqual(c.Values, given)
		}
		contents.Charts = append(contents.Charts, c)
	}
	return contents
}

// chartRedactor knows the secret values of an input, and the credentials among the charts' values.
func chartRedactor(in *input.Input, charts []*state.Chart) *redact.Redactor {
	known := in.Known()
	for _, chart := range charts {
		known.Add(nil, slices.Concat(chart.Secrets, redact.Credentials(chart.Values)))
	}
	return known.Redactor()
}

// notes returns the masked notes of the charts that a run has applied.
func (r *run) notes(ctx context.Context) (notes []event.Notes) {
	charts, err := r.charts(ctx)
	if err != nil {
		r.events.Warn(event.Cause{ID: "no-notes", Message: "the chart's notes cannot be read: " + err.Error()})
	}
	redactor := chartRedactor(r.input, charts)
	for _, chart := range charts {
		if text := strings.TrimSpace(chart.Notes); text != "" {
			notes = append(notes, event.Notes{Release: chart.Release, Text: redactor.Notes(text)})
		}
	}
	return notes
}
