package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"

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
	case "https", "http", "ssh", "file":
		return r, nil
	}
	return nil, fmt.Errorf("%s: a repository is read over https, http or ssh, or from a local path", r.name)
}

func (r *remote) isLocal() bool { return r.endpoint.Protocol == "file" }

func (r *remote) label() string {
	return strings.TrimSuffix(r.name, "/") + "@" + cmp.Or(r.Ref, "HEAD")
}

// errUnmoved ends a fetch that would bring nothing new.
var errUnmoved = errors.New("the reference has not moved")

// open returns a repository that holds the wanted commit, and its name there.
func (r *remote) open(ctx context.Context) (*gogit.Repository, string, error) {
	if r.isLocal() {
		return r.openLocal()
	}
	s, err := r.newSession(ctx)
	if err != nil {
		return nil, "", err
	}
	defer s.close()
	refs, err := s.list(ctx)
	if errors.Is(err, transport.ErrAuthenticationRequired) && s.askCredentialHelper(ctx) {
		refs, err = s.list(ctx)
	}
	if err != nil {
		return nil, "", s.explain(err)
	}
	name, err := resolve(r.Ref, refs)
	if err != nil {
		return nil, "", err
	}
	if r.tip != "" && r.tip == tipOf(name, refs, r.Ref) {
		return nil, "", errUnmoved
	}
	repository, err := s.fetchRef(ctx, name)
	if err != nil {
		return nil, "", s.explain(err)
	}
	if name == "" {
		r.tip = r.Ref
		return repository, r.Ref, nil
	}
	// The reference may have moved since it was listed.
	fetched, err := repository.Reference(wanted, true)
	if err != nil {
		return nil, "", missingRef(r.Ref)
	}
	r.tip = fetched.Hash().String()
	return repository, wanted, nil
}

// tipOf follows a reference, which may be HEAD, to its hash. With no name, the user gave a commit.
func tipOf(name plumbing.ReferenceName, refs []*plumbing.Reference, commit string) string {
	if name == "" {
		return commit
	}
	for range 5 {
		i := slices.IndexFunc(refs, func(ref *plumbing.Reference) bool { return ref.Name() == name })
		if i < 0 {
			break
		}
		if refs[i].Type() == plumbing.HashReference {
			return refs[i].Hash().String()
		}
		name = refs[i].Target()
	}
	return ""
}

func (r *remote) openLocal() (*gogit.Repository, string, error) {
	repository, err := gogit.PlainOpenWithOptions(r.endpoint.Path, &gogit.PlainOpenOptions{EnableDotGitCommonDir: true})
	if errors.Is(err, gogit.ErrRepositoryNotExists) {
		return nil, "", renamedError{"there is no Git repository at this path; name the repository's root", ErrNoRepository}
	} else if err != nil {
		return nil, "", err
	}
	var refs []*plumbing.Reference
	iterator, err := repository.References()
	if err == nil {
		err = iterator.ForEach(func(ref *plumbing.Reference) error { refs = append(refs, ref); return nil })
	}
	if err != nil {
		return nil, "", err
	}
	name, err := resolve(r.Ref, refs)
	tip := tipOf(name, refs, r.Ref)
	if err == nil && tip != "" && tip == r.tip {
		err = errUnmoved
	}
	r.tip = tip
	return repository, cmp.Or(name.String(), r.Ref), err
}
