package sourceset

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/helm"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

// chart returns a source's chart, with the variables in its values replaced.
func (r reading) chart(s config.Source) source.Source {
	return source.Func(func(ctx context.Context, target source.Target) ([]source.File, error) {
		root := ""
		if s.Git != "" {
			root = target.Root
		}
		chart, v := chartOf(s, root), r.values
		chart.Values, chart.Overrides = v.inValues(s.Values), v.inValues(s.Overrides)
		chart.Set, chart.SetString = v.inList(s.Set, escapeForSet), v.inList(s.SetString, escapeForSet)
		chart.SetJSON, chart.SetLiteral = v.inList(s.SetJSON, strings.NewReplacer()), v.inList(s.SetLiteral, strings.NewReplacer())
		if err := v.err(); err != nil {
			return nil, err
		} else if r.Render != nil {
			return r.Render(ctx, chart, target)
		}
		return chart.Read(ctx, target)
	})
}

// escapeForSet keeps Helm's syntax from taking a comma for the start of another assignment.
var escapeForSet = strings.NewReplacer(`\`, `\\`, ",", `\,`)

// chartOf returns a source's chart without its inline values. Its files lie under root, which is a checkout or empty.
func chartOf(s config.Source, root string) helm.Chart {
	chart := helm.Chart{
		Ref: s.Chart, Repo: s.Repo, Version: s.Version, SHA256: s.SHA256, PlainHTTP: s.PlainHTTP, Verify: s.Verify, Keyring: s.Keyring,
		Release: s.Release, SkipCRDs: s.SkipCRDs, KubeVersion: s.KubeVersion, APIVersions: s.APIVersions, Rotation: s.Rotation,
		SetJSON: s.SetJSON, Set: s.Set, SetString: s.SetString, SetLiteral: s.SetLiteral,
	}
	under := func(path string) string {
		if root == "" { // it may be a URL
			return path
		}
		return filepath.Join(root, path)
	}
	for _, path := range s.ValueFiles {
		chart.ValueFiles = append(chart.ValueFiles, under(path))
	}
	for _, item := range s.SetFile {
		// With a backslash at the key's end, Helm would take what follows a later = for the path.
		key, path, _ := strings.Cut(item, "=")
		chart.SetFile = append(chart.SetFile, key+"="+strings.ReplaceAll(escapeForSet.Replace(under(path)), "=", `\=`))
	}
	return chart
}

// patched applies a source's patches to what it yields.
func (r reading) patched(s config.Source, opened source.Source) source.Source {
	if len(s.Patches) == 0 {
		return opened
	}
	patched := kustomize.Patched{Sources: []source.Source{opened}, Wrap: r.wrap}
	if s.Git != "" {
		patched.Open = func(path string) source.Source { return r.checkout.With([]string{path}, source.Path) }
	}
	for _, p := range s.Patches {
		patch := kustomize.Patch{Path: p.Path, Patch: p.Patch, Options: kustomize.PatchOptions(p.Options), File: p.File, Line: p.Line}
		if p.HasTarget {
			patch.Target = (*kustomize.Target)(&p.Target)
		}
		patched.Patches = append(patched.Patches, patch)
	}
	return patched
}
