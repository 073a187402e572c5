package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/source/helm"
)

// FromCluster drafts the file at path from the Helm releases of a namespace, or with "" of all. Helm does not
// record where a chart came from, so it is looked for in repos and in the repositories of helm repo add.
func FromCluster(ctx context.Context, c claim.Cluster, namespace string, repos []string, path string) (*Draft, error) {
	releases, damaged, err := claim.Releases(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	d, search := &Draft{path: path}, &helm.Search{Repos: repos}
	for _, record := range damaged {
		d.warn(event.Cause{Message: "Helm's record " + record + " cannot be read, so its release is left out"})
	}
	for _, r := range releases {
		if err := d.addRelease(ctx, r, search); err != nil {
			return nil, err
		}
	}
	for _, repo := range slices.Sorted(maps.Keys(search.Failures)) {
		d.warn(event.Cause{Message: fmt.Sprintf("the repository %s was not searched: %v", repo, search.Failures[repo])})
	}
	return d, nil
}

// A storedChart is a chart as Helm keeps it in a release.
type storedChart struct {
	Metadata struct {
		Name, Version string
		Dependencies  []json.RawMessage
	}
	Templates, Files []storedFile
	Schema           []byte
}

type storedFile struct {
	Name string
	Data []byte
}

func (d *Draft) addRelease(ctx context.Context, r claim.StoredRelease, search *helm.Search) error {
	about := "the release " + r.Namespace + "/" + r.Name
	var chart storedChart
	in, _ := manifest.Parse([]manifest.File{{Name: about, Data: []byte(strings.Join(r.Manifests, "\n---\n"))}}) // what does parse is enough to tell secrets by
	switch {
	case json.Unmarshal(r.Chart, &chart) != nil || chart.Metadata.Name == "":
		d.warn(event.Cause{Message: about + " is left out: its record has no chart"})
		return nil
	case !strings.Contains(strings.Join(r.Manifests, ""), "kind") && !slices.ContainsFunc(chart.Files, isCRD):
		d.warn(event.Cause{Message: about + " is left out: it holds no objects, perhaps because they have been adopted"})
		return nil
	case !r.Deployed:
		d.warn(event.Cause{Message: about + " has never been deployed; slipway.yaml uses the chart and values of its last attempt"})
	case r.Failed:
		d.warn(event.Cause{Message: "the latest revision of " + about + " is not deployed; slipway.yaml uses the chart and values of the last deployed revision"})
	}
	b := d.add(r.Name, r.Namespace)
	if len(r.Values) > 0 {
		text, err := yaml.Marshal(r.Values)
		if err != nil {
			return err
		}
		d.addValues(b, text, holdsSecrets(r.Values, in.Objects))
	}
	repos, err := search.Find(ctx, chart.Metadata.Name, chart.Metadata.Version)
	if err != nil {
		return err
	}
	return d.locate(b, r, chart, repos)
}

func isCRD(f storedFile) bool { return strings.HasPrefix(f.Name, "crds/") }

// holdsSecrets reports whether a value looks like a credential, or went into one of the release's Secrets.
func holdsSecrets(values map[string]any, objects []*manifest.Object) bool {
	var known redact.Known
	known.Add(objects, redact.Credentials(values))
	return !reflect.DeepEqual(known.Redactor().ChartValues(values), values)
}

// locate gives a bundle its chart: in a repository, or else as a copy of what the release holds, if that is all of it.
func (d *Draft) locate(b *bundle, r claim.StoredRelease, chart storedChart, repos []string) error {
	s, name := &b.Sources[0], chart.Metadata.Name+" "+chart.Metadata.Version
	for i, repo := range repos {
		repos[i] = config.Public(repo)
	}
	switch {
	case len(repos) > 0:
		s.Chart, s.Version, s.Repo = chart.Metadata.Name, chart.Metadata.Version, repos[0]
		if len(repos) > 1 {
			d.warn(event.Cause{Message: fmt.Sprintf("the chart %s of the bundle %s is in several repositories: %s", name, b.Name, strings.Join(repos, ", ")), Fix: "slipway.yaml uses the first; change repo if the release came from another"})
		}
	case chart.isComplete(r.Manifests):
		s.Chart = "./charts/" + b.Name
		d.warn(event.Cause{Message: fmt.Sprintf("no repository that was searched has the chart %s, so the bundle %s uses a copy from its release, in %s", name, b.Name, s.Chart), Fix: "to get newer versions of the chart, set chart, repo and version in slipway.yaml instead"})
		return d.copyChart(s.Chart, r, chart)
	default:
		s.Chart, s.Version = chart.Metadata.Name, chart.Metadata.Version
		d.warn(event.Cause{Message: fmt.Sprintf("no repository that was searched has the chart %s, and it cannot be copied from the release, because Helm does not store subcharts", name), Fix: "add repo to the source of the bundle " + b.Name + ", which cannot be applied without it"})
	}
	return nil
}

var fromSubchart = regexp.MustCompile(`(?m)^# Source: [^/\n]+/charts/`)

// isComplete reports whether the chart renders without others, and all its files stay in its folder.
func (c storedChart) isComplete(manifests []string) bool {
	return len(c.Metadata.Dependencies) == 0 && !slices.ContainsFunc(manifests, fromSubchart.MatchString) &&
		!slices.ContainsFunc(slices.Concat(c.Templates, c.Files), func(f storedFile) bool { return !filepath.IsLocal(f.Name) })
}

func (d *Draft) copyChart(dir string, r claim.StoredRelease, chart storedChart) error {
	metadata, err := yaml.JSONToYAML(r.Metadata)
	if err != nil {
		return err
	}
	d.files = append(d.files, file{path: path.Join(dir, "Chart.yaml"), data: metadata})
	if len(r.Defaults) > 0 {
		defaults, err := yaml.Marshal(r.Defaults)
		if err != nil {
			return err
		}
		d.files = append(d.files, file{path.Join(dir, "values.yaml"), defaults, holdsSecrets(r.Defaults, nil)})
	}
	if len(chart.Schema) > 0 {
		chart.Files = append(chart.Files, storedFile{"values.schema.json", chart.Schema})
	}
	for _, f := range slices.Concat(chart.Templates, chart.Files) {
		d.files = append(d.files, file{path.Join(dir, f.Name), f.Data, strings.Contains(string(f.Data), "PRIVATE KEY-----")})
	}
	return nil
}
