package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// go-git reports no progress to time, so the limits are on whole exchanges.
const (
	listTimeout  = 30 * time.Second
	fetchTimeout = 5 * time.Minute
)

// A session holds what the requests to one server share.
type session struct {
	*remote
	auth     transport.AuthMethod
	caBundle []byte
	close    func()
}

func (r *remote) newSession(ctx context.Context) (s *session, err error) {
	s = &session{remote: r, close: func() {}}
	if r.endpoint.Protocol == "ssh" {
		return s, s.useSSHKeys(ctx)
	}
	if path := os.Getenv("GIT_SSL_CAINFO"); path != "" {
		if s.caBundle, err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("GIT_SSL_CAINFO: %w", err)
		}
	}
	return s, nil
}

func (s *session) origin() *config.RemoteConfig {
	return &config.RemoteConfig{Name: "origin", URLs: []string{s.URL}}
}

func (s *session) list(ctx context.Context) ([]*plumbing.Reference, error) {
	options := &gogit.ListOptions{Auth: s.auth, CABundle: s.caBundle}
	return attempt(ctx, listTimeout, func(ctx context.Context) ([]*plumbing.Reference, error) {
		return gogit.NewRemote(memory.NewStorage(), s.origin()).ListContext(ctx, options)
	})
}

// wanted is the local name of the one reference that is fetched.
const wanted = "refs/wanted"

// fetchRef fetches one commit if the server allows, and else the history of
// all branches and tags.
func (s *session) fetchRef(ctx context.Context, name plumbing.ReferenceName) (*gogit.Repository, error) {
	if name != "" {
		return s.fetch(ctx, 1, config.RefSpec("+"+name+":"+wanted))
	}
	if plumbing.IsHash(s.Ref) {
		if repository, err := s.fetch(ctx, 1, config.RefSpec(s.Ref+":"+wanted)); err == nil || errors.Is(err, errTooLarge) {
			return repository, err
		}
	}
	// Under these names no branch can pass for a short hash.
	return s.fetch(ctx, 0, "+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*")
}

func (s *session) fetch(ctx context.Context, depth int, specs ...config.RefSpec) (*gogit.Repository, error) {
	return attempt(ctx, fetchTimeout, func(ctx context.Context) (*gogit.Repository, error) {
		store := boundedStorage{memory.NewStorage()}
		repository, err := gogit.Init(store, nil)
		if err != nil {
			return nil, err
		}
		return repository, gogit.NewRemote(store, s.origin()).FetchContext(ctx, &gogit.FetchOptions{
			RefSpecs: specs, Depth: depth, Tags: gogit.NoTags, Auth: s.auth, CABundle: s.caBundle,
		})
	})
}

// attempt abandons an exchange that is late: an SSH handshake heeds no context.
func attempt[T any](ctx context.Context, timeout time.Duration, exchange func(context.Context) (T, error)) (value T, err error) {
	err = fetch.Patient().Do(ctx, func() (err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the server did not finish answering in %s", timeout))
		defer cancel()
		value, err = fetch.Await(ctx, func() (T, error) { return exchange(ctx) })
		return plainCause(err)
	})
	return value, err
}
