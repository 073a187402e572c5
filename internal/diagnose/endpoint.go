package diagnose

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A call is an endpoint, and the API server's error in calling it if there is one.
type call struct {
	wiring.Endpoint
	failure string
	// hung is true if Slipway stopped waiting for the call. The failure is then Slipway's own account of that.
	hung bool
}

// Endpoint follows the chain from an endpoint that does not answer to the root
// cause. The failure is the API server's error, or "" if it was not called. The
// result is nil while every link is healthy or on its way.
func Endpoint(s *Snapshot, e wiring.Endpoint, failure string) *Finding {
	return trace(s, call{Endpoint: e, failure: failure})
}

func trace(s *Snapshot, c call) *Finding {
	e := c.Endpoint
	return s.follow(linkOf(e), func() *Finding {
		if e.Role == wiring.Aggregated && (c.failure == "" || c.says(bareUnavailable)) {
			c.failure = cmp.Or(s.unavailable(c), c.failure)
		}
		if f := first(s, c, serviceMissing, viaAggregatedAPI, portMissing, noBackend); f != nil {
			return f
		}
		if !s.NoRunActive && !s.backend(e).serves() {
			// Its pods are starting. What will keep the CA away can be told already.
			return first(s, c, injectorsDown)
		}
		return first(s, c, networkTrouble, caTrouble, certificateTrouble, replyTrouble)
	})
}

// failedCheck matches both errors of the aggregator's discovery check: a request that failed, and one that it gave up on.
var failedCheck = regexp.MustCompile(`^failing or missing response|^timed out waiting for`)

// unavailable returns the error of the API server's own check of an aggregated API, which it keeps from clients.
// If the call was turned away, that check may have failed only since the APIService was read.
func (s *Snapshot) unavailable(c call) string {
	owner, _ := s.get(c.Owner)
	if message := checkFailure(owner); message != "" || !c.says(bareUnavailable) {
		return message
	}
	if again, _ := ask(s, List{Ref: kube.In(kinds.APIService, ""), Filter: kube.Named(c.Owner.Name)}); len(again) > 0 {
		return checkFailure(again[0])
	}
	return ""
}

func checkFailure(apiService *object) string {
	if apiService != nil {
		if status, words := ready.Condition(apiService, "Available"); status == "False" && failedCheck.MatchString(words) {
			return words
		}
	}
	return ""
}

func linkOf(e wiring.Endpoint) string { return e.Owner.String() + " " + e.Name }

// traceReported traces a failure that a controller reported some time ago. Outside a run it asks afresh.
func traceReported(s *Snapshot, e wiring.Endpoint, failure string) *Finding {
	if s.NoRunActive {
		// An error in answer to a probe is no fault by itself, but it confirms one that a real request met.
		if f, outcome := probed(s, e); f != nil || outcome.Outcome != Answered || outcome.Message == "" {
			return f
		}
	}
	return Endpoint(s, e, failure)
}

// Failure is like Endpoint, for an error that names a dead admission or conversion webhook.
func Failure(s *Snapshot, fault kube.Fault) *Finding {
	e, ok := wiring.Endpoint{}, false
	if !fault.Converts.Empty() {
		e, ok = s.converterOf(fault.Converts)
	} else if fault.Class == kube.WebhookDown {
		e, ok = s.webhookOf(fault)
	}
	if !ok {
		return nil
	}
	return traceReported(s, e, fault.Message)
}

// webhookOf tells webhooks of one name apart by the address in the error.
func (s *Snapshot) webhookOf(fault kube.Fault) (wiring.Endpoint, bool) {
	all, _ := ask(s, Registered{})
	named := filter(all, func(e wiring.Endpoint) bool { return e.Name == fault.Webhook })
	if len(named) == 0 {
		return wiring.Endpoint{}, false
	}
	at := slices.IndexFunc(named, func(e wiring.Endpoint) bool {
		return strings.Contains(fault.Message, "//"+hostOf(e)) && strings.Contains(fault.Message, e.Path+"?")
	})
	return named[max(at, 0)], true
}

func (s *Snapshot) converterOf(gk schema.GroupKind) (wiring.Endpoint, bool) {
	// The kind of a list is named where a whole list failed to convert.
	for _, kind := range []string{gk.Kind, strings.TrimSuffix(gk.Kind, "List")} {
		if resource, ok := s.catalog().Preferred(schema.GroupKind{Group: gk.Group, Kind: kind}); ok {
			return s.endpointOf(wiring.IDOf(kinds.CRD, "", resource.String()))
		}
	}
	return wiring.Endpoint{}, false
}

// endpointOf returns the one endpoint of a CRD or an APIService.
func (s *Snapshot) endpointOf(id manifest.ID) (wiring.Endpoint, bool) {
	owner, _ := s.get(id)
	if endpoints := wiring.Endpoints(owner); len(endpoints) > 0 {
		return endpoints[0], true
	}
	return wiring.Endpoint{}, false
}

// viaAggregatedAPI follows a webhook that calls back into the API server.
func viaAggregatedAPI(s *Snapshot, c call) *Finding {
	via, ok := c.Via()
	if !ok {
		return nil
	}
	if api, ok := s.endpointOf(via); ok {
		return traceReported(s, api, "")
	}
	return nil
}

// hostOf returns the name for which the API server expects a certificate.
func hostOf(e wiring.Endpoint) string {
	if address, err := url.Parse(e.URL); err == nil && e.URL != "" {
		return address.Hostname()
	}
	return e.Service.Name + "." + e.Service.Namespace + ".svc"
}

// target names where an endpoint is served, which many endpoints may share.
func target(e wiring.Endpoint) string {
	if e.URL != "" {
		return hostOf(e)
	}
	return e.Service.String()
}

// about starts a finding that lies at an endpoint's server, and so is the same for all who call that.
func (c call) about(id ID, format string, args ...any) *Finding {
	return found(id, cmp.Or(c.Service, c.Owner), format, args...).rootedIn(target(c.Endpoint)).because(c.failure)
}
