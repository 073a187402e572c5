package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An EndpointReport is the state of one endpoint.
type EndpointReport struct {
	Chain event.Chain
	// Findings holds its fault, if it has one, and its risks.
	Findings []*Finding
}

// Check probes an endpoint, and looks for what is about to break it.
func Check(s *Snapshot, e wiring.Endpoint) EndpointReport {
	fault, outcome := probed(s, e)
	if s.waiting() {
		return EndpointReport{}
	}
	chain := event.Chain{Object: e.Owner.Object(), Role: string(e.Role), Name: e.Name, Health: event.Answers}
	findings := []*Finding{fault}
	switch {
	case fault != nil:
		chain.Health, chain.Message = event.Broken, fault.Message
		addEffects(s, fault, e)
	case outcome.Outcome != Answered:
		chain.Health, chain.Message = event.Unverified, shorten(cmp.Or(outcome.Message, "its server could not be checked"))
		fallthrough
	default:
		findings = risks(s, call{Endpoint: e})
	}
	findings = filter(findings, func(f *Finding) bool { return f != nil })
	chain.Links = links(s, e, findings)
	return EndpointReport{chain, findings}
}

// addEffects adds what a dead endpoint holds up.
func addEffects(s *Snapshot, f *Finding, e wiring.Endpoint) {
	f.takesDown(e)
	if s.uncalled(e) {
		f.asRisk()
	}
	if e.Role == wiring.Aggregated {
		namespaces, _ := s.list(kinds.Namespace, "", "")
		for _, namespace := range namespaces {
			if namespace.GetDeletionTimestamp() != nil {
				f.holds(manifest.IDOf(namespace))
			}
		}
	}
	for _, x := range systemRequests(s, e) {
		f.autoFix(Exempt{Endpoint: e, Exemption: x}).blocks(wiring.IDOf(kinds.Namespace, "", x.Namespace),
			"%s also holds up the %s in %s, which Kubernetes itself needs", e, x.Resource.Plural, x.Namespace)
	}
}

// uncalled reports whether the API server has no reason to call an endpoint at present.
func (s *Snapshot) uncalled(e wiring.Endpoint) bool {
	if e.Role != wiring.Conversion {
		return e.Admits() && len(e.Rules) == 0
	}
	d := s.definition(e.Owner)
	return d != nil && !slices.ContainsFunc(slices.Concat(d.Served(), d.Stored), func(version string) bool { return version != d.Storage() })
}

// Locks checks the leader locks that the workloads of a namespace declare. An
// add-on's webhook may well answer while its controller does nothing.
func Locks(s *Snapshot, namespace string) (findings []*Finding) {
	workloads, _ := s.workloads(namespace)
	for _, live := range workloads {
		if e, ok := declaredElection(wiring.ReadWorkload(live)); ok && !hasZeroReplicas(live) && !e.Finishes() {
			findings = append(findings, electionTrouble(s, e))
		}
	}
	return findings
}

// takesDown notes that the finding keeps an endpoint from answering, and what follows from that.
func (f *Finding) takesDown(e wiring.Endpoint) *Finding {
	return f.with(func() { f.Endpoints = union(f.Endpoints, e) }).blocks(e.Owner, "%s", consequence(e))
}

func consequence(e wiring.Endpoint) string {
	switch {
	case e.Role == wiring.Aggregated:
		return "APIService " + e.Name + " is unavailable, so API discovery is incomplete and no namespace can finish deleting"
	case e.Role == wiring.Conversion:
		return e.Name + " cannot be read or written in any version that needs conversion"
	case len(e.Rules) == 0:
		return e.String() + " has no rules yet; once it has, the requests that they match will fail"
	case e.FailClosed:
		return e.String() + " fails every " + requestsOf(e)
	}
	return e.String() + " fails open, so it is skipped on every " + requestsOf(e)
}

// requestsOf sums up a webhook's rules, as in "create, update of pods, deployments.apps".
func requestsOf(e wiring.Endpoint) string {
	var operations, resources []string
	for _, rule := range e.Rules {
		for _, operation := range rule.Operations {
			operations = union(operations, strings.ToLower(string(operation)))
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				resources = union(resources, resourceName(group, resource))
			}
		}
	}
	if slices.Contains(operations, "*") {
		operations = []string{"write"}
	}
	return strings.Join(operations, " and ") + " of " + few(resources)
}

func resourceName(group, resource string) string {
	switch all := resource == "*" || resource == "*/*"; {
	case all && group == "*":
		return "any kind"
	case all && group == "":
		return "any core kind"
	case all:
		return "any kind in " + group
	case group == "" || group == "*":
		return resource
	}
	return resource + "." + group
}
