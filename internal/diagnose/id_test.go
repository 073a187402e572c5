package diagnose

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// matches returns the first group of each match in a file, sorted.
func matches(t *testing.T, path, pattern string) (found []string) {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(content), -1) {
		found = append(found, m[1])
	}
	slices.Sort(found)
	return found
}

func TestEveryIDHasAPatience(t *testing.T) {
	var all []string
	for _, id := range IDs() {
		all = append(all, string(id))
	}
	if diff := cmp.Diff(matches(t, "id.go", `ID = "(.*)"`), all); diff != "" {
		t.Errorf("the IDs and their patience differ:\n%s", diff)
	}
}

func TestACommandInAFixIsSafeToPaste(t *testing.T) {
	got := advice.Words{}.Text(kubectl("describe", manifest.ID{Group: "rbac.authorization.k8s.io", Kind: "Role", Namespace: "shop", Name: "a'; $(b)"}))
	if want := `kubectl describe 'role/a'\''; $(b)' -n shop`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
