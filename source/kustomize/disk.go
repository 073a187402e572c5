package kustomize

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/content"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// A disk is the file system as one build sees it. Reading goes through package
// source, for its limits, downloads and decryption.
type disk struct {
	filesys.FileSystem
	ctx    context.Context // kustomize passes none
	target source.Target
	// given is the directory as the user wrote it. The other paths are real ones.
	given, dir, kustomization string
	// keepOrigins is true if the user asked for the annotations that we ask for.
	keepOrigins bool
	// withoutOrigins is the outermost kustomization before we asked for them.
	withoutOrigins []byte
	// urls holds the address behind each file that stands for a download.
	urls map[string]string
	read map[string]source.File
	// errs holds what kustomize would swallow, or bury under its next guess.
	errs []error
}

func newDisk(ctx context.Context, given, name string, target source.Target) (*disk, error) {
	dir, err := realPath(given)
	if err == nil && target.Root != "" {
		target.Root, err = realPath(target.Root)
	}
	if err != nil {
		return nil, source.LibraryError(ctx, err)
	}
	kustomization, err := realPath(filepath.Join(dir, name))
	return &disk{
		FileSystem: filesys.MakeFsOnDisk(), ctx: ctx, target: target,
		given: given, dir: dir, kustomization: kustomization,
		urls: map[string]string{}, read: map[string]source.File{},
	}, source.LibraryError(ctx, err)
}

func realPath(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// name returns the name that messages have for a real path.
func (d *disk) name(path string) string { return source.NameOf(d.ctx, d.asGiven(path)) }

// asGiven returns a real path as the user would write it.
func (d *disk) asGiven(path string) string {
	if relative, err := filepath.Rel(d.dir, path); err == nil {
		return filepath.Join(d.given, relative)
	}
	return path
}

func (d *disk) fail(err error) error {
	if !slices.ContainsFunc(d.errs, func(e error) bool { return e.Error() == err.Error() }) {
		d.errs = append(d.errs, err)
	}
	return err
}

// CleanedAbs is how kustomize resolves every file and directory before use.
func (d *disk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if d.urls[path] != "" {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	dir, file, err := d.FileSystem.CleanedAbs(path)
	if err == nil && d.target.Root != "" && !dir.HasPrefix(filesys.ConfirmedDir(d.target.Root)) && !isRemoteBase(dir.String()) {
		return "", "", d.fail(errors.New("a path in the kustomization leads outside the repository"))
	}
	return dir, file, err
}

// isRemoteBase recognises the directories into which kustomize clones.
func isRemoteBase(dir string) bool {
	temp, err := realPath(os.TempDir())
	return err == nil && strings.HasPrefix(dir, filepath.Join(temp, "kustomize-"))
}

// ReadFile returns a file in the form that kustomize is to see.
func (d *disk) ReadFile(path string) ([]byte, error) {
	if f, ok := d.read[path]; ok {
		return f.Data, nil
	}
	if d.urls[path] == "" && (!d.Exists(path) || d.IsDir(path)) {
		return d.FileSystem.ReadFile(path) // for the error that kustomize expects
	}
	f, err := d.load(path)
	if err == nil && (path == d.kustomization || slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))) {
		f.Data, err = d.adapt(path, f.Data)
	}
	if err != nil {
		return nil, d.fail(err)
	}
	d.read[path] = f
	return f.Data, nil
}

func (d *disk) load(path string) (source.File, error) {
	address, remote := d.urls[path]
	if !remote {
		address = path
	}
	files, err := source.Path(address).Read(d.ctx, source.Target{})
	if err != nil {
		return source.File{}, err
	}
	f := files[0]
	if !remote {
		f.Name = d.name(path)
	}
	return content.Of(d.ctx, d.target, f)
}

// adapt rewrites a kustomization to record origins, and to leave the download
// of plain files to us: kustomize would wait for ever, and for any size.
func (d *disk) adapt(path string, data []byte) ([]byte, error) {
	text, _ := yamltext.Decode(data)
	k, ok := parseKustomization(text)
	if !ok {
		return data, nil
	}
	if d.target.Root != "" && k.clonesLocally() {
		return nil, errors.New("a file:// URL in a kustomization leads outside the repository")
	}
	k.replaceDownloads(func(address string) string {
		name := fmt.Sprintf(".download-%d.yaml", len(d.urls))
		d.urls[filepath.Join(filepath.Dir(path), name)] = address
		return name
	})
	if lockfile.FromContext(d.ctx) != nil {
		if err := k.checkLockable(); err != nil {
			return nil, err
		}
	}
	if path == d.kustomization {
		d.withoutOrigins, _ = k.marshal() // it fails below too
		d.keepOrigins = k.recordOrigins()
	}
	return k.marshal()
}
