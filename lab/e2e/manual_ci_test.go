package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/manual"
)

// ciBlock returns the job of the guide that starts with a comment.
func ciBlock(t *testing.T, comment string) string {
	pages, err := manual.Pages(checkoutDir())
	labCheck(t, err)
	for _, block := range pages[slices.IndexFunc(pages, func(page manual.Page) bool { return page.Path == "docs/guides/ci.md" })].Blocks {
		if strings.HasPrefix(block.Text, "# "+comment+"\n") {
			return block.Text
		}
	}
	t.Fatalf("the guide has no %s", comment)
	return ""
}

const (
	ciWorkflow = ".github/workflows/slipway.yml"
	ciPipeline = ".gitlab-ci.yml"
	ciForFlux  = ", for Flux"
)

func TestTheManualsWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("actionlint"); err != nil {
		t.Skip("needs actionlint on the PATH")
	}
	for _, name := range []string{ciWorkflow, ciWorkflow + ciForFlux} {
		lint := exec.CommandContext(t.Context(), "actionlint", "-")
		lint.Stdin = strings.NewReader(ciBlock(t, name))
		if output, err := lint.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
}

// TestTheManualsJobsRun runs each job on a change that is sound, and on one that has a fault. They need no cluster.
func TestTheManualsJobsRun(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"git", "jq", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("needs %s on the PATH", program)
		}
	}
	for variant, repository := range map[string]string{"": "slipway.txtar", ciForFlux: "flux.txtar"} {
		for name, run := range map[string]func(*ciRunner, string) bool{ciWorkflow: (*ciRunner).github, ciPipeline: (*ciRunner).gitlab} {
			t.Run(name+variant, func(t *testing.T) {
				r := newCIRunner(t)
				files, err := txtar.ParseFile(filepath.Join("ci_repositories", repository))
				labCheck(t, err)
				r.commit(files, "base/")
				r.commit(files, "sound/")
				if !run(r, variant) {
					t.Fatal("the job fails on a sound change")
				}
				for want := range strings.Lines(string(files.Comment)) {
					if text, unwanted := strings.CutPrefix(strings.TrimSpace(want), "! "); strings.Contains(r.comment(), text) == unwanted {
						t.Errorf("the comment does not fit %q:\n%s", want, r.comment())
					}
				}
				if r.commit(files, "faulty/"); run(r, variant) || !strings.Contains(r.comment(), "dataa") {
					t.Errorf("the job passes a fault, or does not name it:\n%s", r.comment())
				}
			})
		}
	}
}

// A ciRunner stands in for a CI system, with one repository.
type ciRunner struct {
	t         *testing.T
	home, dir string
	env       []string
}

func newCIRunner(t *testing.T) *ciRunner {
	r := &ciRunner{t: t, home: t.TempDir(), dir: t.TempDir()}
	notes := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/projects/1/merge_requests/2/notes" || os.WriteFile(filepath.Join(r.home, "comment"), []byte(request.FormValue("body")), 0o600) != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	t.Cleanup(notes.Close)
	r.env = []string{
		"PATH=" + r.home + "/bin:" + os.Getenv("PATH"), "HOME=" + r.home, "TMPDIR=" + r.home, "BUILT=" + slipwayBinary(t), "CHECKOUT=" + checkoutDir(),
		"SLIPWAY_REPO=" + r.home + "/slipway", "SLIPWAY_COMMIT=main", "GITHUB_STEP_SUMMARY=" + r.home + "/summary", "FORK=false", "PULL_REQUEST=2",
		"CI_API_V4_URL=" + notes.URL, "CI_MERGE_REQUEST_PROJECT_ID=1", "CI_MERGE_REQUEST_IID=2", "CI_PROJECT_DIR=" + r.dir, "COMMENT_TOKEN=token",
	}
	// Slipway's repository is cut down to what the jobs use, and go installs the binary that is already built.
	r.must(`git config --global user.name test; git config --global user.email test@example.test; git init -q -b main
		cd; mkdir -p bin slipway/cmd/slipway slipway/examples; touch slipway/cmd/slipway/main.go; cp -r "$CHECKOUT/examples/ci" slipway/examples
		git -C slipway init -q -b main; git -C slipway add .; git -C slipway commit -qm all
		printf '#!/bin/sh\ntest "$1 $3" = "-C install" && test -d "$2/$4" && ln -sf "$BUILT" ~/bin/slipway\n' >bin/go
		printf '#!/bin/sh\ntest "$1 $2 $3 $4" = "pr comment 2 --body-file" && cp "$5" ~/comment\n' >bin/gh
		chmod +x bin/*`)
	return r
}

func (r *ciRunner) shell(script string) bool {
	cmd := exec.CommandContext(r.t.Context(), "bash", "-e", "-c", script)
	cmd.Dir, cmd.Env = r.dir, r.env
	output, err := cmd.CombinedOutput()
	r.t.Logf("%s\n%s%v", script, output, err)
	return err == nil
}

func (r *ciRunner) must(script string) {
	if !r.shell(script) {
		r.t.FailNow()
	}
}

// commit commits the files of an archive that are in one of its folders, on a clean working tree.
func (r *ciRunner) commit(files *txtar.Archive, folder string) {
	r.must("git clean -qfd; rm -f ~/comment ~/bin/slipway")
	for _, f := range files.Files {
		if name, found := strings.CutPrefix(f.Name, folder); found {
			labCheck(r.t, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o700))
			labCheck(r.t, os.WriteFile(filepath.Join(r.dir, name), f.Data, 0o600))
		}
	}
	r.must("git add .; git commit -qm change")
}

func (r *ciRunner) comment() string { return string(labRead(r.t, filepath.Join(r.home, "comment"))) }

// github runs a workflow's commands, and reports whether it passes. After a failure it runs only the steps that have a condition.
func (r *ciRunner) github(variant string) bool {
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ If, Run string } }
	}
	labCheck(r.t, yaml.Unmarshal([]byte(ciBlock(r.t, ciWorkflow+variant)), &workflow))
	r.env = append(r.env, "RUNNER_TEMP="+r.t.TempDir())
	passes := true
	for _, step := range workflow.Jobs["review"].Steps {
		if step.Run != "" && (passes || step.If != "") {
			passes = r.shell(step.Run) && passes
		}
	}
	return passes
}

// gitlab runs a job's commands, and reports whether it passes.
func (r *ciRunner) gitlab(variant string) bool {
	var pipeline struct {
		Slipway struct {
			Before []string `json:"before_script"`
			Script []string
			After  []string `json:"after_script"`
		}
	}
	for _, name := range []string{ciPipeline, ciPipeline + variant} {
		labCheck(r.t, yaml.Unmarshal([]byte(ciBlock(r.t, name)), &pipeline))
	}
	job := pipeline.Slipway
	passes := r.shell(strings.Join(slices.Concat([]string{"CI_MERGE_REQUEST_DIFF_BASE_SHA=$(git rev-parse HEAD^)"}, job.Before, job.Script), "\n"))
	r.must(strings.Join(job.After, "\n"))
	return passes
}
