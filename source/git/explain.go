package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// ErrNoRepository is in the chain when there is no repository at an address.
var ErrNoRepository = errors.New("no such repository")

// plainCause unwraps what go-git hides from errors.As, and drops the address.
func plainCause(err error) error {
	if err == nil {
		return nil
	}
	if unexpected, ok := errors.AsType[*plumbing.UnexpectedError](err); ok {
		err = unexpected.Err
	}
	if refusal, ok := errors.AsType[*githttp.Err](err); ok {
		return &fetch.StatusError{Code: refusal.StatusCode()}
	}
	return fetch.WithoutURL(err)
}

// explain keeps none of a refusal's own words, which may echo the request.
func (s *session) explain(err error) error {
	text := err.Error()
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return errors.New("the server refused access; " + advice.GitCredentials.String())
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return fmt.Errorf("the server has %w, or hides it from these credentials", ErrNoRepository)
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return errors.New("the repository has no commits")
	case strings.Contains(text, "knownhosts: key mismatch"):
		return errors.New("the server's SSH host key differs from the one in known_hosts; find out why before you replace it")
	case strings.Contains(text, "knownhosts: key is unknown"), strings.Contains(text, "known_hosts"):
		return errors.New("the server's SSH host key is not known; verify it, and add it to ~/.ssh/known_hosts or the file that SSH_KNOWN_HOSTS names")
	case strings.Contains(text, "unable to authenticate"):
		return errors.New("the server accepted none of the SSH keys; add the right one to ssh-agent")
	}
	return fmt.Errorf("cannot fetch the repository: %s", redact.Text(text, s.credentials()))
}

func (s *session) credentials() []string {
	values := []string{s.endpoint.Password}
	if s.endpoint.Protocol != "ssh" { // a token may stand in for the user, or be in the query
		_, query, _ := strings.Cut(s.URL, "?")
		values = append(values, s.endpoint.User, query)
	}
	if basic, ok := s.auth.(*githttp.BasicAuth); ok {
		values = append(values, basic.Password)
	}
	return values
}
