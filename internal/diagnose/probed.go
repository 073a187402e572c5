package diagnose

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/slipway-k8s/slipway/internal/wiring"
)

// probed calls an endpoint, and traces it unless it answers. What cannot be
// proven either way is still traced, as far as the objects and a GET through the proxy tell.
func probed(s *Snapshot, e wiring.Endpoint) (*Finding, Call) {
	if slices.Contains(s.following, linkOf(e)) {
		return nil, Call{}
	}
	// Without a pod there is no point in waiting for a call to fail. A platform may route a Service without a selector by itself.
	if b := s.backend(e); s.waiting() || !b.serves() && b.selector != "" || e.URL == "" && s.absent(e.Service) {
		return Endpoint(s, e, ""), Call{Outcome: Failed}
	}
	outcome, err := ask(s, Probe{Owner: e.Owner, Name: e.Name})
	if s.waiting() {
		return nil, Call{}
	}
	if err != nil {
		outcome = Call{Unproven, err.Error()}
	}
	hung := false
	if outcome.Outcome == Hung {
		outcome, hung = afterHang(s, e, outcome)
	}
	switch outcome.Outcome {
	case Answered:
		return nil, outcome
	case Failed:
		return trace(s, call{e, outcome.Message, hung}), outcome
	}
	// The Service proxy goes only to pods. It sees no endpoints in a Service that leads elsewhere.
	if proxyGet := s.proxyGet(e); proxyGet.Outcome == Hung || proxyGet.Outcome == Failed && !strings.Contains(proxyGet.Message, "no endpoints available") {
		return trace(s, call{e, proxyGet.Message, proxyGet.Outcome == Hung}), outcome
	}
	return Endpoint(s, e, ""), outcome
}

// afterHang finds out whose hang it was. A request waits for every webhook that it matches.
// It also reports whether the call that it returns got no response.
func afterHang(s *Snapshot, e wiring.Endpoint, hung Call) (Call, bool) {
	if proxyGet := s.proxyGet(e); proxyGet.Outcome == Failed || proxyGet.Outcome == Hung {
		return Call{Failed, proxyGet.Message}, proxyGet.Outcome == Hung
	}
	all, _ := ask(s, Registered{})
	for _, other := range all {
		if inTheWay(other, e) && s.proxyGet(other).Outcome == Hung {
			return Call{Unproven, "the test request is held up by " + other.String() + ", which does not respond"}, true
		}
	}
	if s.waiting() {
		return Call{}, false
	}
	patient, err := ask(s, Probe{Owner: e.Owner, Name: e.Name, Patient: true})
	if err != nil {
		return Call{Unproven, hung.Message}, true
	}
	if patient.Outcome == Hung && e.Role == wiring.Aggregated {
		return Call{Failed, patient.Message}, true
	}
	return patient, patient.Outcome == Hung
}

// inTheWay reports whether a probe of an endpoint may have to pass a webhook.
func inTheWay(webhook, e wiring.Endpoint) bool {
	if e.Role == wiring.Conversion {
		plural, group, _ := strings.Cut(e.Name, ".")
		e.Rules = []admissionv1.RuleWithOperations{{Rule: admissionv1.Rule{APIGroups: []string{group}, Resources: []string{plural}}}}
	}
	return e.Overlaps(webhook)
}
