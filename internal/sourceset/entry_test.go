package sourceset

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/git"
)

// faultyRepository makes the working directory a repository of sources that each have a fault.
func faultyRepository(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git on the PATH")
	}
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	const chart = "{apiVersion: v2, name: app, version: 1.0.0"
	for name, text := range map[string]string{
		"repo/empty/README.md": "", "repo/unset.yaml": "kind: ${UNSET}", "repo/values.yaml": "a: ${UNSET}", "repo/lost/kustomization.yaml": "resources: [gone.yaml]",
		"repo/chart/Chart.yaml": chart + "}", "repo/chart/templates/a.yaml": `{{ fail "no" }}`,
		"repo/parent/Chart.yaml": chart + `, dependencies: [{name: sub, repository: "file://../gone"}]}`,
	} {
		if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	for _, args := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit --message=first"} {
		if output, err := exec.CommandContext(t.Context(), "git", strings.Fields("-C repo "+args)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, output)
		}
	}
}

func TestProblemsNameFilesFromTheFolderOrTheRepository(t *testing.T) {
	faultyRepository(t)
	options := config.Options{Path: "slipway.yaml"}
	checkout := func(ctx context.Context, s config.Source) (*git.Checkout, error) {
		signed, err := Sign(s.Auth, s.Git)
		if err != nil {
			return nil, err
		}
		c, err := git.Repo{URL: signed}.Checkout(ctx, nil)
		if err == nil {
			t.Cleanup(func() { _ = c.Close() })
		}
		return c, err
	}
	const password, unread = "auth: {password: {file: token}}", "cannot read the password for https://example.invalid/a: open token: "
	for bundle, want := range map[string]string{
		"sources: [{path: gone.yaml}]":                                "gone.yaml: no such file",
		"sources: [{path: repo/empty}]":                               "repo/empty: the directory holds no",
		"sources: [{path: gone/*.yaml}]":                              "gone/*.yaml: the glob matches no file: gone: no such file",
		"substitute: true, sources: [{path: repo/unset.yaml}]":        "repo/unset.yaml:1: the variable UNSET",
		"sources: [{kustomize: repo/empty}]":                          "repo/empty: there is no kustomization.yaml",
		"sources: [{chart: ./gone}]":                                  "gone: there is no such folder or archive",
		"sources: [{chart: ./repo/chart}]":                            "repo/chart/templates/a.yaml:1: the chart does not render",
		"sources: [{chart: ./repo/chart, setFile: [a=repo]}]":         "⟦=SetFile⟧: repo: this is a folder",
		"sources: [{chart: ./repo/parent}]":                           "repo/parent: dependency sub: there is no folder repo/gone",
		"sources: [{path: repo/unset.yaml, patches: [{path: repo}]}]": "repo: this is a folder or a glob",
		"sources: [{git: ./repo/empty}]":                              "repo/empty: there is no Git repository",
		"sources: [{git: ./repo, paths: [gone]}]":                     "repo@HEAD//gone: no such file",
		"sources: [{git: ./repo, paths: [chart]}]":                    "repo@HEAD//chart/templates/a.yaml:1: the chart does not render",
		"sources: [{git: ./repo, paths: [parent]}]":                   "repo@HEAD//parent: dependency sub: there is no folder repo@HEAD//gone",
		"sources: [{git: ./repo, paths: [lost]}]":                     "repo@HEAD//lost/kustomization.yaml: ",

		"sources: [{path: 'https://example.invalid/a', " + password + "}]":                       unread,
		"sources: [{git: 'https://example.invalid/a', " + password + "}]":                        unread,
		"substitute: true, variables: {A: {file: a}}, sources: [{path: repo/unset.yaml}]":        "cannot read the variable A: open a: ",
		"variables: {A: b}, sources: [{git: ./repo, paths: [chart], valueFiles: [values.yaml]}]": "repo@HEAD//values.yaml:1: the variable UNSET",
	} {
		parsed, problems := config.Parse([]byte("bundles: [{name: web, "+bundle+"}]"), options)
		if problems != nil {
			t.Errorf("%s: %v", bundle, problems)
			continue
		}
		b := &parsed.Bundles[0]
		_, err := Entry{Bundle: b, Dir: options.Dir(), Checkout: checkout}.Open(b.Sources[0]).Read(t.Context(), source.Target{Bundle: b.Name})
		got := input.ProblemsOf(err).Error()
		if !strings.HasPrefix(got, want) || strings.Contains(got, "slipway-git-") {
			t.Errorf("%s:\ngot  %s\nwant %s", bundle, got, want)
		}
	}
}
