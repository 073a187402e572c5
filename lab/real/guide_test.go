package real

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/manual"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/internal/build"
)

const checkout = "../.."

// guideBlock returns the first block of code in a language from a page of docs/guides. The
// chart from cert-manager's Go module takes the place of the one in its registry.
func guideBlock(t testing.TB, guide, language string) string {
	t.Helper()
	pages, err := manual.Pages(checkout)
	check(t, err)
	chart, err := certchart.Dir(t.Context(), t.TempDir(), certchart.Version)
	check(t, err)
	for _, page := range pages {
		for _, block := range page.Blocks {
			if filepath.Base(page.Path) == guide+".md" && block.Language == language {
				return strings.ReplaceAll(block.Text, "slipway install cert-manager", "slipway install cert-manager --from "+chart)
			}
		}
	}
	t.Fatalf("the guide %s has no block of %s", guide, language)
	return ""
}

// shell runs a script as the administrator, with this checkout's command on the PATH, and returns what it printed.
func (s *scene) shell(dir, script string) string {
	s.Helper()
	// The go command links it only if its source has changed.
	bin, err := filepath.Abs(filepath.Join(checkout, "bin", "e2e"))
	check(s, err)
	compile := exec.CommandContext(s.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(bin, "slipway"), "./cmd/slipway")
	compile.Dir = checkout
	output(s, compile)

	cmd := exec.CommandContext(s.Context(), "sh", "-e", "-c", "exec 2>&1\n"+script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), build.StaticEnv()...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+s.user.Kubeconfig, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	return output(s, cmd)
}
