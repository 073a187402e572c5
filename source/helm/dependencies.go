package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/source"
)

// A builder does in memory what helm dependency build does in a chart's folder.
type builder struct {
	// options apply to each dependency as they do to the chart itself.
	options Chart
	known   *repositories
	// root, if not empty, is a checkout that no file:// dependency may leave.
	root string
	// folders is loadedChart.folders.
	folders map[string]string
	// added holds the charts that were not in charts/, which a second alias may share.
	added map[*chart.Chart]parent
}

// A parent is a chart whose dependencies are being added.
type parent struct {
	*chart.Chart
	// path is what Helm calls it in the names of templates, and dir is empty for an archive.
	path, dir string
	// above holds the real folders of the charts that lead to it.
	above []string
}

// build adds the dependencies that p lacks, and then theirs. values are those that p is given.
func (b builder) build(ctx context.Context, p parent, values map[string]any) error {
	if len(p.Metadata.Dependencies) == 0 {
		return nil
	}
	merged, err := commonutil.CoalesceValues(p.Chart, values)
	if err != nil { // the render reports it
		merged = common.Values{}
	}
	p.dropOutdated()
	for _, wanted := range p.Metadata.Dependencies {
		if switchedOff(wanted, p.Metadata.Dependencies, merged) {
			continue
		}
		name := cmp.Or(wanted.Alias, wanted.Name)
		sub, err := b.provide(ctx, p, wanted)
		if err == nil && sub.dir != "" { // as in Helm, an archive counts as complete
			sub.path = path.Join(p.path, "charts", name)
			b.folders[sub.path] = sub.dir
			given, _ := merged[name].(map[string]any)
			err = b.build(ctx, sub, given)
		}
		if err != nil {
			return fmt.Errorf("dependency %s: %w", name, err)
		}
	}
	return nil
}

// switchedOff reports whether a dependency is disabled whatever its own default values are, so that it need not be fetched.
func switchedOff(wanted *chart.Dependency, all []*chart.Dependency, values common.Values) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(wanted.Condition), ",")
	if first == "" {
		return false
	}
	enabled, _ := values.PathValue(first)
	return enabled == false && !slices.ContainsFunc(all, func(other *chart.Dependency) bool {
		return other.Condition != wanted.Condition && strings.Contains(","+other.Condition, ","+cmp.Or(wanted.Alias, wanted.Name)+".")
	})
}

// provide returns a dependency from p's charts/ folder, or else adds it from its repository.
func (b builder) provide(ctx context.Context, p parent, wanted *chart.Dependency) (sub parent, err error) {
	if held := p.holding(wanted); held != nil {
		if sub, ok := b.added[held]; ok {
			return sub, nil
		}
		return parent{Chart: held, dir: p.folderOf(held), above: p.above}, nil
	}
	switch local, isLocal := strings.CutPrefix(wanted.Repository, "file://"); {
	case wanted.Repository == "" && p.IsRoot():
		return sub, errors.New("it is not in the charts/ folder, and Chart.yaml names no repository for it")
	case wanted.Repository == "": // Helm asks only the outermost chart to be complete
		return sub, nil
	case isLocal:
		sub, err = b.fromFolder(ctx, p, local)
	default:
		sub.Chart, err = b.fromRepository(ctx, p, wanted)
	}
	if err != nil {
		return sub, err
	}
	if sub.Name() != wanted.Name || !satisfies(sub.Metadata.Version, cmp.Or(wanted.Version, sub.Metadata.Version)) {
		return sub, fmt.Errorf("Chart.yaml asks for %s %s, and its repository holds %s %s", wanted.Name, wanted.Version, sub.Name(), sub.Metadata.Version) //nolint:staticcheck // a file's name
	}
	p.AddDependency(sub.Chart)
	b.added[sub.Chart] = sub
	return sub, nil
}

func (b builder) fromFolder(ctx context.Context, p parent, dir string) (parent, error) {
	if p.dir == "" {
		return parent{}, errors.New("it is missing from the archive, and its file:// repository is a folder on the machine that made the archive; package the chart again after helm dependency build")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(p.dir, dir)
	}
	if inside, err := filepath.Rel(b.root, dir); b.root != "" && (err != nil || !filepath.IsLocal(inside)) {
		return parent{}, errors.New("its file:// path leads outside the Git repository")
	}
	name := source.NameOf(ctx, dir)
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return parent{}, fmt.Errorf("there is no folder %s", name)
	}
	if slices.Contains(p.above, resolved) {
		return parent{}, fmt.Errorf("the chart in %s depends on itself", name)
	}
	loaded, err := loadFolder(ctx, dir)
	if err != nil {
		return parent{}, fmt.Errorf("%s: %w", name, err)
	}
	return parent{Chart: loaded, dir: dir, above: append(slices.Clip(p.above), resolved)}, nil
}

