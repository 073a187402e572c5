package config

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// A file that is read from Git is written by whoever can push there. Its paths stay in its repository,
// and are kept relative to the root, so that a bundle is the same in each checkout.

var (
	webURL      = regexp.MustCompile(`^https?://`)
	registryURL = regexp.MustCompile(`^(https?|oci)://`)
	// gitServer matches the part of a repository's address that names its server.
	gitServer = regexp.MustCompile(`^((https?|ssh|git)://[^/]+/|[\w.-]+@[\w.-]+:)`)
)

// confine refuses a path of a file in Git that leads out of the repository, unless it is a URL of the given form, which may be nil.
func (d *decoder) confine(path string, n *yaml.Node, url *regexp.Regexp) {
	switch {
	case d.Git == "", path == "", url != nil && url.MatchString(path):
	case strings.Contains(path, "://"):
		d.fail(n, "name a path in the repository, or a server", "a file that is read from Git cannot use this kind of address here")
	case filepath.IsAbs(path), !filepath.IsLocal(d.local(path)):
		d.fail(n, "write it relative to this file's folder", "the path leads outside the repository")
	}
}

// confine checks a source of a file in Git, and gives a repository on that file's server the agent's credentials.
func (s *Source) confine(d *decoder, keys members) {
	if d.Git == "" {
		return
	}
	if s.Auth.Password.File+s.Auth.SSHKeyFile != "" {
		d.fail(keys["auth"], "use {env: NAME}, or no auth for a repository on this file's server", "a file that is read from Git cannot take credentials from a file")
	}
	if s.Git != "" {
		if server := gitServer.FindString(s.Git); server == "" {
			d.fail(keys["git"], "give its URL, or use path for what is in this repository", "a file that is read from Git cannot name a local repository")
		} else if s.Auth == (Auth{}) && server == gitServer.FindString(d.Git) {
			s.Auth = d.GitAuth
		}
		return // its files are in its own repository
	}
	if s.Repo != "" && !registryURL.MatchString(s.Repo) {
		d.fail(keys["repo"], "give its URL", "a file that is read from Git cannot name a local chart repository")
	}
	d.confine(s.Path, keys["path"], webURL)
	d.confine(s.Kustomize, keys["kustomize"], nil)
	d.confine(s.Chart, keys["chart"], registryURL)
	d.confine(s.Keyring, keys["keyring"], nil)
	for _, f := range s.namedFiles() {
		d.confine(f.path, f.node(keys), webURL)
	}
}

// confine keeps a file in Git from the agent's files and environment. A refused variable is not read.
func (s *Secret) confine(d *decoder, keys members) {
	if d.confine(s.File, keys["file"], nil); d.Git != "" && s.Env != "" && !slices.Contains(d.AllowEnv, s.Env) {
		d.fail(keys["env"], advice.Pass(advice.AllowEnv)+" with its name to the agent", "a file that is read from Git cannot read this environment variable")
		s.Env = ""
	}
}

// In returns the bundle of a file in Git with its paths in a checkout.
func (b Bundle) In(root string) Bundle {
	b.Variables, b.Sources = maps.Clone(b.Variables), slices.Clone(b.Sources)
	for name, v := range b.Variables {
		v.From.File = under(root, v.From.File)
		b.Variables[name] = v
	}
	for i, s := range b.Sources {
		if s.Git == "" {
			b.Sources[i] = s.in(root)
		}
	}
	return b
}

func (s Source) in(root string) Source {
	s.Path, s.Kustomize, s.Keyring = under(root, s.Path), under(root, s.Kustomize), under(root, s.Keyring)
	if s.Repo == "" {
		s.Chart = under(root, s.Chart)
	}
	s.ValueFiles, s.SetFile, s.Patches = slices.Clone(s.ValueFiles), slices.Clone(s.SetFile), slices.Clone(s.Patches)
	for _, f := range s.namedFiles() {
		f.move(under(root, f.path))
	}
	return s
}

// LocalPath returns the file or folder that a source's objects come from, or "" if they come from a server.
func (s Source) LocalPath() string {
	if path := s.Path + s.Kustomize + s.Chart; s.Repo == "" && !strings.Contains(path, "://") {
		return path
	}
	return ""
}
