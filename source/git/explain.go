package git

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// ErrNoRepository is in the chain when there is no repository at an address.
var ErrNoRepository = errors.New("no such repository")

// explain keeps none of a refusal's own words, which may echo the request.
func explain(err error, s server) error {
	text := err.Error()
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return errors.New("the server refused access; " + advice.GitCredentials.String())
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return fmt.Errorf("the server has %w, or your credentials have no access to it", ErrNoRepository)
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return errors.New("the repository has no commits")
	case errors.Is(err, errOtherHost):
		return errOtherHost
	case errors.Is(err, errUnknownHost):
		return errUnknownHost
	case strings.Contains(text, "unable to authenticate"):
		return errors.New("the server accepted none of the SSH keys; add the right one to ssh-agent")
	}
	return fmt.Errorf("cannot fetch the repository: %s", redact.Text(text, s.secrets()))
}
