package pins

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/images"
	"github.com/slipway-k8s/slipway/platform"
)

// Images lists the images of one environment of a file, or with "" of all. If only is set, it names the bundles to look at.
func Images(ctx context.Context, path, environment string, only []string) (*event.ImageList, error) {
	file, err := platform.Load(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	environments := []string{environment}
	if environment == "" && len(file.Environments) > 0 {
		environments = nil
		for _, e := range file.Environments {
			environments = append(environments, e.Name)
		}
	}
	c := collector{images: map[string]event.Image{}, bundles: map[string]bool{}}
	for _, name := range environments {
		p, err := file.Platform(ctx, name)
		if err != nil {
			return nil, err
		}
		if err := c.add(ctx, name, p, only); err != nil {
			return nil, err
		}
	}
	for _, name := range only {
		if !c.bundles[name] {
			c.problems = append(c.problems, event.Cause{ID: "bad-input", File: path, Message: "there is no bundle " + name})
		}
	}
	if c.problems != nil {
		return nil, &slipway.InputError{Problems: config.InOrder(c.problems)}
	}
	list := &event.ImageList{}
	for _, name := range slices.Sorted(maps.Keys(c.images)) {
		list.Images = append(list.Images, c.images[name])
	}
	return list, nil
}

// A collector gathers the images of bundles, and the faults of those that do not render.
type collector struct {
	images   map[string]event.Image
	bundles  map[string]bool
	problems []event.Cause
}

// add renders the chosen bundles of an environment together, also those that are suspended.
func (c *collector) add(ctx context.Context, environment string, p slipway.Platform, only []string) error {
	var chosen []string
	noHooks := map[string]bool{}
	for i, b := range p.Bundles {
		if p.Bundles[i].Suspended = false; len(only) == 0 || slices.Contains(only, b.Name) {
			chosen, c.bundles[b.Name], noHooks[b.Name] = append(chosen, b.Name), true, b.Options.NoHooks
		}
	}
	if chosen == nil {
		return nil
	}
	all, err := slipway.TemplatePlatform(ctx, p, slipway.PlatformOptions{Only: chosen})
	if bad, ok := errors.AsType[*slipway.InputError](err); ok {
		c.problems = append(c.problems, bad.Problems...)
		return nil
	}
	for _, contents := range all {
		if noHooks[contents.Bundle] {
			contents.Hooks = nil
		}
		for _, d := range slices.Concat(contents.Objects, contents.Hooks) {
			for _, name := range images.In(d.Object) {
				known := c.images[name]
				c.images[name] = event.Image{Image: name, Bundles: with(known.Bundles, contents.Bundle), Environments: with(known.Environments, environment)}
			}
		}
	}
	return err
}

func with(names []string, name string) []string {
	if name == "" || slices.Contains(names, name) {
		return names
	}
	return append(slices.Clip(names), name)
}
