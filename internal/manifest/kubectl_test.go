package manifest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kubeyaml "sigs.k8s.io/yaml"
)

// kubectlValue reads one document through the libraries that kubectl uses.
func kubectlValue(text string) (value any, err error) {
	data, err := kubeyaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// kubectlStream reads a file as kubectl does, leaving out empty documents.
func kubectlStream(t testing.TB, data []byte) (values []any) {
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096)
	for {
		var raw rawJSON
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return values
		} else if err != nil {
			t.Fatal(err)
		}
		if raw.value != nil {
			values = append(values, raw.value)
		}
	}
}

type rawJSON struct{ value any }

func (r *rawJSON) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &r.value) }

// rawValue reads one document as Parse does, but cleans nothing.
func rawValue(d *document) (any, error) {
	root, err := d.tree()
	if err != nil {
		return nil, err
	}
	if p := checkExpansion(d, root, &aliasBudget{}); p != nil {
		return nil, Problems{*p}
	}
	c := converter{document: d, strings: new(stringTable)}
	if value := c.value(root); c.problems == nil {
		return value, nil
	}
	return nil, c.problems
}

// corpus returns the released manifests kept beside the checkout, if there are any.
func corpus(t testing.TB, path string) (files []File) {
	err := filepath.WalkDir(filepath.Join("..", "..", "..", "shared", "corpus", path), func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".yaml" {
			return err
		}
		data, err := os.ReadFile(name)
		files = append(files, File{Name: name, Data: data, Discovered: true})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("no corpus beside the checkout")
	} else if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestReleasedManifestsReadAsInKubectl(t *testing.T) {
	for _, f := range corpus(t, ".") {
		var got []any
		for d := range split(f.Name, f.Data) {
			value, err := rawValue(d)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, value)
		}
		if want := kubectlStream(t, f.Data); !reflect.DeepEqual(want, got) {
			t.Errorf("%s:\n%s", f.Name, cmp.Diff(want, got))
		}
		if _, err := Parse([]File{f}); err != nil {
			t.Error(err)
		}
	}
}

func BenchmarkKubectlDecoder(b *testing.B) {
	for _, path := range []string{"cert-manager/v1.21.1.yaml", "kube-prometheus"} {
		b.Run(path, func(b *testing.B) {
			files := corpus(b, path)
			b.ReportAllocs()
			for b.Loop() {
				for _, f := range files {
					kubectlStream(b, f.Data)
				}
			}
		})
	}
}
