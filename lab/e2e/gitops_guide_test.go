package e2e

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/flux"
)

// gitopsGuide returns the guide's YAML blocks that hold a text.
func gitopsGuide(t *testing.T, text string) []string {
	var blocks []string
	for _, block := range strings.Split(string(labRead(t, filepath.Join(checkoutDir(), "docs", "guides", "gitops.md"))), "```yaml\n")[1:] {
		if block, _, _ = strings.Cut(block, "```"); strings.Contains(block, text) {
			blocks = append(blocks, block)
		}
	}
	if len(blocks) == 0 {
		t.Fatalf("no block of the guide holds %q", text)
	}
	return blocks
}

func TestTheGitOpsGuideFitsFluxsTypes(t *testing.T) {
	t.Parallel()
	var kinds []string
	for _, object := range upgradeObjects(t, strings.Join(gitopsGuide(t, "toolkit.fluxcd.io/v"), "---\n")) {
		if _, err := flux.Decode(object); err != nil {
			t.Errorf("%s %s: %v", object.GetKind(), object.GetName(), err)
		}
		object.Object["spec"].(map[string]any)["misspelt"] = true
		if _, err := flux.Decode(object); err == nil {
			t.Errorf("%s passes with a misspelt field", object.GetKind())
		}
		kinds = append(kinds, object.GetKind())
	}
	if !slices.Contains(kinds, "HelmRelease") {
		t.Errorf("the guide has %v, and no HelmRelease", kinds)
	}
}

func TestTheGitOpsGuidesAgentRecipesRun(t *testing.T) {
	t.Parallel()
	onlyInSweep(t)
	for bundle, recipe := range map[string]struct{ block, repository, folder string }{
		"cert-manager": {"bundles:", "platform/cluster", "cert-manager"},
		"team-config":  {"manifest_projects:", "team/config", "manifests"},
	} {
		t.Run(bundle, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, fresh(t, lab.Options{}))
			server, err := url.Parse(s.git.URL)
			labCheck(t, err)
			server.User = url.UserPassword("git", gitPassword)
			s.write("agent.yaml", strings.ReplaceAll(gitopsGuide(t, recipe.block)[0], "https://git.example.com", server.String()))
			hash, err := s.git.Commit(recipe.repository, map[string]string{
				recipe.folder + "/cert-manager.yaml": string(certmanagerManifest(t, certchart.Version)),
				recipe.folder + "/issuers.yaml":      gitopsGuide(t, "kind: Certificate")[0],
			})
			labCheck(t, err)
			if bundle == "team-config" {
				s.start("--git-base", s.git.URL, "--git-token-file", filepath.Join(s.dir, "token"))
			} else {
				s.start()
			}
			s.await(bundle, event.SyncReady, hash)
			certmanagerIssued(t, s.cluster, "default", "web-tls")
		})
	}
}
