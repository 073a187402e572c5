package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// A remote is a Repo whose address has been understood.
type remote struct {
	Repo
	endpoint *transport.Endpoint
	// name is the address without credentials.
	name string
	// tip is what the reference pointed at when it was last looked up: a commit, or an annotated tag.
	tip string
	// commit is the commit that was last loaded.
	commit string
}

func newRemote(repo Repo) (*remote, error) {
	repo.URL = strings.TrimSpace(repo.URL)
	if repo.URL == "" {
		return nil, errors.New("the repository's address is empty: give a URL or a local path")
	}
	r := &remote{Repo: repo, name: repo.URL}
	if strings.Contains(repo.URL, "://") {
		u, err := fetch.ParseURL(repo.URL)
		if err != nil {
			return nil, err
		}
		r.name = fetch.Name(u)
	}
	var err error
	if r.endpoint, err = transport.NewEndpoint(repo.URL); err != nil {
		return nil, fmt.Errorf("%s: this is not the address of a repository", r.name)
	}
	switch r.endpoint.Protocol {
	case "https", "http", "ssh", "git", "file":
		return r, nil
	}
	return nil, fmt.Errorf("%s: a repository is read over https, http, ssh or git, or from a local path", r.name)
}

func (r *remote) isLocal() bool { return r.endpoint.Protocol == "file" }

func (r *remote) label() string {
	return strings.TrimSuffix(r.name, "/") + "@" + cmp.Or(r.Ref, "HEAD")
}

// failure puts the repository's name before an error.
func (r *remote) failure(ctx context.Context, err error) error {
	return fmt.Errorf("%s: %w", source.NameOf(ctx, r.name), err)
}

// errUnmoved ends a fetch that would bring nothing new.
var errUnmoved = errors.New("the reference has not moved")

// open returns a storage that holds the wanted commit, and leaves in r.tip what leads to it.
func (r *remote) open(ctx context.Context) (storage.Storer, error) {
	address, endpoint := r.rewritten(ctx)
	if endpoint.Protocol == "file" {
		c, err := openClone(endpoint.Path)
		if err != nil {
			return nil, err
		}
		return c, r.follow(c.reference)
	}
	s, advertised, err := r.list(ctx, address, endpoint)
	if err != nil {
		return nil, err
	}
	if err := r.follow(referencesOf(advertised)); err != nil {
		return nil, err
	}
	objects, err := fetchRevision(ctx, s, r.tip)
	if err != nil {
		return nil, explain(err, s)
	}
	return objects, nil
}

// list returns the server at an address, with the credentials that it asked for, and the references that it has.
func (r *remote) list(ctx context.Context, address string, endpoint *transport.Endpoint) (server, *packp.AdvRefs, error) {
	s, err := newServer(ctx, address, endpoint, r.KeyFile)
	if err != nil {
		return nil, nil, err
	}
	keep := func(_ connection, advertised *packp.AdvRefs) (*packp.AdvRefs, error) { return advertised, nil }
	advertised, err := exchange(ctx, s, listTimeout, keep)
	if web, ok := s.(*webServer); ok && errors.Is(err, transport.ErrAuthenticationRequired) && web.findCredentials(ctx) {
		advertised, err = exchange(ctx, s, listTimeout, keep)
	}
	if err != nil {
		return nil, nil, explain(err, s)
	}
	return s, advertised, nil
}

// follow moves r.tip to where the reference points now.
func (r *remote) follow(refs references) error {
	tip, err := refs.resolve(r.Ref)
	if err == nil && tip == r.tip {
		return errUnmoved
	}
	r.tip = tip
	return err
}

// rewritten returns the address that Git's url.*.insteadOf settings put in place of r's.
func (r *remote) rewritten(ctx context.Context) (string, *transport.Endpoint) {
	// Credentials must not show among a program's arguments.
	if r.isLocal() || r.endpoint.Password != "" || r.endpoint.Protocol != "ssh" && r.name != r.URL {
		return r.URL, r.endpoint
	}
	address := askGit(ctx, "", "ls-remote", "--get-url", "--", r.URL)
	if endpoint, err := transport.NewEndpoint(address); err == nil && address != "" {
		return address, endpoint
	}
	return r.URL, r.endpoint
}
