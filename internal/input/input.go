// Package input reads a bundle's sources, and parses what they yield.
//
// It may import source, manifest, plan, redact and event.
package input

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/source"
)

// An Input is what a bundle's sources yielded.
type Input struct {
	Namespace string
	Objects   []*manifest.Object
	// Sources is nil for a stored revision.
	Sources  *plan.Sources
	Warnings []event.Cause
	// Secrets are values to mask, beyond those of the Secrets among the objects.
	Secrets []string
	// Charts are the records of the charts among the sources. They are not read for a stored revision.
	Charts []*state.Chart
	// Incomplete tells an agent's run that objects may be missing. It keeps
	// those of the latest revision, and prunes nothing.
	Incomplete bool
}

// Known returns the input's secret values.
func (in *Input) Known() redact.Known {
	known := redact.Known{Names: []string{in.Namespace}}
	known.Add(in.Objects, in.Secrets)
	return known
}

// Redactor returns one that knows them.
func (in *Input) Redactor() *redact.Redactor { return in.Known().Redactor() }

// Read parses what sources yield. It reports the problems of all of them together, as manifest.Problems.
// If these are only values of the wrong type, it returns the input as well, to be checked and not applied.
func Read(ctx context.Context, sources []source.Source, target source.Target) (*Input, error) {
	in := &Input{Namespace: target.Namespace}
	var files []manifest.File
	var all []source.File
	var problems manifest.Problems
	for i, s := range sources {
		read, err := s.Read(ctx, target)
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil, context.Cause(ctx)
		}
		problems = append(problems, ProblemsOf(err)...)
		if len(read) == 0 && err == nil {
			read = []source.File{{Name: "number " + strconv.Itoa(i+1)}}
		}
		for _, f := range read {
			files = append(files, textOf(f))
			f.Source = cmp.Or(f.Source, read[0].Name)
			all = append(all, f)
			in.Secrets = append(in.Secrets, f.Secrets...)
		}
		// Before the next source adds to what is in memory.
		if excess := manifest.CheckTotalSize(files); excess != nil {
			return nil, append(problems, excess...)
		}
	}
	parsed, err := manifest.Parse(files)
	unread := len(problems) > 0
	for _, problem := range ProblemsOf(err) {
		// That the bundle is empty is no news when a source failed.
		if problem.Origin.File != "" || !unread {
			problems = append(problems, problem)
		}
	}
	in.Objects = parsed.Objects
	if unread || slices.ContainsFunc(problems, func(p manifest.Problem) bool { return p.Reason != manifest.WrongType }) {
		return nil, in.Redactor().Error(problems)
	}
	in.Charts = ChartsOf(all)
	in.Sources, in.Warnings = sourcesOf(all, parsed), append(skippedWarnings(parsed), droppedWarnings(in.Charts)...)
	if len(problems) > 0 {
		return in, in.Redactor().Error(problems)
	}
	return in, nil
}

// textOf returns a file as the parser takes it.
func textOf(f source.File) manifest.File {
	text := manifest.File{Name: f.Name, Data: f.Data, Discovered: f.Discovered, Lines: f.Lines, Source: f.Source, Generated: f.Generated}
	if f.Release != nil {
		text.Release = f.Release.Release
	}
	return text
}

// skippedWarnings leaves out a README among the manifests, which is no news. What has a fix, such as a kustomization, is.
func skippedWarnings(parsed manifest.Bundle) []event.Cause {
	return Causes("skipped", slices.DeleteFunc(parsed.Skipped, func(p manifest.Problem) bool { return p.Fix == "" }))
}

// ProblemsOf returns each part of a source's error as a problem.
func ProblemsOf(err error) manifest.Problems {
	var problems manifest.Problems
	if joined, ok := err.(interface{ Unwrap() []error }); ok { //nolint:errorlint // only a list at the top is a list of problems
		for _, part := range joined.Unwrap() {
			problems = append(problems, ProblemsOf(part)...)
		}
		return problems
	}
	if err == nil || errors.As(err, &problems) {
		return problems
	}
	return manifest.Problems{{Cause: err.Error()}}
}

// Causes gives faults of the input the form in which users see them.
func Causes(id string, problems []manifest.Problem) []event.Cause {
	var all []event.Cause
	for _, p := range problems {
		all = append(all, event.Cause{ID: id, File: p.Origin.File, Line: p.Origin.Line, Template: p.Template, Message: p.Cause, Fix: p.Fix})
	}
	return all
}
