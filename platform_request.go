package slipway

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/source"
)

// applyRequest checks a platform and its options. The config is nil offline.
func (p Platform) applyRequest(config *rest.Config, options PlatformOptions) (engine.Platform, error) {
	return p.request(config, options, func(b PlatformBundle, config *rest.Config) (engine.Request, error) {
		request, err := b.request(config, b.Options)
		read := request.Read
		request.Read = func(ctx context.Context, target source.Target) (*input.Input, error) {
			in, err := read(ctx, target)
			if in != nil {
				in.Objects = b.taken(in.Objects)
			}
			return in, err
		}
		return request, err
	})
}

// taken returns the objects of the bundle's kinds. They get no source's name: to take a source out of a platform is an edit, not a mistake.
func (b PlatformBundle) taken(objects []*manifest.Object) []*manifest.Object {
	for _, object := range objects {
		object.Source = ""
	}
	return slices.DeleteFunc(objects, func(o *manifest.Object) bool { return b.Takes != nil && !b.Takes(o.ID().GroupKind()) })
}

func (p Platform) deleteRequest(config *rest.Config, options PlatformOptions, deletion DeleteOptions) (engine.Platform, error) {
	return p.request(config, options, func(b PlatformBundle, _ *rest.Config) (engine.Request, error) { return deletion.request(b.Name) })
}

// request sorts the bundles into those that run and those that are left alone. It reports all mistakes together.
func (p Platform) request(config *rest.Config, options PlatformOptions, of func(PlatformBundle, *rest.Config) (engine.Request, error)) (engine.Platform, error) {
	var all engine.Platform
	mistakes := p.check(options.Only)
	for _, b := range p.Bundles {
		config, client, err := b.connection(config)
		if err != nil {
			return all, err
		}
		request, err := of(b, config)
		if bad, ok := errors.AsType[*InputError](err); ok {
			mistakes = append(mistakes, bad.Problems...)
		} else if err != nil {
			return all, err
		}
		request.Client, request.Takes, request.Options.DependsOn = client, b.Takes, b.DependsOn
		o := &request.Options
		o.RunOptions, o.Backup, o.NoSave, o.Plan = options.RunOptions, options.Backup, options.NoSave, nil
		if b.Suspended || len(options.Only) > 0 && !slices.Contains(options.Only, b.Name) {
			all.Idle = append(all.Idle, request)
		} else {
			all.Requests = append(all.Requests, request)
		}
	}
	if err := mistakes.err(); err != nil {
		return all, err
	} else if len(all.Requests) == 0 {
		return all, invalid("there is no bundle to work on: the platform has none, or they are suspended", "")
	}
	return all, holdTo(options.Plan, all.Requests)
}

// connection returns the config and the client of a bundle that acts as another user. For any other the client is nil.
func (b PlatformBundle) connection(config *rest.Config) (*rest.Config, *cluster.Client, error) {
	if b.User == "" || config == nil {
		return config, nil, nil
	}
	config = rest.CopyConfig(config)
	config.Impersonate = rest.ImpersonationConfig{UserName: b.User}
	client, err := cluster.New(config)
	return config, client, err
}

// holdTo gives each request its part of a saved plan, which has to be of the same bundles.
func holdTo(saved []*SavedPlan, requests []engine.Request) error {
	var planned, running []string
	for _, part := range saved {
		planned = append(planned, part.Bundle)
	}
	for i, request := range requests {
		running = append(running, request.Name)
		if at := slices.Index(planned, request.Name); at >= 0 {
			requests[i].Options.Plan = saved[at]
		}
	}
	slices.Sort(planned)
	if slices.Sort(running); saved != nil && !slices.Equal(planned, running) {
		return invalid("the plan is for the bundles "+strings.Join(planned, ", ")+", and the run is for "+strings.Join(running, ", "), "make a new plan, and review it")
	}
	return nil
}

// check finds names that are repeated or unknown, and bundles that depend on each other.
func (p Platform) check(only []string) (mistakes mistakeList) {
	needs := map[string][]string{}
	var names []string
	for _, b := range p.Bundles {
		if _, repeated := needs[b.Name]; repeated {
			mistakes.add("the platform lists bundle "+b.Name+" twice", "rename one of them")
		}
		needs[b.Name], names = b.DependsOn, append(names, b.Name)
	}
	for _, name := range only {
		if _, known := needs[name]; !known {
			mistakes.add("the platform has no bundle "+name, "its bundles are "+strings.Join(names, ", "))
		}
	}
	for _, b := range p.Bundles {
		for _, name := range b.DependsOn {
			if _, known := needs[name]; !known {
				mistakes.add("bundle "+b.Name+" depends on "+name+", which the platform does not have", "")
			}
		}
		if dependsOn(needs, b.Name, b.Name, map[string]bool{}) {
			mistakes.add("bundle "+b.Name+" depends on itself, directly or through others", "remove one of these dependencies; Slipway orders objects that need each other without them")
		}
	}
	return mistakes
}

func dependsOn(needs map[string][]string, from, to string, seen map[string]bool) bool {
	if seen[from] {
		return false
	}
	seen[from] = true
	return slices.ContainsFunc(needs[from], func(next string) bool { return next == to || dependsOn(needs, next, to, seen) })
}
