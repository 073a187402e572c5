package event

import "time"

// A Report says what is broken in a cluster, or about to break.
type Report struct {
	// Time is when the cluster was examined.
	Time time.Time `json:"time"`
	// Kubernetes is the API server's release.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Findings holds each root cause once, faults first.
	Findings []Finding `json:"findings"`
	// Unchecked says what could not be looked at. A fault may hide there.
	Unchecked []Gap `json:"unchecked,omitempty"`
	// Wiring has a chain for each webhook and aggregated API.
	Wiring []Chain `json:"wiring"`
}

// Count returns how many findings have a severity.
func (r *Report) Count(severity Severity) int {
	n := 0
	for _, finding := range r.Findings {
		if finding.Severity == severity {
			n++
		}
	}
	return n
}

// A Finding is a root cause, and what it blocks.
type Finding struct {
	Cause
	// Command is the command line that the fix ends with, if there is one.
	Command string `json:"command,omitempty"`
	// Selector names this finding, and no other of its report, to a repair.
	Selector string `json:"selector,omitempty"`
	// Severity says whether something is broken, or only may break.
	Severity Severity `json:"severity"`
	// Advisory is true for a risk that comes from how an add-on is set up, such as a webhook
	// with one replica, and not from anything going wrong. It does not fail a rollout.
	Advisory bool `json:"advisory,omitempty"`
	// Blocks lists what a fault blocks, or what a risk would.
	Blocks []Effect `json:"blocks,omitempty"`
}

// A Severity tells what is broken from what may break.
type Severity string

// The severities.
const (
	// Fault means that something is broken.
	Fault Severity = "fault"
	// Risk means that nothing is broken yet, but may break.
	Risk Severity = "risk"
)

// An Effect is what a finding does to one object.
type Effect struct {
	// Object is the one that is affected.
	Object Object `json:"object"`
	// Message is a sentence that stands alone.
	Message string `json:"message"`
}

// A Gap is something that could not be checked.
type Gap struct {
	// What completes "could not", such as "list secrets".
	What string `json:"what"`
	// Why is the API server's refusal, or that time ran out.
	Why string `json:"why"`
}

// A Chain leads from a webhook or an APIService to what the API server needs to call it.
type Chain struct {
	// Object is the webhook configuration, CRD or APIService.
	Object Object `json:"object"`
	// Role is "mutating webhook", "validating webhook", "conversion webhook" or "aggregated API".
	Role string `json:"role"`
	// Name is that of the webhook, the CRD or the aggregated API.
	Name string `json:"name"`
	// Health says whether it responded to a test request.
	Health Health `json:"health"`
	// Message says why it is broken or unverified.
	Message string `json:"message,omitempty"`
	// Links are the parts that a call depends on.
	Links []Link `json:"links"`
}

// Health says whether the API server gets a response. Later releases may add values.
type Health string

// The values of Health.
const (
	// Answers means that it responded to a test request.
	Answers Health = "answers"
	// Broken means that the API server cannot call it.
	Broken Health = "broken"
	// Unverified means that no fault is visible, but no test request can show that it responds.
	Unverified Health = "unverified"
)

// A Link is one part of a chain.
type Link struct {
	// Part is the link's place in the chain.
	Part Part `json:"part"`
	// Text names the part and sums up its state.
	Text string `json:"text"`
	// Object is set on the link of a Service.
	Object *Object `json:"object,omitempty"`
	// Finding is the ID of the finding that lies at this link, if one does.
	Finding string `json:"finding,omitempty"`
}

// A Part is a place in a chain. Later releases may add parts.
type Part string

// The parts. A call follows the first three, and its trust rests on the others.
const (
	// PartService is the Service that the API server calls.
	PartService Part = "service"
	// PartNetwork is the route from the API server to the pods.
	PartNetwork Part = "network"
	// PartPods are the pods behind the Service.
	PartPods Part = "pods"
	// PartCA is the caBundle with which the API server checks the server's certificate.
	PartCA Part = "ca"
	// PartSource is the Certificate or Secret that the CA comes from.
	PartSource Part = "source"
	// PartInjector is the workload that writes the CA into the caBundle.
	PartInjector Part = "injector"
)
