package platform

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/variables"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/git"
)

const (
	// checkTimeout bounds the downloads of a check, and checksAtOnce the bundles that it reads at a time.
	checkTimeout = time.Minute
	checksAtOnce = 8
)

// Check looks for faults in an environment, or with "" in all: a file that is missing, a variable without a value,
// a manifest that is not valid, an object that two bundles declare. It fetches remote sources, and reaches no cluster.
// It returns a warning for each source that it cannot fetch or render here, since that may be for want of a key or a cluster.
func (f *File) Check(ctx context.Context, environment string) (unchecked []slipway.Cause, _ error) {
	configs := f.parsed.Configs
	if environment != "" {
		c, unknown := f.parsed.For(environment)
		if unknown != nil {
			return nil, inputError(ctx, unknown)
		}
		configs = []*config.Config{c}
	}
	c := checker{File: f, deadline: time.Now().Add(checkTimeout)}
	if c.check(ctx, configs); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if c.problems != nil {
		return nil, inputError(ctx, c.problems)
	}
	advice.FromContext(advice.NewContext(ctx, config.Terms)).Fill(c.unchecked)
	return config.InOrder(c.unchecked), nil
}

// A checker gathers what is wrong with a file's sources.
type checker struct {
	*File
	// deadline is when it stops fetching remote sources. If it is zero, it passes over them.
	deadline time.Time

	mu                  sync.Mutex
	problems, unchecked []slipway.Cause
}

func (c *checker) note(list *[]slipway.Cause, causes ...slipway.Cause) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*list = append(*list, causes...)
}

func (c *checker) check(ctx context.Context, configs []*config.Config) {
	for _, environment := range configs {
		for _, places := range environment.Places {
			for _, place := range places {
				c.note(&c.problems, place.Missing()...)
			}
		}
		if valid := c.bundles(ctx, environment); len(valid) > 1 {
			_, err := slipway.PlanPlatformOffline(ctx, slipway.Platform{Bundles: valid}, slipway.PlatformOptions{})
			if bad, ok := errors.AsType[*slipway.InputError](err); ok {
				c.note(&c.problems, bad.Problems...)
			}
		}
	}
}

// bundles checks each on its own, and returns those without a fault, with the files that they yield as their source.
func (c *checker) bundles(ctx context.Context, environment *config.Config) []slipway.PlatformBundle {
	all, seen := make([]slipway.PlatformBundle, len(environment.Bundles)), map[string]bool{}
	var group errgroup.Group
	group.SetLimit(checksAtOnce)
	for i := range all {
		b := &environment.Bundles[i]
		if b.Suspend || environment.Unset != nil || seen[b.Name] {
			continue
		}
		seen[b.Name] = true
		group.Go(func() error { all[i] = c.bundle(ctx, b, environment.Places[b.Name]); return nil })
	}
	_ = group.Wait() // none returns an error
	return slices.DeleteFunc(all, func(b slipway.PlatformBundle) bool { return b.Name == "" })
}

// bundle returns the zero value if the bundle has a fault or no object.
func (c *checker) bundle(ctx context.Context, b *config.Bundle, places []config.Place) slipway.PlatformBundle {
	var files []source.File
	for i, s := range b.Sources[:min(len(b.Sources), len(places))] {
		files = append(files, c.read(ctx, b, s, places[i])...)
	}
	in, faults := input.Parse(input.Rendered{Namespace: b.Namespace, Files: files, Takes: b.Takes})
	c.note(&c.problems, in.Redactor().Causes(input.Causes("bad-input", append(faults, c.unsetInValueFiles(ctx, b)...)))...)
	if len(faults) > 0 || len(in.Objects) == 0 {
		return slipway.PlatformBundle{}
	}
	read := source.Func(func(context.Context, source.Target) ([]source.File, error) { return files, nil })
	return slipway.PlatformBundle{Bundle: slipway.Bundle{Name: b.Name, Namespace: b.Namespace, Sources: []source.Source{read}}, Takes: b.Takes}
}

// read returns what a source yields, or notes why it cannot.
func (c *checker) read(ctx context.Context, b *config.Bundle, s config.Source, place config.Place) []source.File {
	paths := append([]string{s.Chart + s.Path + s.Kustomize}, s.ValueFiles...)
	if s.Git != "" || s.Repo != "" || slices.ContainsFunc(paths, func(path string) bool { return !filepath.IsAbs(path) }) {
		if c.deadline.IsZero() || place.Missing() != nil {
			return nil
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, c.deadline)
		defer cancel()
	}
	var checkout *git.Checkout
	entry := c.entry(b)
	entry.Checkout = func(ctx context.Context, s config.Source) (_ *git.Checkout, err error) {
		checkout, err = c.checkouts.get(ctx, s)
		return checkout, err
	}
	files, err := placed(entry.Open(s), place).Read(ctx, source.Target{Bundle: b.Name, Namespace: b.Namespace})
	if err == nil {
		return files
	}
	if checkout != nil {
		c.note(&c.problems, place.MissingIn(checkout.Dir(), s)...)
	}
	c.note(&c.unchecked, slipway.Cause{
		ID: "not-checked", File: place.File, Line: place.Line, Message: "this source of bundle " + b.Name + " was not checked: " + input.ProblemsOf(err)[0].Cause,
	})
	return nil
}

// unsetInValueFiles finds the variables without a value in a bundle's local files of values, wherever the chart is.
func (f *File) unsetInValueFiles(ctx context.Context, b *config.Bundle) (problems manifest.Problems) {
	scope := variables.Scope{Rules: b.Rules, Lookup: func(name string) (string, bool) { _, set := b.Variables[name]; return "0", set }}
	for _, s := range b.Sources {
		for _, path := range s.ValueFiles {
			if !filepath.IsAbs(path) {
				continue
			}
			files, _ := f.entry(b).Relative(source.Path(path)).Read(ctx, source.Target{}) // Missing has reported it
			for _, file := range files {
				_, faults := scope.Document(string(file.Data), nil)
				for _, fault := range faults {
					problems = append(problems, manifest.Problem{Origin: manifest.Origin{File: file.Name, Line: fault.Line}, Cause: fault.Cause})
				}
			}
		}
	}
	return problems
}
