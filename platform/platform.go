// Package platform loads slipway.yaml, the file that lists a platform's bundles and environments.
//
//	file, err := platform.Load(ctx, "slipway.yaml")
//	...
//	defer file.Close()
//	production, err := file.Platform(ctx, "production")
//	...
//	result, err := client.ApplyPlatform(ctx, production, slipway.PlatformOptions{})
//
// A file may name any kind of source, so this package links Helm, kustomize and Git.
// It may import slipway, source, config, sourceset, input, manifest, variables and advice.
package platform

import (
	"context"
	"slices"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/sourceset"
	"github.com/slipway-k8s/slipway/source"
)

// DefaultFile is the file's usual name.
const DefaultFile = "slipway.yaml"

// A File is a loaded slipway.yaml. It is safe for concurrent use.
type File struct {
	// Environments are in the file's order. A file may have none.
	Environments []Environment
	// Warnings are flaws of the file that do not stop a run.
	Warnings []slipway.Cause

	options   config.Options
	parsed    *config.File
	checkouts checkouts
}

// An Environment is a group of clusters that get the same bundles.
type Environment struct {
	Name string
	// Contexts are the kubeconfig contexts of its clusters. The caller chooses the cluster, and has to keep to them.
	Contexts []string
}

// Load reads a file and checks it for all its environments. It reaches no cluster.
// Its error is a [*slipway.InputError] with every problem, which includes what [File.Check] would find in the file's local sources.
func Load(ctx context.Context, path string) (*File, error) {
	text, problems := config.ReadFile(path)
	if problems != nil {
		return nil, inputError(ctx, problems)
	}
	f := &File{options: config.Options{Path: path}}
	if f.parsed, problems = config.ParseAll(text, f.options); f.parsed.GitLab {
		return nil, inputError(ctx, []slipway.Cause{{ID: "bad-config", File: path, Message: "this is a GitLab agent file, which only `slipway agent` reads"}})
	} else if problems != nil {
		local := checker{File: f, problems: problems}
		local.check(ctx, f.parsed.Configs)
		return nil, inputError(ctx, local.problems)
	}
	for _, e := range f.parsed.Environments {
		f.Environments = append(f.Environments, Environment{Name: e.Name, Contexts: e.Contexts})
	}
	f.Warnings = f.parsed.Configs[0].Warnings
	return f, nil
}

// Platform returns the bundles of an environment. A file without environments takes "", and any other refuses it.
// The sources are read when a run needs them. Each Git ref is fetched once, for all bundles and environments.
func (f *File) Platform(ctx context.Context, environment string) (slipway.Platform, error) {
	c, problems := f.parsed.For(environment)
	if problems != nil {
		return slipway.Platform{}, inputError(ctx, problems)
	}
	var p slipway.Platform
	for i := range c.Bundles {
		b := &c.Bundles[i]
		bundle := slipway.PlatformBundle{
			Bundle:  slipway.Bundle{Name: b.Name, Namespace: b.Namespace},
			Options: b.ApplyOptions(), DependsOn: slices.Clone(b.DependsOn), User: b.Account(), Takes: b.Takes, Suspended: b.Suspend,
		}
		for j, s := range b.Sources {
			bundle.Sources = append(bundle.Sources, placed(f.entry(b).Open(s), c.Places[b.Name][j]))
		}
		p.Bundles = append(p.Bundles, bundle)
	}
	return p, nil
}

// Close removes what the sources have fetched from Git.
func (f *File) Close() error { return f.checkouts.close() }

func (f *File) entry(b *config.Bundle) sourceset.Entry {
	return sourceset.Entry{Bundle: b, Dir: f.options.Dir(), Checkout: f.checkouts.get}
}

// placed returns s with a line of slipway.yaml for each problem that has no file of its own.
func placed(s source.Source, place config.Place) source.Source {
	return source.Func(func(ctx context.Context, target source.Target) ([]source.File, error) {
		var problems manifest.Problems
		for _, missing := range place.Missing() {
			problems = append(problems, manifest.Problem{Origin: manifest.Origin{File: missing.File, Line: missing.Line}, Cause: missing.Message, Fix: missing.Fix})
		}
		if problems != nil {
			return nil, problems
		}
		files, err := s.Read(ctx, target)
		if err == nil {
			return files, nil
		}
		// A source's options are keys of the file, whichever program reads it.
		keys := advice.FromContext(advice.NewContext(ctx, config.Terms))
		problems = input.ProblemsOf(err)
		for i, p := range problems {
			problems[i].Cause, problems[i].Fix = keys.Text(p.Cause), keys.Text(p.Fix)
			if p.Origin.File == "" {
				problems[i].Origin = manifest.Origin{File: place.File, Line: place.Line}
			}
		}
		return files, problems
	})
}

func inputError(ctx context.Context, problems []slipway.Cause) error {
	problems = config.InOrder(problems)
	advice.FromContext(ctx).Fill(problems)
	return &slipway.InputError{Problems: problems}
}
