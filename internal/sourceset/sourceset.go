// Package sourceset turns a user's description of a bundle's sources into those
// sources, with one meaning for the command line, slipway.yaml and the Pulumi provider.
//
// It may import config, source and the packages below that.
package sourceset

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/git"
	"github.com/slipway-k8s/slipway/source/helm"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

const (
	chartFile = "Chart.yaml"
	// stdinPath stands for standard input where a path is expected.
	stdinPath = "-"
	stdinName = "stdin"
)

// A Set is any mix of sources.
type Set struct {
	Files, Kustomizations []string
	// Chart gives its values to the charts in Repo, if it has no Ref.
	Chart helm.Chart
	// Charts are further charts, each with a Ref and its own checksum.
	Charts []helm.Chart
	Repo   git.Repo
	// Others are decrypted and substituted like the rest.
	Others []source.Source
	// Patches apply to the objects of all sources.
	Patches []kustomize.Patch
	// SHA256 is the checksum of the set's one download.
	SHA256 string
	SOPS   bool
	// Lookup, if set, gives the values of variables.
	Lookup func(string) (string, bool)
	// Stdin is read for the file "-".
	Stdin io.Reader
}

// Sources returns the sources of a set that has been checked. It reads none yet.
func (s Set) Sources() []source.Source {
	var sources []source.Source
	for _, path := range s.Files {
		sources = append(sources, source.Named(nameOf(path), s.file(path)))
	}
	for _, dir := range s.Kustomizations {
		sources = append(sources, source.Named("kustomization "+nameOf(dir), kustomize.Dir(dir)))
	}
	for _, chart := range s.Charts {
		sources = append(sources, namedChart(chart))
	}
	chart := s.Chart
	if s.chartIsArchive() && s.SHA256 != "" {
		chart.SHA256 = s.SHA256
	}
	if chart.Ref != "" {
		sources = append(sources, namedChart(chart))
		// The values were meant for this chart, not for one in Git.
		chart = helm.Chart{}
	}
	if s.Repo.URL != "" {
		sources = append(sources, repository(s.Repo, chart))
	}
	sources = append(sources, s.Others...)
	for i := range sources {
		if sources[i] = s.wrap(sources[i]); s.stdinValues() > 0 {
			sources[i] = withStdin(sources[i], source.Reader(stdinName, s.Stdin))
		}
	}
	if len(s.Patches) > 0 {
		return []source.Source{kustomize.Patched{Sources: sources, Patches: s.Patches, Wrap: s.wrap}}
	}
	return sources
}

func (s Set) wrap(inner source.Source) source.Source {
	if s.SOPS {
		inner = source.SOPS(inner)
	}
	if s.Lookup != nil {
		inner = source.Substitute(inner, s.Lookup)
	}
	return inner
}

// stdinValues counts the charts' files of values that are standard input.
func (s Set) stdinValues() (n int) {
	for _, c := range append(slices.Clone(s.Charts), s.Chart) {
		paths := slices.Clone(c.ValueFiles)
		for assignment := range strings.SplitSeq(strings.Join(c.SetFile, ","), ",") {
			_, path, _ := strings.Cut(assignment, "=")
			paths = append(paths, path)
		}
		n += countStdin(paths)
	}
	return n
}

func countStdin(paths []string) int {
	return len(slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path != stdinPath }))
}

// withStdin lets the charts in a source read values from standard input.
func withStdin(inner, stdin source.Source) source.Source {
	return source.Func(func(ctx context.Context, target source.Target) ([]source.File, error) {
		target.Stdin = stdin
		return inner.Read(ctx, target)
	})
}

// A namedChart is recorded under its Ref, and its release's name unless that is the bundle's.
type namedChart helm.Chart

func (c namedChart) Read(ctx context.Context, target source.Target) ([]source.File, error) {
	name := "chart " + nameOf(c.Ref)
	if c.Release != "" && c.Release != target.Bundle {
		name = "release " + c.Release + " of " + name
	}
	return source.Named(name, helm.Chart(c)).Read(ctx, target)
}

// nameOf returns the name under which a path or a URL is recorded as a source.
func nameOf(path string) string {
	switch {
	case path == stdinPath:
		return stdinName
	case strings.Contains(path, "://"):
		return path
	}
	return filepath.Clean(path)
}

func (s Set) file(path string) source.Source {
	switch {
	case path == stdinPath:
		return source.Reader(stdinName, s.Stdin)
	case s.SHA256 != "" && unpinnedURL(path):
		address, _, _ := strings.Cut(path, "#")
		return source.Path(address + "#sha256=" + s.SHA256)
	}
	return source.Path(path)
}

// repository reads the paths of a repository. values has no Ref, and is filled in for each chart that is found.
func repository(repo git.Repo, values helm.Chart) source.Source {
	var noChart error
	if values.HasRenderOptions() {
		noChart = errors.New("a chart's values and options have no effect: no " + advice.GitPath.String() + " is a chart, and there is no " + advice.Chart.String())
	}
	return readPaths(repo.URL, repo.With, noChart, func(path string) source.Source {
		chart := values
		chart.Ref = path
		return chart
	})
}

// An opener returns the source for a path in a checkout.
type opener = func(path string) source.Source

// readPaths reads each path that with leads to as what it is: a kustomization, a chart or manifests. Each
// is named after its path and the repository's URL. If none is a chart, the error is noChart, which may be nil.
func readPaths(url string, with func(opener) source.Source, noChart error, chart opener) source.Source {
	return source.Func(func(ctx context.Context, target source.Target) ([]source.File, error) {
		unused := noChart
		files, err := with(func(path string) source.Source {
			open := source.Path
			if holds(path, konfig.RecognizedKustomizationFileNames()...) {
				open = kustomize.Dir
			} else if holds(path, chartFile) {
				open, unused = chart, nil
			}
			return source.Func(func(ctx context.Context, target source.Target) ([]source.File, error) {
				inside, _ := filepath.Rel(target.Root, path) // it lies in the checkout
				return source.Named(filepath.ToSlash(inside)+" in "+url, open(path)).Read(ctx, target)
			})
		}).Read(ctx, target)
		return files, cmp.Or(err, unused)
	})
}

// holds reports whether dir has a file with one of names.
func holds(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}
