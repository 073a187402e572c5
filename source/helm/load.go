package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/content"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

type loadedChart struct {
	*chart.Chart
	// name is how messages refer to the chart, and dir its folder if it has one.
	name, dir string
	// secrets are the decrypted values of its values.yaml.
	secrets  []string
	indirect []indirectFile
}

// An origin is a place that has a chart's archive.
type origin struct {
	name string
	// exact is true if name and the version asked for can mean one archive only.
	exact    bool
	download func(context.Context) ([]byte, error)
}

func (c Chart) load(ctx context.Context, target source.Target) (loadedChart, error) {
	loaded, err := c.open(ctx, target)
	if err == nil {
		err = c.check(loaded.Chart)
	}
	if err != nil && loaded.name != "" {
		err = fmt.Errorf("%s: %w", loaded.name, err)
	}
	return loaded, err
}

func (c Chart) open(ctx context.Context, target source.Target) (loadedChart, error) {
	sum, err := fetch.ParseSum(c.SHA256)
	if err != nil {
		return loadedChart{}, err
	}
	if info, err := os.Stat(c.Ref); err == nil && c.Repo == "" {
		return c.openLocal(ctx, target, info.IsDir(), sum)
	}
	from, err := c.locate()
	if err != nil {
		return loadedChart{}, err
	}
	loaded := loadedChart{name: from.name}
	pin := fetch.Pin{Key: "chart " + from.name + " " + c.Version, Sum: sum, Exact: from.exact}
	data, err := pin.Get(func() ([]byte, error) {
		data, err := from.download(ctx)
		if err == nil { // what is not a chart must not be cached
			loaded.Chart, err = unpack(data, sum)
		}
		return data, err
	})
	if err == nil && loaded.Chart == nil {
		loaded.Chart, err = unpack(data, sum)
	}
	return loaded, err
}

func (c Chart) openLocal(ctx context.Context, target source.Target, isDir bool, sum fetch.Sum) (loaded loadedChart, err error) {
	loaded.name = c.Ref
	if !isDir {
		files, err := source.Path(c.Ref).Read(ctx, target)
		if err != nil {
			return loadedChart{}, err
		}
		if err := content.CheckFetched(c.Ref, files[0].Data); err != nil {
			return loadedChart{}, err
		}
		loaded.Chart, err = unpack(files[0].Data, sum)
		return loaded, err
	}
	if sum != "" {
		return loaded, errors.New("a folder has no checksum; use the chart's archive")
	}
	loaded.dir = c.Ref
	loaded.Chart, err = fetch.Await(ctx, func() (*chart.Chart, error) { return loader.LoadDir(c.Ref) })
	if err != nil {
		err = cmp.Or(findPointer(c.Ref), err)
	}
	return loaded, err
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

func unpack(archive []byte, sum fetch.Sum) (*chart.Chart, error) {
	if err := sum.Check(archive); err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(archive, []byte{0x1f, 0x8b}) {
		return nil, errors.New("this is not a chart's archive; name a chart's folder or its .tgz, or a repository together with the chart's name")
	}
	return loader.LoadArchive(bytes.NewReader(archive))
}

func (c Chart) locate() (origin, error) {
	switch {
	case c.Ref == "":
		return origin{}, errors.New("no chart is named: give a folder, an archive, a URL, or a name in a repository")
	case strings.Contains(c.Ref, "://") && c.Repo != "":
		return origin{}, errors.New("the chart has both a URL and a repository: with a repository, give only its name")
	case strings.HasPrefix(c.Ref, "oci://"):
		return c.inRegistry(c.Ref)
	case strings.HasPrefix(c.Repo, "oci://"):
		return c.inRegistry(strings.TrimSuffix(c.Repo, "/") + "/" + c.Ref)
	}
	known, err := readRepositories()
	if err != nil {
		return origin{}, err
	}
	if strings.Contains(c.Ref, "://") {
		return known.atURL(c.Ref)
	}
	repo, name := c.Repo, c.Ref
	if repo == "" {
		if repo, name, _ = strings.Cut(c.Ref, "/"); name == "" || known.named(repo) == nil {
			return origin{}, fmt.Errorf("%s: there is no such folder or archive, and Helm knows no such repository; check the path, or give the repository's URL", c.Ref)
		}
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
	var missing []string
	for _, wanted := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(d *chart.Chart) bool { return d.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	if missing != nil {
		return fmt.Errorf("the chart depends on %s, which its charts/ folder lacks; run helm dependency build", strings.Join(missing, ", "))
	}
	return nil
}
