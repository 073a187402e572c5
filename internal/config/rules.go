package config

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// shortestInterval keeps a wrong unit from flooding a Git server.
const shortestInterval = 100 * time.Millisecond

func (b *Bundle) finish(d *decoder, keys members) {
	if time.Duration(b.Interval) < shortestInterval {
		d.fail(keys["interval"], "", "interval must be at least %s", shortestInterval)
	}
	for i, text := range b.NoWaitFor {
		if _, err := wiring.ParsePatterns([]string{text}); err != nil {
			d.fail(keys["noWaitFor"].Content[i], "", "an item of noWaitFor must be KIND, KIND/NAME or KIND/NAMESPACE/NAME")
		}
	}
	if list := keys[healthKey]; list != nil {
		d.compileHealthChecks(b.HealthCheckExprs, list)
	}
}

func (k *Kinds) finish(d *decoder, keys members) {
	if len(k.Groups)+len(k.Kinds) == 0 {
		d.fail(keys[""], `write kinds: ["*"] to match all`, "this names neither groups nor kinds")
	}
	d.dropVersions(k.Groups, keys["groups"])
}

func (d *decoder) dropVersions(groups []string, list *yaml.Node) {
	for i, group := range groups {
		if groups[i] = withoutVersion(group); groups[i] != group {
			d.warn(list.Content[i], "version-in-group", "leave the version out", "the API group %q has a version in it, and is read as %q", group, groups[i])
		}
	}
}

func (s *Secret) finish(d *decoder, keys members) {
	s.confine(d, keys)
	s.File = d.local(s.File)
}

func (s *Source) finish(d *decoder, keys members) {
	s.checkAddresses(d, keys)
	s.checkAuth(d, keys)
	s.Auth.SSHKeyFile = d.local(s.Auth.SSHKeyFile)
	s.confine(d, keys)
	s.Path, s.Kustomize = d.local(s.Path), d.local(s.Kustomize)
	if s.Git != "" {
		s.Request = lockfile.Git(s.Git, s.Ref)
	}
	if !isRemote(s.Git) {
		s.Git = d.local(s.Git)
	}
	// Anything else may be a chart's name in a repository that Helm knows.
	if strings.HasPrefix(s.Chart, ".") || strings.HasSuffix(s.Chart, ".tgz") || s.Repo == "" && d.holdsChart(s.Chart) {
		s.Chart = d.local(s.Chart)
	}
	for i, path := range s.Paths {
		s.Paths[i] = d.inRepository(path, keys["paths"].Content[i])
	}
	s.locateFiles(d, keys)
	d.notePlace(s, keys)
}

func (d *decoder) holdsChart(dir string) bool {
	if d.Git != "" { // the agent's own list of Helm repositories is not for it to use
		return true
	}
	_, err := os.Stat(filepath.Join(d.local(dir), "Chart.yaml"))
	return dir != "" && err == nil
}

func (s *Source) checkAddresses(d *decoder, keys members) {
	for key, address := range map[string]string{"git": s.Git, "chart": s.Chart, "repo": s.Repo, "path": s.Path} {
		if _, err := url.Parse(address); err != nil && strings.Contains(address, "://") {
			d.fail(keys[key], "give credentials under auth, or escape them", "%s is not a valid URL", key)
		}
	}
}

func (s *Source) checkAuth(d *decoder, keys members) {
	address := s.Git + s.Path + s.Chart
	if s.Repo != "" {
		address = s.Repo
	}
	overHTTP := strings.HasPrefix(address, "https://") || strings.HasPrefix(address, "http://")
	switch hasPassword := s.Auth.Password != (Secret{}); {
	case hasPassword && !overHTTP:
		d.fail(keys["auth"], "use sshKeyFile for SSH, and HELM_REGISTRY_CONFIG for an OCI registry", "a password has no effect, since the source is not read over HTTPS")
	case s.Auth.Username != "" && !hasPassword:
		d.fail(keys["auth"], "", "a username has no effect without a password")
	case s.Auth.SSHKeyFile != "" && (overHTTP || !isRemote(s.Git)):
		d.fail(keys["auth"], "", "sshKeyFile has no effect, since the source is not a repository that is read over SSH")
	}
}

// inRepository takes a leading slash for the repository's root.
func (d *decoder) inRepository(path string, n *yaml.Node) string {
	path = filepath.Clean("./" + path)
	if !filepath.IsLocal(path) {
		d.fail(n, "write it relative to the repository's root", "the path leads outside the repository")
	} else if !doublestar.ValidatePattern(filepath.ToSlash(path)) {
		d.fail(n, "close each [ and {", "the glob is not valid")
	}
	return path
}
