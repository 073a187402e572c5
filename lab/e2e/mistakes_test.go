package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/source"
)

// A commandLine is what a user types for an apply, and the files that it names.
type commandLine struct {
	namespace  string
	paths, set []string
	files      map[string]string
	noChart    bool
}

func rightCommandLine(namespace string) commandLine {
	return commandLine{namespace: namespace, paths: []string{"store.yaml", "login.yaml", "right"}, files: map[string]string{
		"store.yaml": removeCRD("Store") + "\n---\n{apiVersion: NAME.test/v1, kind: Store, metadata: {name: db}, spec: {size: 1}}",
		"login.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {token: theirs}}",
		"right/claim.yaml": `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: uploads, annotations: {slipway.dev/wait: "false"}},
  spec: {accessModes: [ReadWriteOnce], volumeName: NAME, storageClassName: "", resources: {requests: {storage: 1Gi}}}}`,
		"right/filled.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: filled}}",
		"wrong/other.yaml":  "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}",
	}}
}

// mistake makes one error in a command line, and says which.
func (c *commandLine) mistake(random *rand.Rand) string {
	file := slices.Sorted(maps.Keys(c.files))[random.IntN(len(c.files))]
	switch at := random.IntN(max(len(c.paths), 1)); random.IntN(7) {
	case 0:
		c.paths = slices.Delete(c.paths, at, min(at+1, len(c.paths)))
		return fmt.Sprint("only ", c.paths)
	case 1:
		c.noChart, c.set = true, nil
		return "no chart"
	case 2:
		c.files[file] = []string{"", "404: Not Found"}[random.IntN(2)]
		return fmt.Sprintf("%s holds %q", file, c.files[file])
	case 3:
		c.paths = append(slices.DeleteFunc(c.paths, func(path string) bool { return path == "right" || path == "wrong" }), "wrong")
		return "the wrong folder"
	case 4:
		c.namespace += "-not"
		return "the wrong namespace"
	}
	c.noChart, c.set = false, append(c.set, []string{"db=false", "admin=false", "secret=pasword"}[random.IntN(3)])
	return fmt.Sprint(c.set)
}

func TestNoMistakeLosesWhatCannotBeBroughtBack(t *testing.T) {
	t.Parallel()
	seeds, rounds := 1, 8
	if *sweep {
		seeds, rounds = 10, 20
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			makeMistakes(newRemoveScene(t), rand.New(rand.NewPCG(uint64(seed), 0)), rounds)
		})
	}
}

func makeMistakes(s removeScene, random *rand.Rand, rounds int) {
	dir, chart := s.TempDir(), s.databaseChart()
	bundle := func(c commandLine) slipway.Bundle {
		for name, content := range c.files {
			labCheck(s, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
			labCheck(s, os.WriteFile(filepath.Join(dir, name), []byte(s.text(content)), 0o600))
		}
		bundle := slipway.Bundle{Name: s.name, Namespace: c.namespace}
		if chart.Set = c.set; !c.noChart {
			bundle.Sources = append(bundle.Sources, source.Named("chart", chart))
		}
		for _, path := range c.paths {
			bundle.Sources = append(bundle.Sources, source.Named(path, source.Path(filepath.Join(dir, path))))
		}
		return bundle
	}
	s.set("{apiVersion: v1, kind: Secret, metadata: {namespace: NAME, name: login}, stringData: {token: theirs}}")
	s.op.apply(bundle(rightCommandLine(s.name)), slipway.ApplyOptions{})
	owner := s.ownedBy("Store.NAME.test NAME/db")
	s.set(fmt.Sprintf(removeClaim, "store", owner), "{apiVersion: v1, kind: Secret, metadata: {namespace: NAME, name: key, "+owner+"}, stringData: {key: only}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NAME, name: filled}, data: {id: only}}")
	irreplaceable := func() map[string]string {
		found := map[string]string{}
		for _, name := range []string{
			"Secret NAME/password", "Secret NAME/once", "Secret NAME/login", "Secret NAME/key", "ConfigMap NAME/filled", "Store.NAME.test NAME/db",
			"PersistentVolumeClaim NAME/store", "PersistentVolumeClaim NAME/uploads", "PersistentVolumeClaim NAME/data-db-0",
		} {
			if live := s.get(name); live != nil {
				found[name] = fmt.Sprint(live.GetUID(), live.GetDeletionTimestamp(), live.GetAnnotations(), live.GetOwnerReferences(), live.Object["data"], live.Object["spec"])
			}
		}
		return found
	}
	before := irreplaceable()
	if len(before) != 9 {
		s.Fatalf("only these exist: %v", slices.Collect(maps.Keys(before)))
	}
	for range rounds {
		// A user who passes the flags that the refusals name has still not asked for data to go.
		line, insists := rightCommandLine(s.name), random.IntN(2) == 0
		options := slipway.ApplyOptions{AllowShrink: insists, AllowNamespaceChange: insists}
		mistakes := []string{line.mistake(random)}
		if random.IntN(3) == 0 {
			mistakes = append(mistakes, line.mistake(random))
		}
		_, err := s.op.try(bundle(line), options)
		s.Logf("%q, insisting %t: %v", mistakes, insists, err)
		s.op.apply(bundle(rightCommandLine(s.name)), options)
		if diff := cmp.Diff(before, irreplaceable()); diff != "" {
			s.Fatalf("after %q and the corrected run:\n%s", mistakes, diff)
		}
	}
}
