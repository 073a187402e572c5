package probe

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// aggregated asks an aggregated API for its resources. Its Available condition
// is not enough, since that check does not verify the CA.
func (p *Prober) aggregated(ctx context.Context, e wiring.Endpoint) Answer {
	if _, err := p.client.Resources(ctx, e.API); err != nil {
		return Answer{Down, err.Error()}
	}
	return Answer{Proof: Answered}
}

// Conversion makes the API server convert an object of a live CRD. It reads a
// stored object in every served version, by name, since a list may come from
// the server's cache. With none stored, it tries to create one in another
// version. An error from the webhook's code counts as an answer only for that
// made-up object, since a stored one has to be readable. The answer is Again
// where another webhook was in the way.
func (p *Prober) Conversion(ctx context.Context, d *crd.Definition) Answer {
	others := slices.DeleteFunc(d.Served(), func(version string) bool { return version == d.Storage() })
	if len(others) == 0 {
		return Answer{Unproven, "the CRD serves only its storage version, so the webhook is never called"}
	}
	stored, err := p.client.First(ctx, kube.In(d.Resource(others[0]), ""), kube.Filter{})
	switch class := kube.Classify(err).Class; {
	case stored != nil:
		return p.readInVersions(ctx, d, stored)
	case class == kube.ConversionDown:
		return Answer{Down, err.Error()}
	case class == kube.NotServed:
		return Answer{Again, err.Error()}
	}
	answer := p.createInVersion(ctx, d, others[0])
	if answer.Proof == Unproven && kube.ClassifyText(answer.Failure).Webhook != "" {
		// The webhook that refused the sample takes that very version, so one in the stored version is converted for it.
		if second := p.createInVersion(ctx, d, d.Storage()); second.Proof != Unproven {
			answer = second
		}
	}
	switch class := kube.Classify(err).Class; {
	case answer.Proof != Down && class == kube.Transient:
		// A kind's cache cannot fill while its stored objects cannot be converted.
		return Answer{Again, err.Error()}
	case answer.Proof == Unproven && class == kube.Forbidden:
		return Answer{Unproven, err.Error()}
	}
	return answer
}

func (p *Prober) readInVersions(ctx context.Context, d *crd.Definition, stored *unstructured.Unstructured) Answer {
	for _, version := range d.Served() {
		object, err := p.client.Get(ctx, kube.At(d.Resource(version), stored.GetNamespace(), stored.GetName()))
		switch fault := kube.Classify(err); {
		case fault.Class == kube.ConversionDown:
			return Answer{Down, fault.Message}
		case fault.Class == kube.Forbidden:
			return Answer{Unproven, fault.Message}
		case object == nil:
			return Answer{Again, fault.Message}
		}
	}
	return Answer{Proof: Answered}
}

// createInVersion sends a dry-run. The object is converted if it gets as far as storage from another version,
// or as far as an admission webhook that takes it in another version, whatever that one then says.
func (p *Prober) createInVersion(ctx context.Context, d *crd.Definition, version string) Answer {
	r, answer := d.Resource(version), Answer{Unproven, "the CRD has no objects to convert, and Slipway cannot build a test object"}
	for _, model := range []*unstructured.Unstructured{p.example(r), p.sample(ctx, r)} {
		s := p.creation(ctx, wiring.Endpoint{}, r, model)
		if s == nil {
			continue
		}
		_, err := p.send(ctx, s, "")
		switch fault := p.classify(ctx, err); {
		case err == nil && version == d.Storage():
		case err == nil, p.convertedFor(ctx, fault, r):
			return Answer{Proof: Answered}
		case fault.Class == kube.ConversionDown && fault.Call == kube.Replied:
			return Answer{Answered, fault.Message}
		case fault.Class == kube.ConversionDown && fault.Call == kube.HungUp:
			return hungUp(fault)
		case fault.Class == kube.ConversionDown:
			return Answer{Down, fault.Message}
		case passing(fault), fault.Class == kube.Transient:
			return Answer{Again, fault.Message}
		default:
			answer.Failure = "the CRD has no objects to convert, and a test object was rejected: " + fault.Message
		}
	}
	return answer
}

// convertedFor reports whether a fault comes from an admission webhook whose rules, as they are in the cluster, name only other versions of a resource.
func (p *Prober) convertedFor(ctx context.Context, fault kube.Fault, r kinds.Resource) (converted bool) {
	if fault.Class != kube.Denied && fault.Class != kube.WebhookDown {
		return false
	}
	named := func(e wiring.Endpoint) bool { return e.Admits() && e.Name == fault.Webhook }
	for _, known := range p.world.Endpoints() {
		if !named(known) {
			continue
		}
		config, _ := p.client.Get(ctx, kube.V1(known.Owner)) // One that cannot be read proves nothing.
		live := wiring.Endpoints(config)
		at := slices.IndexFunc(live, named)
		if at < 0 {
			return false
		}
		if live[at].Equivalent = false; live[at].Covers(r, nil, admission.Create) {
			return false
		}
		converted = true
	}
	return converted
}
