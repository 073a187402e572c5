package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/content/oci"

	"github.com/slipway-k8s/slipway/internal/cmd/dist/archive"
)

func TestTheImageHoldsEachLinuxProgramAndIsTheSameEveryTime(t *testing.T) {
	const name = "slipway_v1.2.3+dirty_image.tar"
	r, first, second := sample(), t.TempDir(), t.TempDir()
	r.version += "+dirty"
	must(0, r.write(first))
	must(0, r.write(second))
	sum := fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(filepath.Join(first, name)))))
	if checksums := must(os.ReadFile(filepath.Join(second, "checksums.txt"))); !strings.Contains(string(checksums), sum+"  "+name+"\n") {
		t.Errorf("the image has the checksum %s, and a second release lists:\n%s", sum, checksums)
	}

	// oras verifies each blob's size and digest.
	store := must(oci.NewFromTar(t.Context(), filepath.Join(first, name)))
	fetch := func(d ocispec.Descriptor) []byte { return must(content.FetchAll(t.Context(), store, d)) }
	var index ocispec.Index
	must(0, json.Unmarshal(fetch(must(store.Resolve(t.Context(), "v1.2.3_dirty"))), &index))
	if len(index.Manifests) != 2 {
		t.Fatalf("the index is %+v", index)
	}
	for _, entry := range index.Manifests {
		var manifest ocispec.Manifest
		var image ocispec.Image
		must(0, json.Unmarshal(fetch(entry), &manifest))
		must(0, json.Unmarshal(fetch(manifest.Config), &image))
		files := map[string]archive.File{}
		for i, layer := range manifest.Layers {
			maps.Copy(files, unpack(t, "layer", fetch(layer)))
			if id := image.RootFS.DiffIDs[i]; id != id.Algorithm().FromBytes(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(fetch(layer))))))) {
				t.Errorf("layer %d is not the one that the configuration names", i)
			}
		}
		arch := entry.Platform.Architecture
		if program := files[image.Config.Entrypoint[0][1:]]; string(program.Data) != "linux/"+arch || program.Mode != 0o755 || image.Architecture != arch {
			t.Errorf("the image for %s is for %s, and starts %+v", arch, image.Architecture, program)
		}
		if string(files["usr/local/bin/sops"].Data) != "sops for "+arch || !x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"].Data) {
			t.Errorf("the image for %s lacks sops or CA certificates", arch)
		}
		if image.Config.User != "65532:65532" || files["home/nonroot"].Owner != 65532 || files["tmp"].Mode != 0o1777 {
			t.Errorf("the user is %s, with the home %+v and the temporary folder %+v", image.Config.User, files["home/nonroot"], files["tmp"])
		}
	}
}
