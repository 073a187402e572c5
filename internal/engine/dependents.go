package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// checkDependents refuses to delete bundles that others of their platform need. It returns the refusals by bundle.
func (js jobs) checkDependents(ctx context.Context, drafts []draft) (map[string][]event.Cause, error) {
	var going []*plan.Planner
	platforms := map[string]bool{}
	for i, j := range js {
		if j.Options.Operation == plan.Delete && j.inventory.Platform != "" && !j.Options.IgnoreDependents {
			going, platforms[j.inventory.Platform] = append(going, drafts[i].planner), true
		}
	}
	if len(going) == 0 {
		return nil, nil
	}
	stored, err := js[0].store().List(ctx)
	var others jobs
	for _, summary := range stored {
		if platforms[summary.Platform] && !slices.ContainsFunc(js, func(j *job) bool { return j.Name == summary.Name }) {
			others = append(others, js[0].sibling(summary.Name))
		}
	}
	staying := make([]*plan.Planner, len(others))
	err = cmp.Or(err, errors.Join(others.each(func(i int, j *job) (err error) {
		if _, err = j.load(ctx); err == nil {
			staying[i], err = j.planner(ctx)
		}
		return err
	})...))
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether other bundles need this one: %w", err)
	}
	return plan.CheckDependents(going, staying), nil
}

// sibling returns a job on the same cluster that has read nothing of its bundle yet, and declares no object.
func (j *job) sibling(name string) *job {
	other := j.newJob(Request{Name: name})
	other.redactor, other.version, other.catalog = j.redactor, j.version, j.catalog
	other.input, other.bundle = &input.Input{}, &plan.Bundle{Target: plan.Target{Name: name, StateNamespace: j.namespace}}
	return other
}
