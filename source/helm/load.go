package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/content"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

type loadedChart struct {
	*chart.Chart
	// name is how messages refer to the chart, and dir its folder if it has one.
	name, dir string
	// folders holds the folder of each dependency that has one, by what Helm calls it in the names of templates.
	folders map[string]string
	// secrets are the decrypted values of its values.yaml.
	secrets  []string
	indirect []indirectFile
}

// An origin is a place that has a chart's archive.
type origin struct {
	name string
	// chart and version are what was asked for, as far as the place goes by them.
	chart, version string
	// exact is true if name and the version asked for can mean one archive only.
	exact bool
	// byVersion is true if the version chooses the archive, and false if the address does.
	byVersion bool
	download  func(context.Context, part) ([]byte, error)
	// versions, if not nil, lists those that the place has.
	versions func(context.Context) ([]string, error)
}

// A part is one of the files in which a chart is published.
type part int

const (
	chartArchive part = iota
	provenanceFile
)

// provenanceSuffix follows an archive's name in that of its provenance file.
const provenanceSuffix = ".prov"

// load returns the chart with the dependencies that it needs for these values.
func (c Chart) load(ctx context.Context, target source.Target, values map[string]any) (loadedChart, error) {
	if err := c.checkOptions(); err != nil {
		return loadedChart{}, err
	}
	known := newRepositories()
	loaded, err := c.open(ctx, target, known)
	if err == nil {
		err = c.check(loaded.Chart)
	}
	if err == nil {
		loaded.folders = map[string]string{}
		b := builder{options: c, known: known, root: target.Root, folders: loaded.folders, added: map[*chart.Chart]parent{}}
		err = b.build(ctx, parent{Chart: loaded.Chart, path: loaded.Name(), dir: loaded.dir}, values)
	}
	if err != nil && loaded.name != "" {
		err = fmt.Errorf("%s: %w", loaded.name, err)
	}
	return loaded, err
}

func (c Chart) open(ctx context.Context, target source.Target, known *repositories) (loadedChart, error) {
	sum, err := fetch.ParseSum(c.SHA256)
	if err != nil {
		return loadedChart{}, err
	}
	switch info, err := os.Stat(c.Ref); {
	case err != nil || c.Repo != "":
		return c.download(ctx, known, sum)
	case info.IsDir():
		return c.openFolder(ctx, sum)
	}
	return c.openArchive(ctx, target, sum)
}

func (c Chart) download(ctx context.Context, known *repositories, sum fetch.Sum) (loadedChart, error) {
	from, err := c.locate(ctx, known)
	if err != nil {
		return loadedChart{}, err
	}
	if pins := lockfile.FromContext(ctx); pins != nil {
		return c.downloadLocked(ctx, known, from, sum, pins)
	}
	loaded := loadedChart{name: from.name}
	_, err = c.pin(ctx, from, sum, &loaded).Get(func() ([]byte, error) { return from.download(ctx, chartArchive) })
	return loaded, err
}

// pin identifies an origin's archive in the cache, and unpacks it into loaded.
func (c Chart) pin(ctx context.Context, from origin, sum fetch.Sum, loaded *loadedChart) fetch.Pin {
	return fetch.Pin{Key: "chart " + from.name + " " + c.Version, Sum: sum, Exact: from.exact, Valid: func(data []byte) (err error) {
		loaded.Chart, err = c.unpack(ctx, from, data)
		return err
	}}
}

func (c Chart) openArchive(ctx context.Context, target source.Target, sum fetch.Sum) (loadedChart, error) {
	files, err := source.Path(c.Ref).Read(ctx, target)
	if err != nil {
		return loadedChart{}, err
	}
	if err := content.CheckFetched(files[0].Name, files[0].Data); err != nil {
		return loadedChart{}, err
	}
	loaded := loadedChart{name: files[0].Name}
	if err := sum.Check(files[0].Data); err != nil {
		return loaded, err
	}
	beside := origin{download: func(context.Context, part) ([]byte, error) {
		signature, err := os.ReadFile(c.Ref + provenanceSuffix)
		return signature, source.LibraryError(ctx, err)
	}}
	loaded.Chart, err = c.unpack(ctx, beside, files[0].Data)
	return loaded, err
}

