package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/platform"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/git"
)

// checkoutBase checks out the commit of --base, from the repository that holds dir.
func checkoutBase(ctx context.Context, dir, ref string) (*git.Earlier, error) {
	if ref == "" {
		return nil, usagef("invalid --base: it is empty")
	}
	base, err := git.CheckoutEarlier(ctx, dir, ref)
	if err != nil {
		return nil, badBase(err)
	}
	return base, nil
}

func badBase(err error) error {
	return &slipway.InputError{Problems: []slipway.Cause{{ID: "bad-input", Message: "--base: " + err.Error()}}}
}

// diffSince compares a bundle's sources with the same paths in another commit.
func (a *app) diffSince(cmd *cobra.Command, ref, name string, flags *sourceFlags, options slipway.ApplyOptions, wantCode bool) error {
	bundle, err := a.bundle(name, flags)
	if err != nil {
		return err
	}
	base, err := checkoutBase(cmd.Context(), ".", ref)
	if err != nil {
		return err
	}
	defer func() { _ = base.Close() }()
	earlier := bundle
	if earlier.Sources, err = a.sourcesAt(base, ref, flags); err != nil {
		return err
	}
	var before slipway.Platform
	if len(earlier.Sources) > 0 {
		before.Bundles = []slipway.PlatformBundle{{Bundle: earlier}}
	}
	after := slipway.Platform{Bundles: []slipway.PlatformBundle{{Bundle: bundle}}}
	diff, err := diffOffline(cmd.Context(), base, before, after, slipway.PlatformOptions{RunOptions: options.RunOptions})
	if err != nil {
		return err
	}
	return a.showDiff(&diff.Bundles[0], wantCode)
}

// sourcesAt returns the sources that the flags name, as another commit has them.
func (a *app) sourcesAt(base *git.Earlier, ref string, flags *sourceFlags) ([]source.Source, error) {
	var failure error
	set := a.sourceSet(flags).Moved(func(path string) string {
		if info, err := os.Stat(path); path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			failure = cmp.Or(failure, usagef("--base compares the files of two commits, so it cannot be used with standard input or a pipe"))
			return ""
		}
		earlier, err := base.Path(path)
		switch {
		case err != nil:
			failure = cmp.Or(failure, badBase(err))
		case earlier == "":
			a.note(path + " is not in " + ref + ", so it counts as new.")
		case earlier == path:
			a.note(path + " is not kept in this Git repository, so both sides read it as it is now.")
		}
		return earlier
	})
	return set.Sources(), failure
}

// diffFileSince compares the bundles of a file with those of the same file in another commit.
func (a *app) diffFileSince(cmd *cobra.Command, ref string, flags *fileFlags, options slipway.ApplyOptions, wantCode bool) error {
	s, err := a.selection(cmd, flags, options.Timeout, noAccess)
	if err != nil {
		return err
	}
	defer s.Close()
	path := cmp.Or(flags.path, platform.DefaultFile)
	base, err := checkoutBase(cmd.Context(), filepath.Dir(path), ref)
	if err != nil {
		return err
	}
	defer func() { _ = base.Close() }()
	earlier, err := base.Path(path)
	if err != nil {
		return badBase(err)
	}
	var before slipway.Platform
	if earlier == "" || earlier == path {
		a.note(path + " is not in " + ref + ", so its bundles count as new.")
	} else {
		file, err := platform.Load(cmd.Context(), earlier)
		if err != nil {
			return renamed(base, err)
		}
		defer func() { _ = file.Close() }()
		if before, err = a.earlierPlatform(cmd.Context(), file, ref, flags.environment); err != nil {
			return renamed(base, err)
		}
		if before.Bundles, err = a.readableAt(base, ref, earlier, flags.environment, before.Bundles); err != nil {
			return badBase(err)
		}
	}
	diff, err := diffOffline(cmd.Context(), base, before, s.Platform, s.options)
	if err != nil {
		return err
	}
	return a.showPlatformDiff(diff, wantCode)
}

// earlierPlatform returns what an environment had in the file of another commit. If that file has no environments, it is all its bundles.
func (a *app) earlierPlatform(ctx context.Context, file *platform.File, ref, environment string) (slipway.Platform, error) {
	if len(file.Environments) == 0 {
		environment = ""
	} else if environment != "" && !slices.ContainsFunc(file.Environments, func(e platform.Environment) bool { return e.Name == environment }) {
		a.note("The environment " + environment + " is not in " + ref + ", so its bundles count as new.")
		return slipway.Platform{}, nil
	}
	return file.Platform(ctx, environment)
}

// readableAt returns those bundles of another commit's file whose local files are all there. A file that Git ignores is taken from the working tree.
func (a *app) readableAt(base *git.Earlier, ref, file, environment string, bundles []slipway.PlatformBundle) (readable []slipway.PlatformBundle, _ error) {
	text, _ := config.ReadFile(file) // it has been loaded
	parsed, _ := config.ParseAll(text, config.Options{Path: file})
	c := parsed.Configs[max(0, slices.IndexFunc(parsed.Configs, func(c *config.Config) bool { return c.Environment == environment }))]
	for _, b := range bundles {
		lacking := ""
		for _, place := range c.Places[b.Name] {
			for _, path := range place.Paths() {
				switch name, linked, err := base.Borrow(path); {
				case err != nil:
					return nil, err
				case linked:
					a.note(name + " is not kept in this Git repository, so both sides read it as it is now.")
				case filepath.IsLocal(name) && !exists(path):
					lacking = name
				}
			}
		}
		if lacking == "" {
			readable = append(readable, b)
		} else {
			a.note(lacking + " is not in " + ref + ", so bundle " + b.Name + " counts as new.")
		}
	}
	return readable, nil
}

// diffOffline compares two versions, and names the earlier one's files by their commit.
func diffOffline(ctx context.Context, base *git.Earlier, before, after slipway.Platform, options slipway.PlatformOptions) (*slipway.PlatformDiff, error) {
	for _, b := range before.Bundles {
		for i, inner := range b.Sources {
			b.Sources[i] = source.Renamed(inner, base.Rename)
		}
	}
	diff, err := slipway.DiffOffline(ctx, before, after, options)
	return diff, renamed(base, err)
}

// renamed names the earlier slipway.yaml by its commit, in the problems that lie in it.
func renamed(base *git.Earlier, err error) error {
	if bad, ok := errors.AsType[*slipway.InputError](err); ok {
		for i, p := range bad.Problems {
			bad.Problems[i].File = base.Rename(p.File)
		}
	}
	return err
}
