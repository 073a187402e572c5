package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/cmd/dist/archive"
)

const krewTemplate = "deploy/krew/slipway.yaml.tmpl"

type release struct {
	stamp
	source    fs.FS
	platforms []platform
	url       string
	// compile returns Slipway's program, and compileSOPS the one that the agent's image holds beside it.
	compile, compileSOPS func(platform) ([]byte, error)
	progress             io.Writer
}

// A download is a file of the release. The krew manifest sees those that have a platform.
type download struct {
	platform
	Name, SHA256 string
}

func (d download) checksum() string { return d.SHA256 + "  " + d.Name + "\n" }

// write makes the checksums and the manifest last, so a release that has them is complete.
func (r release) write(dir string) error {
	manifest, err := template.ParseFS(r.source, krewTemplate)
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	downloads, images, err := r.packPlatforms(dir)
	if err != nil {
		return err
	}
	var checksums, krew bytes.Buffer
	for _, d := range downloads {
		checksums.WriteString(d.checksum())
	}
	if len(images) > 0 {
		d, err := r.packImages(dir, images)
		if err != nil {
			return err
		}
		checksums.WriteString(d.checksum())
	}
	err = manifest.Execute(&krew, struct {
		Version, URL string
		Downloads    []download
	}{r.version, strings.TrimSuffix(r.url, "/"), downloads})
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "checksums.txt"), checksums.Bytes(), 0o644),
		os.WriteFile(filepath.Join(dir, "slipway.yaml"), krew.Bytes(), 0o644))
}

// packPlatforms writes each platform's archive, and returns an image for each that is Linux.
func (r release) packPlatforms(dir string) (downloads []download, images []archive.Image, _ error) {
	others, err := companions(r.source)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range r.platforms {
		fmt.Fprintf(r.progress, "compiling for %s/%s\n", p.OS, p.Arch)
		program, err := r.compile(p)
		if err != nil {
			return nil, nil, err
		}
		d, err := r.pack(dir, p, append([]archive.File{{Name: p.Program(), Mode: 0o755, Data: program}}, others...))
		if err != nil {
			return nil, nil, err
		}
		if downloads = append(downloads, d); p.OS != "linux" {
			continue
		}
		sops, err := r.compileSOPS(p)
		if err != nil {
			return nil, nil, err
		}
		images = append(images, archive.AgentImage(p.Arch, program, sops, map[string]string{
			ocispec.AnnotationSource: "https://" + module, ocispec.AnnotationVersion: r.version, ocispec.AnnotationRevision: r.commit,
		}))
	}
	return downloads, images, nil
}

// companions returns what goes beside the program: the licence, the manual and the manifests that it refers to.
func companions(source fs.FS) (files []archive.File, err error) {
	for _, root := range []string{"LICENSE", "README.md", "docs", "deploy/agent", "deploy/rbac"} {
		err = errors.Join(err, fs.WalkDir(source, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := fs.ReadFile(source, name)
			files = append(files, archive.File{Name: name, Mode: 0o644, Data: data})
			return err
		}))
	}
	return files, err
}

func (r release) pack(dir string, p platform, files []archive.File) (download, error) {
	extension, write := "tar.gz", archive.TarGz
	if p.OS == "windows" {
		extension, write = "zip", archive.Zip
	}
	d := download{platform: p, Name: fmt.Sprintf("slipway_%s_%s_%s.%s", r.version, p.OS, p.Arch, extension)}
	return r.save(dir, d, func(w io.Writer) error { return write(w, files, r.time) })
}

func (r release) packImages(dir string, images []archive.Image) (download, error) {
	tag := strings.ReplaceAll(r.version, "+", "_") // a registry allows no + in a tag
	return r.save(dir, download{Name: "slipway_" + r.version + "_image.tar"}, func(w io.Writer) error { return archive.OCI(w, tag, images, r.time) })
}

// save writes a download, and returns it with its checksum.
func (r release) save(dir string, d download, write func(io.Writer) error) (download, error) {
	fmt.Fprintln(r.progress, "writing", filepath.Join(dir, d.Name))
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return d, err
	}
	d.SHA256 = fmt.Sprintf("%x", sha256.Sum256(data.Bytes()))
	return d, os.WriteFile(filepath.Join(dir, d.Name), data.Bytes(), 0o644)
}
