package archive

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"path"
	"time"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
)

// An Image is a container image for one platform.
type Image struct {
	Platform ocispec.Platform
	Config   ocispec.ImageConfig
	Layers   [][]File
}

// OCI writes a tar archive of an OCI image layout, in which a tag names an index of the images.
func OCI(w io.Writer, tag string, images []Image, modified time.Time) error {
	l := &layout{modified: modified}
	var manifests []ocispec.Descriptor
	for _, image := range images {
		manifests = append(manifests, l.addImage(image))
	}
	tagged := l.add(ocispec.MediaTypeImageIndex, l.encode(indexOf(manifests...)))
	tagged.Annotations = map[string]string{ocispec.AnnotationRefName: tag}
	l.files = append(l.files,
		File{Name: ocispec.ImageIndexFile, Mode: 0o644, Data: l.encode(indexOf(tagged))},
		File{Name: ocispec.ImageLayoutFile, Mode: 0o644, Data: l.encode(ocispec.ImageLayout{Version: ocispec.ImageLayoutVersion})})
	if l.err != nil {
		return l.err
	}
	return writeTar(w, l.files, modified)
}

// A layout collects the files of an image layout, and the errors in making them.
type layout struct {
	modified time.Time
	files    []File
	err      error
}

var schemaVersion = specs.Versioned{SchemaVersion: 2}

func indexOf(manifests ...ocispec.Descriptor) ocispec.Index {
	return ocispec.Index{Versioned: schemaVersion, MediaType: ocispec.MediaTypeImageIndex, Manifests: manifests}
}

func (l *layout) addImage(image Image) ocispec.Descriptor {
	config := ocispec.Image{Created: &l.modified, Platform: image.Platform, Config: image.Config, RootFS: ocispec.RootFS{Type: "layers"}}
	manifest := ocispec.Manifest{Versioned: schemaVersion, MediaType: ocispec.MediaTypeImageManifest}
	for _, files := range image.Layers {
		var plain, compressed bytes.Buffer
		zipper := gzip.NewWriter(&compressed)
		l.err = errors.Join(l.err, writeTar(io.MultiWriter(&plain, zipper), files, l.modified), zipper.Close())
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, content.NewDescriptorFromBytes(ocispec.MediaTypeImageLayer, plain.Bytes()).Digest)
		manifest.Layers = append(manifest.Layers, l.add(ocispec.MediaTypeImageLayerGzip, compressed.Bytes()))
	}
	manifest.Config = l.add(ocispec.MediaTypeImageConfig, l.encode(config))
	descriptor := l.add(ocispec.MediaTypeImageManifest, l.encode(manifest))
	descriptor.Platform = &image.Platform
	return descriptor
}

func (l *layout) add(mediaType string, blob []byte) ocispec.Descriptor {
	d := content.NewDescriptorFromBytes(mediaType, blob)
	l.files = append(l.files, File{Name: path.Join(ocispec.ImageBlobsDir, d.Digest.Algorithm().String(), d.Digest.Encoded()), Mode: 0o644, Data: blob})
	return d
}

func (l *layout) encode(document any) []byte {
	text, err := json.Marshal(document)
	l.err = errors.Join(l.err, err)
	return text
}