func (b builder) fromRepository(ctx context.Context, p parent, wanted *chart.Dependency) (*chart.Chart, error) {
	pinned := p.locked(wanted)
	if pinned == nil {
		return nil, fmt.Errorf("%s does not list it with the repository and version that Chart.yaml asks for (%s); run helm dependency update", p.lockFile(), wanted.Version)
	}
	loaded, err := b.options.dependency(pinned).download(ctx, b.known, "")
	if err != nil && loaded.name != "" {
		err = fmt.Errorf("%s: %w", loaded.name, err)
	}
	return loaded.Chart, err
}

// dependency returns the chart that an entry of Chart.yaml or Chart.lock names, with those of c's options that apply to it.
func (c Chart) dependency(entry *chart.Dependency) Chart {
	repo, _ := repositoryAlias(entry.Repository)
	return Chart{Ref: entry.Name, Repo: repo, Version: entry.Version, PlainHTTP: c.PlainHTTP, Verify: c.Verify, Keyring: c.Keyring}
}

// repositoryAlias reads @NAME and alias:NAME, which stand for a repository of helm repo add.
func repositoryAlias(repository string) (string, bool) {
	name := strings.TrimPrefix(strings.TrimPrefix(repository, "@"), "alias:")
	return name, name != repository
}

// locked returns the lock file's entry for a dependency, or nil if the lock is
// out of date. Without a lock file it returns the dependency itself.
func (p parent) locked(wanted *chart.Dependency) *chart.Dependency {
	if p.Lock == nil {
		return wanted
	}
	_, isAlias := repositoryAlias(wanted.Repository) // the lock holds its URL
	// Entries have no alias, and are in the order of Chart.yaml.
	entries := p.Lock.Dependencies
	at := min(slices.Index(p.Metadata.Dependencies, wanted), len(entries))
	for _, entry := range slices.Concat(entries[at:], entries[:at]) {
		if entry != nil && entry.Name == wanted.Name && satisfies(entry.Version, cmp.Or(wanted.Version, entry.Version)) &&
			(isAlias || strings.TrimSuffix(entry.Repository, "/") == strings.TrimSuffix(wanted.Repository, "/")) {
			return entry
		}
	}
	return nil
}

func (p parent) lockFile() string {
	if p.hasFile("requirements.lock") {
		return "requirements.lock"
	}
	return "Chart.lock"
}

func (p parent) hasFile(name string) bool {
	return slices.ContainsFunc(p.Raw, func(f *common.File) bool { return f.Name == name })
}

// dropOutdated leaves out the archives that an earlier helm dependency build put
// into a folder's charts/, and that the next one would replace.
func (p parent) dropOutdated() {
	p.SetDependencies(slices.DeleteFunc(slices.Clone(p.Dependencies()), func(held *chart.Chart) bool {
		listed := false
		for _, wanted := range p.Metadata.Dependencies {
			if wanted.Name != held.Name() {
				continue
			}
			version := cmp.Or(p.locked(wanted), wanted).Version
			if listed = true; wanted.Repository == "" || satisfies(held.Metadata.Version, cmp.Or(version, held.Metadata.Version)) {
				return false
			}
		}
		return listed && p.dir != "" && p.hasFile("charts/"+held.Name()+"-"+held.Metadata.Version+".tgz")
	})...)
}

// holding returns the chart that stands for a dependency, or nil. Like Helm it takes
// one of another version, unless that is there for another dependency of the same name.
func (p parent) holding(wanted *chart.Dependency) *chart.Chart {
	var spare *chart.Chart
	for _, held := range p.Dependencies() {
		fits := func(d *chart.Dependency) bool {
			return d.Name == held.Name() && satisfies(held.Metadata.Version, d.Version)
		}
		if fits(wanted) {
			return held
		}
		if held.Name() == wanted.Name && (wanted.Version == "" || wanted.Repository == "" || !slices.ContainsFunc(p.Metadata.Dependencies, fits)) {
			spare = held
		}
	}
	return spare
}

// folderOf returns the folder under charts/ that a dependency was loaded from, or "".
func (p parent) folderOf(held *chart.Chart) string {
	for _, f := range p.Raw {
		if isChart, _ := path.Match("charts/*/Chart.yaml", f.Name); isChart && p.dir != "" {
			var metadata chart.Metadata
			if yaml.Unmarshal(f.Data, &metadata) == nil && metadata.Name == held.Name() && metadata.Version == held.Metadata.Version {
				return filepath.Join(p.dir, path.Dir(f.Name))
			}
		}
	}
	return ""
}
