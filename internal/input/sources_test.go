package input

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/source"
)

func TestReadNamesWhatYieldsNoObject(t *testing.T) {
	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	dir := t.TempDir()
	for name, content := range map[string]string{"a.yaml": object, "blank.yaml": "\n", "download.yaml": "404: Not Found", "off.yaml": "# " + object + "\r\n---\n# too\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	input, err := Read(t.Context(), []source.Source{
		source.Named("folder", source.Path(dir)), source.Named("repeat", source.Bytes("b.yaml", []byte(object))),
		source.Named("pipe", source.Bytes("/dev/fd/63", nil)), source.Bytes("unnamed.yaml", []byte("# nothing")),
	}, source.Target{})
	if err != nil {
		t.Fatal(err)
	}
	want := &plan.Sources{Empty: []string{"pipe", "unnamed.yaml"}, EmptyFiles: []string{filepath.Join(dir, "blank.yaml"), filepath.Join(dir, "download.yaml")}}
	if diff := cmp.Diff(want, input.Sources); diff != "" || input.Objects[0].Source != "folder" {
		t.Errorf("the object is of %q, and the sources differ:\n%s", input.Objects[0].Source, diff)
	}
}

func TestEveryPartOfAJoinedErrorIsAProblem(t *testing.T) {
	err := errors.Join(errors.New("a"), manifest.Problems{{Cause: "b"}}, errors.Join(manifest.Problems{{Cause: "c"}}))
	if diff := cmp.Diff(manifest.Problems{{Cause: "a"}, {Cause: "b"}, {Cause: "c"}}, ProblemsOf(err)); diff != "" {
		t.Error(diff)
	}
}
