package validate

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

const corpus = "../../../shared/corpus"

// readRelease reads a release of the corpus, which is a file or a folder.
func readRelease(t testing.TB, release string) []*manifest.Object {
	var files []manifest.File
	err := filepath.WalkDir(release, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			files = append(files, manifest.File{Name: path, Data: data})
		}
		return err
	})
	if os.IsNotExist(err) {
		t.Skip("there is no corpus")
	} else if err != nil {
		t.Fatal(err)
	}
	parsed, err := manifest.Parse(files)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Objects
}

func TestNoReleaseOfTheCorpusHasAFault(t *testing.T) {
	releases, _ := filepath.Glob(corpus + "/*/v*")
	if len(releases) == 0 {
		t.Skip("there is no corpus")
	}
	for _, release := range releases {
		t.Run(strings.TrimPrefix(release, corpus+"/"), func(t *testing.T) {
			for _, p := range Objects(readRelease(t, release), Options{}).Problems {
				if p.Fault() {
					t.Error(p.Cause())
				} else if p.ID != NotServed {
					t.Log(p.Cause())
				}
			}
		})
	}
}

func BenchmarkCorpus(b *testing.B) {
	for _, release := range []string{"kube-prometheus/v0.18.0", "gateway-api/v1.6.1", "cert-manager/v1.21.1.yaml", "kyverno/v1.15.1.yaml"} {
		b.Run(release, func(b *testing.B) {
			objects := readRelease(b, filepath.Join(corpus, release))
			b.ReportAllocs()
			for b.Loop() {
				Objects(objects, Options{})
			}
		})
	}
}
