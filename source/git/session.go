package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// The limits are on whole exchanges, since a server may be silent while it packs.
const (
	listTimeout  = 30 * time.Second
	fetchTimeout = 5 * time.Minute
)

// uploadPack is the program on a server that lists references and sends objects.
const uploadPack = "git-upload-pack"

// A server is one way to reach a remote repository. go-git's own clients are not used:
// they hide multi_ack, which Azure DevOps requires, and take their settings from globals.
type server interface {
	// connect starts an exchange, which ends with ctx.
	connect(ctx context.Context) (connection, error)
	// secrets returns the credentials that it sends.
	secrets() []string
}

// A connection is one exchange with git-upload-pack.
type connection struct {
	// advertisement lists the references and the capabilities.
	advertisement io.Reader
	// ask sends the exchange's one request, and returns the answer.
	ask func(request []byte) (io.Reader, error)
	// complaint, if set, says why the server advertised nothing.
	complaint func() error
}

func newServer(ctx context.Context, address string, endpoint *transport.Endpoint, keyFile string) (server, error) {
	switch endpoint.Protocol {
	case "ssh":
		return newSSHServer(ctx, endpoint, keyFile)
	case "git":
		return daemon{endpoint}, nil
	}
	return newWebServer(ctx, address)
}

// exchange connects, and hands what the server advertises to use. It tries again after a fault that may clear.
func exchange[T any](ctx context.Context, s server, timeout time.Duration, use func(connection, *packp.AdvRefs) (T, error)) (value T, err error) {
	err = fetch.Patient().Do(ctx, func() (err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the server did not finish answering in %s", timeout))
		defer cancel()
		value, err = fetch.Await(ctx, func() (none T, _ error) {
			c, err := s.connect(ctx)
			if err != nil {
				return none, err
			}
			advertised, err := c.advertised()
			if err != nil {
				return none, err
			}
			return use(c, advertised)
		})
		return fetch.WithoutURL(err)
	})
	return value, err
}

func (c connection) advertised() (*packp.AdvRefs, error) {
	advertised := packp.NewAdvRefs()
	switch err := advertised.Decode(c.advertisement); {
	case errors.Is(err, packp.ErrEmptyAdvRefs), err == nil && advertised.IsEmpty():
		return nil, transport.ErrEmptyRemoteRepository
	case errors.Is(err, packp.ErrEmptyInput) && c.complaint != nil:
		return nil, c.complaint()
	default:
		return advertised, err
	}
}

func referencesOf(advertised *packp.AdvRefs) references {
	return func(name string) (plumbing.Hash, bool) {
		if name == plumbing.HEAD.String() && advertised.Head != nil {
			return *advertised.Head, true
		}
		hash, ok := advertised.References[name]
		return hash, ok
	}
}

// fetchRevision fetches one commit if the server allows, and else the history of all branches and tags.
func fetchRevision(ctx context.Context, s server, revision string) (*memory.Storage, error) {
	if plumbing.IsHash(revision) {
		objects, err := exchange(ctx, s, fetchTimeout, func(c connection, advertised *packp.AdvRefs) (*memory.Storage, error) {
			return c.fetch(advertised, []plumbing.Hash{plumbing.NewHash(revision)}, 1)
		})
		if !errors.Is(err, errNotServed) {
			return objects, err
		}
	}
	return exchange(ctx, s, fetchTimeout, func(c connection, advertised *packp.AdvRefs) (*memory.Storage, error) {
		var tips []plumbing.Hash
		for name, hash := range advertised.References {
			if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
				tips = append(tips, hash)
			}
		}
		return c.fetch(advertised, tips, 0)
	})
}

// errNotServed means that the server does not send a commit by itself that no reference points at.
var errNotServed = errors.New("the server does not serve single commits")

// fetch returns the wanted objects with their history to a depth, or with 0 all of it.
func (c connection) fetch(advertised *packp.AdvRefs, wants []plumbing.Hash, depth int) (*memory.Storage, error) {
	isTip := depth == 0 || slices.Contains(slices.Collect(maps.Values(advertised.References)), wants[0]) || advertised.Head != nil && *advertised.Head == wants[0]
	if !isTip && !advertised.Capabilities.Supports(capability.AllowReachableSHA1InWant) && !advertised.Capabilities.Supports(capability.AllowTipSHA1InWant) {
		return nil, errNotServed
	}
	objects, err := c.receive(newRequest(advertised.Capabilities, wants, depth))
	if err != nil && !isTip && !errors.Is(err, errTooLarge) {
		return nil, errNotServed
	}
	return objects, err
}

func newRequest(offered *capability.List, wants []plumbing.Hash, depth int) *packp.UploadPackRequest {
	request := packp.NewUploadPackRequestFromCapabilities(offered)
	request.Wants = wants
	request.Capabilities.Delete(capability.ThinPack)
	if offered.Supports(capability.NoProgress) {
		_ = request.Capabilities.Set(capability.NoProgress) // only a capability's arguments can be wrong
	}
	if depth > 0 && offered.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(depth)
		_ = request.Capabilities.Set(capability.Shallow)
	}
	return request
}

// receive sends a request that offers no objects, so that there is nothing to negotiate.
func (c connection) receive(request *packp.UploadPackRequest) (*memory.Storage, error) {
	var body bytes.Buffer
	if err := errors.Join(request.UploadRequest.Encode(&body), pktline.NewEncoder(&body).EncodeString("done\n")); err != nil {
		return nil, err
	}
	answer, err := c.ask(body.Bytes())
	if err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	if err := response.Decode(io.NopCloser(answer)); err != nil {
		return nil, err
	}
	switch {
	case request.Capabilities.Supports(capability.Sideband64k):
		return unpack(sideband.NewDemuxer(sideband.Sideband64k, response))
	case request.Capabilities.Supports(capability.Sideband):
		return unpack(sideband.NewDemuxer(sideband.Sideband, response))
	}
	return unpack(response)
}