func (c Chart) openFolder(ctx context.Context, sum fetch.Sum) (loaded loadedChart, err error) {
	loaded.name, loaded.dir = source.NameOf(ctx, c.Ref), c.Ref
	switch {
	case sum != "":
		return loaded, errors.New("a folder has no checksum; use the chart's archive")
	case c.Verify:
		return loaded, errors.New("a folder has no signature to verify; use the chart's archive")
	}
	loaded.Chart, err = loadFolder(ctx, c.Ref)
	return loaded, err
}

func loadFolder(ctx context.Context, dir string) (*chart.Chart, error) {
	loaded, err := fetch.Await(ctx, func() (*chart.Chart, error) { return loader.LoadDir(dir) })
	if err != nil {
		return nil, cmp.Or(findPointer(dir), source.LibraryError(ctx, err))
	}
	return loaded, nil
}

// findPointer looks for a Git LFS pointer among the files that Helm parses as it loads a folder.
func findPointer(dir string) error {
	names, _ := doublestar.Glob(os.DirFS(dir), "{,charts/*/}{Chart.yaml,values.yaml,charts/*.tgz}", doublestar.WithFilesOnly())
	for _, name := range names {
		data, _ := os.ReadFile(filepath.Join(dir, name)) // Helm's error stands for a file that cannot be read
		if err := content.CheckFetched(name, data); err != nil {
			return err
		}
	}
	return nil
}

// unpack loads an archive, and verifies it if that was asked for.
func (c Chart) unpack(ctx context.Context, from origin, archive []byte) (*chart.Chart, error) {
	if !bytes.HasPrefix(archive, []byte{0x1f, 0x8b}) {
		return nil, errors.New("this is not a chart's archive; name a chart's folder or its .tgz, or a repository together with the chart's name")
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err == nil && c.Verify {
		err = c.verify(ctx, from, archive, loaded)
	}
	return loaded, err
}

func (c Chart) locate(ctx context.Context, known *repositories) (origin, error) {
	switch {
	case c.Ref == "":
		return origin{}, errors.New("no chart is named: give a folder, an archive, a URL, or a name in a repository")
	case strings.Contains(c.Ref, "://") && c.Repo != "":
		return origin{}, errors.New("the chart has both a URL and a repository: with a repository, give only its name")
	case strings.HasPrefix(c.Ref, "oci://"):
		return c.inRegistry(c.Ref)
	case strings.HasPrefix(c.Repo, "oci://"):
		return c.inRegistry(strings.TrimSuffix(c.Repo, "/") + "/" + c.Ref)
	case strings.Contains(c.Ref, "://"):
		return known.atURL(c.Ref)
	case c.Repo != "":
		return known.inRepository(c.Repo, c.Ref, c.Version)
	}
	added, err := known.added()
	if err != nil {
		return origin{}, err
	}
	repo, name, _ := strings.Cut(c.Ref, "/")
	if name == "" || added.named(repo) == nil {
		return origin{}, fmt.Errorf("%s: there is no such folder or archive, and Helm knows no such repository; check the path, or give the repository's URL", source.NameOf(ctx, c.Ref))
	}
	return known.inRepository(repo, name, c.Version)
}

// check refuses what helm install would, and a version other than the one asked for.
func (c Chart) check(loaded *chart.Chart) error {
	if loaded.Metadata.Type == "library" {
		return errors.New("this is a library chart, which has nothing to install")
	}
	// A registry's tag need not be the version inside.
	if c.Version != "" && c.Repo == "" && !strings.HasPrefix(c.Ref, "oci://") && !satisfies(loaded.Metadata.Version, c.Version) {
		return fmt.Errorf("the chart has version %s, not %s", loaded.Metadata.Version, c.Version)
	}
	return nil
}
