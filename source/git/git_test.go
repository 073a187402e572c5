package git_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/git"
	"github.com/slipway-k8s/slipway/source/internal/sourcetest"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

func run(t *testing.T, args ...string) string {
	t.Helper()
	identity := []string{"-C", "repo", "-c", "user.name=test", "-c", "user.email=test@example.com"}
	return strings.TrimSpace(sourcetest.Run(t, "git", append(identity, args...)...))
}

// commit adds files to ./repo, and returns the commit's hash.
func commit(t *testing.T, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		sourcetest.Write(t, map[string]string{filepath.Join("repo", name): content})
	}
	run(t, "init", "--initial-branch=main")
	run(t, "add", ".")
	run(t, "commit", "--message=change")
	return run(t, "rev-parse", "HEAD")
}

// history makes ./repo, and returns the name of the object at each ref.
func history(t *testing.T) map[string]string {
	sourcetest.Isolate(t)
	at := func(name string) string {
		return commit(t, map[string]string{"deploy/a.yaml": sourcetest.ConfigMap(name)})
	}
	first := at("first")
	at("tagged")
	run(t, "tag", "light")
	run(t, "tag", "--annotate", "--message=release", "v1")
	at("branch")
	run(t, "branch", "release/1")
	head := at("head")
	run(t, "branch", first) // must not pass for the commit
	return map[string]string{
		"": "head", "main": "head", "release/1": "branch", "refs/heads/release/1": "branch",
		"v1": "tagged", "light": "tagged", first: "first", first[:8]: "first", head: "head",
	}
}

func wantEveryRef(t *testing.T, repo git.Repo, name string, refs map[string]string) {
	t.Helper()
	for ref, object := range refs {
		repo.Ref, repo.Paths = ref, []string{"deploy"}
		if ref == "" {
			ref = "HEAD"
		}
		sourcetest.WantObjects(t, repo, object+"@"+name+"@"+ref+"//deploy/a.yaml:1")
	}
	for _, ref := range []string{"v9", "abcdef12", strings.Repeat("1", 40)} {
		repo.Ref = ref
		sourcetest.WantError(t, repo, name+": ", `no branch, tag or commit "`+ref)
	}
}

func TestALocalRepositoryYieldsWhatIsCommitted(t *testing.T) {
	refs := history(t)
	sourcetest.Write(t, map[string]string{"repo/deploy/a.yaml": sourcetest.ConfigMap("uncommitted")})
	t.Setenv("PATH", t.TempDir())
	wantEveryRef(t, git.Repo{URL: "repo"}, "repo", refs)
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	history(t)
	run(t, "branch", "v1")
	for says, repo := range map[string]git.Repo{
		"ambiguous":                       {URL: "repo", Ref: "v1"},
		"repo@HEAD//gone: no such":        {URL: "repo", Paths: []string{"gone"}},
		"../x leads outside":              {URL: "repo", Paths: []string{"deploy/../../x"}},
		"/deploy leads outside":           {URL: "repo", Paths: []string{"/deploy"}},
		"no Git repository":               {URL: "repo/deploy"},
		"is empty":                        {},
		"not valid":                       {URL: "https://me:hunter2/x@127.0.0.1/r"},
		"ftp://127.0.0.1/r: a repository": {URL: "ftp://me:hunter2@127.0.0.1/r"},
	} {
		sourcetest.WantError(t, repo, says)
	}
}

func TestNothingInARepositoryReachesOutsideIt(t *testing.T) {
	home := sourcetest.Isolate(t)
	temp := filepath.Join(home, "temp")
	sourcetest.Write(t, map[string]string{
		"temp/outside/a.yaml": sourcetest.ConfigMap("hunter2"), "temp/outside/kustomization.yaml": "resources: [a.yaml]",
	})
	t.Setenv("TMPDIR", temp)
	commit(t, map[string]string{
		"absolute/a.yaml": "-> " + temp + "/outside/a.yaml",
		"relative/a.yaml": "-> ../../outside/a.yaml",
		"folder/sub":      "-> ../../outside", "folder/b.yaml": sourcetest.ConfigMap("b"),
		"chain/a.yaml": "-> ../top/../outside/a.yaml", "top": "-> .",
		"inside/a.yaml": "-> ../folder/b.yaml",

		"base/kustomization.yaml":   "resources: [../../outside]",
		"linked/kustomization.yaml": "resources: [../folder/sub]",
		"clone/kustomization.yaml":  "resources: ['file://" + home + "/repo']",
	})
	at := func(path string) git.Repo { return git.Repo{URL: "repo", Paths: []string{path}} }
	for _, path := range []string{"absolute", "relative/a.yaml", "folder", "folder/sub/a.yaml", "chain", "r*/*.yaml", "."} {
		sourcetest.WantError(t, at(path), "leads outside the repository")
	}
	for _, path := range []string{"base", "linked", "clone"} {
		sourcetest.WantError(t, at(path).With(kustomize.Dir), "leads outside the repository")
	}
	sourcetest.WantObjects(t, at("inside"), "b@repo@HEAD//inside/a.yaml:1")
	if left, _ := os.ReadDir(temp); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func TestASubmoduleIsNotPassedOverInSilence(t *testing.T) {
	sourcetest.Isolate(t)
	hash := commit(t, map[string]string{"deploy/a.yaml": sourcetest.ConfigMap("a")})
	run(t, "update-index", "--add", "--cacheinfo", "160000,"+hash+",deploy/vendor")
	run(t, "commit", "--message=submodule")
	for _, path := range []string{"deploy", "d*", "deploy/**/*.yaml", "**/*.yaml", "*/*/*.yaml"} {
		sourcetest.WantError(t, git.Repo{URL: "repo", Paths: []string{path}}, "deploy/vendor: it is a submodule")
	}
	sourcetest.WantObjects(t, git.Repo{URL: "repo", Paths: []string{"*/*.yaml"}}, "a@repo@HEAD//deploy/a.yaml:1")
}

func TestAKustomizationFindsItsBaseInTheRepository(t *testing.T) {
	sourcetest.Isolate(t)
	commit(t, map[string]string{
		"base/a.yaml": sourcetest.ConfigMap("a"), "base/kustomization.yaml": "resources: [a.yaml]",
		"prod/kustomization.yaml": "resources: [../base]\nnameSuffix: -${ENV:=prod}",
	})
	s := git.Repo{URL: "repo", Ref: "main", Paths: []string{"prod"}}.With(kustomize.Dir)
	sourcetest.WantObjects(t, source.Substitute(s, func(string) (string, bool) { return "", false }), "a-prod@repo@main//base/a.yaml:1")
}
