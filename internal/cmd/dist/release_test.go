package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/cmd/dist/archive"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sample packs the real checkout. A line of text stands in for each program, which takes minutes to compile.
func sample() release {
	return release{
		stamp:  stamp{version: "v1.2.3", time: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)},
		source: os.DirFS("../../.."), platforms: must(parsePlatforms(allPlatforms)), url: "https://example.com/v1.2.3/", progress: io.Discard,
		compile:     func(p platform) ([]byte, error) { return []byte(p.OS + "/" + p.Arch), nil },
		compileSOPS: func(p platform) ([]byte, error) { return []byte("sops for " + p.Arch), nil },
	}
}

// unpack is as strict as krew about links and folders.
func unpack(t *testing.T, name string, data []byte) map[string]archive.File {
	members := map[string]archive.File{".": {}}
	if strings.HasSuffix(name, ".zip") {
		for _, file := range must(zip.NewReader(bytes.NewReader(data), int64(len(data)))).File {
			members[file.Name] = archive.File{Mode: file.Mode(), Data: must(io.ReadAll(must(file.Open())))}
		}
		return members
	}
	reader := tar.NewReader(must(gzip.NewReader(bytes.NewReader(data))))
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return members
		}
		name := path.Clean(must(header, err).Name)
		if _, inFolder := members[path.Dir(name)]; !inFolder || header.Linkname != "" {
			t.Errorf("%s is a link, or comes before its folder", name)
		}
		members[name] = archive.File{Mode: fs.FileMode(header.Mode), Data: must(io.ReadAll(reader)), Owner: header.Uid}
	}
}

func TestTheKrewManifestAndTheChecksumsLeadToEachPlatformsProgram(t *testing.T) {
	dir := t.TempDir()
	if err := sample().write(dir); err != nil {
		t.Fatal(err)
	}
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }
	var plugin struct {
		Spec struct {
			Version   string
			Platforms []struct {
				Selector         struct{ MatchLabels platform }
				URI, SHA256, Bin string
			}
		}
	}
	if err := yaml.Unmarshal(read("slipway.yaml"), &plugin); err != nil || plugin.Spec.Version != "v1.2.3" || len(plugin.Spec.Platforms) != 6 {
		t.Fatalf("%v: %+v", err, plugin)
	}
	for _, p := range plugin.Spec.Platforms {
		name, target := strings.TrimPrefix(p.URI, "https://example.com/v1.2.3/"), p.Selector.MatchLabels
		sum := fmt.Sprintf("%x", sha256.Sum256(read(name)))
		if p.SHA256 != sum || !strings.Contains(string(read("checksums.txt")), sum+"  "+name+"\n") {
			t.Errorf("%s has the checksum %s, which is not the one given", name, sum)
		}
		members := unpack(t, name, read(name))
		if program := members[p.Bin]; string(program.Data) != target.OS+"/"+target.Arch || program.Mode != 0o755 || strings.HasSuffix(p.Bin, ".exe") != (target.OS == "windows") {
			t.Errorf("%s has %s as %+v", name, p.Bin, program)
		}
		for _, companion := range []string{"LICENSE", "README.md", "docs/commands.md"} {
			if len(members[companion].Data) == 0 {
				t.Errorf("%s lacks %s", name, companion)
			}
		}
	}
}

func TestAFailedReleaseLeavesNoChecksumsOfAnEarlierOne(t *testing.T) {
	dir, r := t.TempDir(), sample()
	r.platforms = r.platforms[:1]
	first := r.write(dir)
	r.compile = func(platform) ([]byte, error) { return nil, io.ErrUnexpectedEOF }
	if second := r.write(dir); first != nil || second == nil || len(must(os.ReadDir(dir))) > 0 {
		t.Errorf("got %v, then %v and %v", first, second, must(os.ReadDir(dir)))
	}
}
