package backup

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return text
}

func create(t testing.TB) *File {
	t.Helper()
	f, err := Create(filepath.Join(t.TempDir(), "backup.yaml"))
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func liveObjects(t testing.TB) (objects []*unstructured.Unstructured) {
	t.Helper()
	must(t, yaml.Unmarshal(read(t, "testdata/live.yaml"), &objects))
	return objects
}

func widget(name, resourceVersion string, spec map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.test/v1", "kind": "Widget", "spec": spec,
		"metadata": map[string]any{"name": name, "resourceVersion": resourceVersion},
	}}
}

// restore returns what an apply of text would create.
func restore(t testing.TB, text []byte) (objects []map[string]any) {
	t.Helper()
	bundle, err := manifest.Parse([]manifest.File{{Name: "backup.yaml", Data: text}})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	for _, o := range bundle.Objects {
		objects = append(objects, o.Object)
	}
	return objects
}

func TestFormat1IsWhatIsWrittenAndRestores(t *testing.T) {
	f, objects, want := create(t), liveObjects(t), read(t, "testdata/format1.yaml")
	must(t, f.Add(objects...))
	unfinished := read(t, f.Path())
	must(t, f.Close())
	if diff := cmp.Diff(string(want), string(read(t, f.Path()))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(restore(t, want), restore(t, unfinished)); diff != "" || len(restore(t, want)) != len(objects) {
		t.Errorf("the file restores other objects before and after Close:\n%s", diff)
	}
	if diff := cmp.Diff(liveObjects(t), objects); diff != "" {
		t.Errorf("Add changed its input:\n%s", diff)
	}
}

func TestAKillAtAnyByteLeavesOnlyWholeObjects(t *testing.T) {
	f, objects := create(t), liveObjects(t)
	must(t, f.Add(objects[0]))
	start := string(read(t, f.Path()))
	var b batch
	for _, object := range objects[3:] {
		must(t, b.add(restorable(object), false))
	}
	hidden, revealed := string(b.hidden), string(b.revealed())
	all := restore(t, []byte(start+revealed))
	for i := range len(hidden) {
		for _, text := range []string{hidden[:i], revealed[:i] + hidden[i:]} {
			if got := restore(t, []byte(start+text)); !cmp.Equal(all[:len(got)], got) {
				t.Fatalf("after byte %d the file restores %v", i, got)
			}
		}
	}
}

func TestOnlyTheOwnerCanReadIt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	f := create(t)
	for _, step := range []func() error{func() error { return f.Add(liveObjects(t)...) }, f.Close} {
		must(t, step())
		info, err := os.Stat(f.Path())
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("the mode is %v", info.Mode())
		}
	}
}

func TestAnExistingFileIsNeverOverwritten(t *testing.T) {
	if _, err := Create(create(t).Path()); !errors.Is(err, os.ErrExist) {
		t.Errorf("got %v", err)
	}
}

func TestAnEmptyBackupIsRemoved(t *testing.T) {
	f := create(t)
	must(t, errors.Join(f.Add(), f.Close()))
	if left, _ := os.ReadDir(filepath.Dir(f.Path())); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	if err := f.Add(widget("late", "1", nil)); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Add after Close gave %v", err)
	}
}

func TestARepeatIsSkippedAndALaterVersionKeptAsAComment(t *testing.T) {
	f, first := create(t), widget("one", "1", map[string]any{"v": "early"})
	must(t, errors.Join(f.Add(first, first), f.Add(first), f.Add(widget("one", "2", map[string]any{"v": "changed"})), f.Close()))
	text := read(t, f.Path())
	got := restore(t, text)
	if len(got) != 1 || !cmp.Equal(got[0]["spec"], first.Object["spec"]) || strings.Count(string(text), "early") != 1 || !strings.Contains(string(text), "changed") {
		t.Errorf("got\n%s", text)
	}
}

func TestConcurrentAddsAreAllKept(t *testing.T) {
	f := create(t)
	var wg sync.WaitGroup
	for i := range 32 {
		wg.Go(func() {
			if err := f.Add(widget(strconv.Itoa(i), "1", nil), widget("common", "1", nil)); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if got := len(restore(t, read(t, f.Path()))); got != 33 {
		t.Errorf("restores %d objects", got)
	}
}

func TestAFullDiskIsAnErrorAndSavesNothing(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("needs /dev/full")
	}
	defer full.Close()
	f, object := create(t), widget("one", "1", nil)
	disk := f.file
	f.file = full
	if err := f.Add(object); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("got %v", err)
	}
	f.file = disk
	must(t, f.Add(object))
	if got := len(restore(t, read(t, f.Path()))); got != 1 {
		t.Errorf("the second try restores %d objects", got)
	}
}

func FuzzAnyTextIsRestoredAsItWas(f *testing.F) {
	for _, seed := range []string{"<<", "=", "yes", "1e3", "0o7", "~", "", " a\n\tb\n\n", "\n", "---\n...\n", "a\r\nb", "\u0085\u2028\ufeff\x7f\x00", "{{ .Values.x }}", "2026-01-02", "a\n {b\n"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		spec := map[string]any{"data": map[string]any{strings.ToValidUTF8(key, ""): strings.ToValidUTF8(value, "")}}
		var b batch
		must(t, b.add(restorable(widget("one", "1", spec)), false))
		var blocks strings.Builder
		must(t, copyAsBlocks(&blocks, strings.NewReader(string(b.revealed()))))
		for _, text := range []string{string(b.revealed()), blocks.String()} {
			if got := restore(t, []byte(text)); len(got) != 1 || !cmp.Equal(got[0]["spec"], any(spec)) {
				t.Errorf("got %q from\n%s", got, text)
			}
		}
	})
}

func TestAnObjectsFormInAnotherAPIVersionIsKeptToo(t *testing.T) {
	f, converted := create(t), widget("one", "1", map[string]any{"v": "converted"})
	converted.SetAPIVersion(converted.GroupVersionKind().Group + "/v9")
	must(t, errors.Join(f.Add(widget("one", "1", nil)), f.Add(converted), f.Close()))
	if text := read(t, f.Path()); len(restore(t, text)) != 1 || !strings.Contains(string(text), "converted") {
		t.Errorf("got\n%s", text)
	}
}
