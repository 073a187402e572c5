// Package helm fetches and renders a Helm chart. It installs nothing and records
// no Helm release: the objects, hooks included, join a bundle like any others.
//
// It may import source, and claim, cluster, kinds, manifest and state to read from the cluster.
package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// A Chart is a source of the objects that a Helm chart renders to.
//
// With a cluster, templates see its
// capabilities and can use lookup. A chart whose input has not changed is not
// rendered again, and one that has keeps the passwords and certificates that it generated.
// With no values given, a chart that takes over a Helm release uses that release's.
type Chart struct {
	// Ref is a folder, an archive, the URL of an archive, oci://HOST/PATH, a
	// chart's name in Repo, or REPO/NAME for a repository that Helm knows.
	Ref string
	// Repo is the URL of a chart repository, or the name that Helm knows it by.
	Repo string
	// Version is a version or a range. Empty means the latest release.
	Version string
	// SHA256, if set, is the checksum that the chart's archive must have.
	SHA256 string
	// PlainHTTP reaches an OCI registry without TLS. One on loopback does not need it.
	PlainHTTP bool
	// Verify refuses an archive unless its provenance file is signed by a key in
	// the file Keyring. An empty Keyring means Helm's default.
	Verify  bool
	Keyring string

	// ValueFiles are paths or URLs.
	ValueFiles []string
	// These are as Helm's flags, and as there each lies over the one before it.
	SetJSON, Set, SetString, SetFile, SetLiteral []string
	// Values lie between the chart's defaults and ValueFiles.
	Values map[string]any
	// Overrides lie between ValueFiles and SetJSON.
	Overrides map[string]any
	// Defaults lie under all other values, and do not count as given.
	Defaults map[string]any

	// Rotate replaces the passwords, keys and certificates that the chart has generated, on every run.
	Rotate bool
	// Rotation replaces them once each time that it is set to another text, such as a date.
	Rotation string

	// Release is the release's name. Empty means the bundle's.
	Release string
	// SkipCRDs leaves out the objects of crds/. Those that the bundle has had stay in the cluster.
	SkipCRDs bool
	// KubeVersion, if set, is the version of Kubernetes that templates see. They see APIVersions besides the cluster's.
	KubeVersion string
	APIVersions []string
}

// Read returns a file for each template that yields objects, and for each file in crds/.
func (c Chart) Read(ctx context.Context, target source.Target) ([]source.File, error) {
	c.KubeVersion = cmp.Or(c.KubeVersion, target.KubeVersion)
	values, err := c.readValues(ctx, target)
	if err != nil {
		return nil, err
	}
	cluster, unreachable := newView(ctx, target)
	if unreachable != nil { // a fault of the chart's own comes first
		loaded, err := c.load(ctx, target, values.tree)
		return nil, cmp.Or(err, fmt.Errorf("%s: %w", loaded.name, unreachable))
	}
	r, record, err := reading{c, target, values, cluster}.resolve(ctx)
	if err != nil {
		return nil, err
	}
	rendered := slices.DeleteFunc(documentsOf(record), (*document).isUnusedHook)
	if err := r.checkAnswered(rendered); err != nil {
		return nil, err
	}
	if rendered, err = distinguishHooks(rendered, target.Namespace); err != nil {
		return nil, fmt.Errorf("%s: %w", r.chart.name, err)
	}
	files, omitted := r.chart.files(ctx, c.crds(r.chart), rendered), c.omitted(r.chart)
	secrets := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.values.decrypted, record.Secrets))))
	for i := range files { // any template may use any value
		files[i].Secrets, files[i].Basis, files[i].Release = slices.Clip(secrets), record.Render.Basis, record
		files[i].Omitted = omitted
	}
	return files, nil
}

// files returns one file at least, so that an empty chart is reported by name.
func (c loadedChart) files(ctx context.Context, crds []chart.CRD, rendered []*document) []source.File {
	var files []source.File
	byPath := func(a, b chart.CRD) int { return cmp.Compare(c.pathOf(a.Filename), c.pathOf(b.Filename)) }
	for _, crd := range slices.SortedStableFunc(slices.Values(crds), byPath) {
		files = append(files, source.File{Name: c.fileName(ctx, crd.Filename), Data: crd.File.Data})
	}
	groups := byTemplate(rendered)
	for _, template := range slices.Sorted(maps.Keys(groups)) {
		var parts []yamltext.Document
		var madeUp []string
		for _, d := range groups[template] {
			parts, madeUp = append(parts, d.Document), append(madeUp, d.generated...)
		}
		data, lines := yamltext.Join(parts)
		files = append(files, source.File{Name: c.fileName(ctx, template), Data: data, Lines: lines, Generated: madeUp})
	}
	if files == nil {
		return []source.File{{Name: c.name}}
	}
	return files
}

// fileName returns the name that messages have for Helm's CHART/templates/FILE.
func (c loadedChart) fileName(ctx context.Context, name string) string {
	return source.NameOf(ctx, c.pathOf(name))
}

// pathOf turns such a name into a real path, if there is one.
func (c loadedChart) pathOf(name string) string {
	name = filepath.ToSlash(name)
	for dir := path.Dir(name); strings.Contains(dir, "/charts/"); dir = path.Dir(dir) {
		if folder := c.folders[dir]; folder != "" {
			return filepath.Join(folder, name[len(dir):])
		}
	}
	if inside, ok := strings.CutPrefix(name, c.Name()+"/"); ok && c.dir != "" {
		return filepath.Join(c.dir, inside)
	}
	return name
}
