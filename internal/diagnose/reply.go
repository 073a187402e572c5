package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

var notFound = regexp.MustCompile(`could not find the requested resource|\b404\b`)

// replyTrouble takes what is left: the call arrived, and the reply was no good.
func replyTrouble(s *Snapshot, c call) *Finding {
	var f *Finding
	switch {
	case c.failure == "", !s.NoRunActive && c.says(outdated):
		return nil
	case c.says(timedOut):
		f = c.about(BackendTimeout, "the server behind %s takes connections, but does not answer in time", target(c.Endpoint)).
			fix("look at its log and its CPU limit, or raise timeoutSeconds in %s", c.Owner)
	case c.says(notFound):
		path := cmp.Or(c.Path, "/")
		if c.Role == wiring.Aggregated {
			path = fmt.Sprint("/apis/", c.API)
		}
		f = c.about(PathNotFound, "the server behind %s answers 404 for %s", target(c.Endpoint), path).
			fix("the registration and the pods are likely of different releases: apply one release in full, or correct the path in %s", c.Owner)
	case strings.Contains(c.failure, "HTTP response to HTTPS client"), strings.Contains(c.failure, "does not look like a TLS handshake"):
		f = c.about(BackendError, "the server behind %s does not speak TLS on that port", target(c.Endpoint)).
			fix("point the Service's targetPort at the server's TLS port")
	default:
		f = c.about(BackendError, "the server behind %s fails the API server's calls", target(c.Endpoint)).fix("read its log")
	}
	return f.at(event.PartPods)
}

// outdated matches errors that the rules before have found to hold no longer, or to be passing.
var outdated = regexp.MustCompile(`no endpoints available|service "[^"]+" not found|no service port|x509:|unable to load root cert|currently unable to handle|^service unavailable`)
