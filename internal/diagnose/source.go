package diagnose

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const certificateKind = "Certificate"

// issuing is how long a new Certificate may take before a run hears of it.
const issuing = 15 * time.Second

// A caSource is what an injection annotation leads to.
type caSource struct {
	certificate *object
	secret      manifest.ID
	ca          []byte
}

func (s *Snapshot) source(e wiring.Endpoint) caSource {
	var source caSource
	if e.CASource.Name == "" {
		return source
	}
	if source.secret = e.CASource; e.CASource.Kind == certificateKind {
		if source.certificate, _ = s.get(e.CASource); source.certificate == nil {
			return caSource{}
		}
		source.secret = wiring.IDOf(kinds.Secret, e.CASource.Namespace, text(source.certificate, "spec", "secretName"))
	}
	if secret, _ := s.get(source.secret); secret != nil {
		source.ca = as[corev1.Secret](secret).Data["ca.crt"]
	}
	return source
}

// rightCA returns a CA that would make the endpoint trusted, and the Secret that holds it.
func rightCA(s *Snapshot, c call) ([]byte, manifest.ID) {
	if source := s.source(c.Endpoint); wiring.UsableCA(source.ca, s.Now) {
		return source.ca, source.secret
	}
	for _, one := range s.servingCerts(c.Endpoint) {
		if wiring.UsableCA(one.ca, s.Now) {
			return one.ca, one.secret
		}
	}
	return nil, manifest.ID{}
}

func sourceTrouble(s *Snapshot, c call) *Finding {
	return first(s, c, sourceMissing, sourceNotIssued).at(event.PartSource)
}

func sourceMissing(s *Snapshot, c call) *Finding {
	if !c.Injected || c.CASource == (manifest.ID{}) {
		return nil
	}
	if c.CASource.Name == "" || c.CASource.Namespace == "" {
		return found(CASourceMissing, c.Owner, "the inject-ca-from annotation of %s is not of the form NAMESPACE/NAME", c.Owner).
			fix("correct the annotation; it may still contain a placeholder")
	}
	if !s.absent(c.CASource) {
		return nil
	}
	if f := sourceElsewhere(s, c); f != nil {
		return f
	}
	if wiring.Is(c.CASource, kinds.Secret) {
		// The server itself may be about to make it.
		if f := secretNotIssued(s, c.CASource); f != nil || !s.NoRunActive && s.justCreated(c.Owner) {
			return f
		}
	}
	return found(CASourceMissing, c.CASource, "%s does not exist, and %s takes its CA from there", c.CASource, c.Owner).
		fix("create it, or correct the inject-ca-from annotation")
}

// sourceElsewhere accepts a namesake only beside the endpoint's Service, wherever that is.
func sourceElsewhere(s *Snapshot, c call) *Finding {
	for _, other := range s.inOtherNamespaces(c.CASource) {
		if service, _ := s.get(wiring.IDOf(kinds.Service, other.Namespace, c.Service.Name)); c.URL == "" && service != nil {
			return found(WrongNamespace, c.CASource, "%s does not exist: the add-on's %s is in namespace %s", c.CASource, other.Kind, other.Namespace).
				autoFix(Repoint{c.Endpoint, c.CASource, other}).
				fix("set the inject-ca-from annotation of %s to %s/%s, also in the manifest that it comes from", c.Owner, other.Namespace, other.Name)
		}
	}
	return nil
}

func (s *Snapshot) justCreated(id manifest.ID) bool {
	o, _ := s.get(id)
	return o != nil && s.age(o) < startUp
}

func sourceNotIssued(s *Snapshot, c call) *Finding {
	source := s.source(c.Endpoint)
	if source.certificate == nil || wiring.UsableCA(source.ca, s.Now) {
		return nil
	}
	return certificatePending(s, source.certificate)
}

// secretNotIssued follows a Secret to the Certificate that should fill it.
func secretNotIssued(s *Snapshot, secret manifest.ID) *Finding {
	return among(s, filter(s.catalog().All(), func(r kinds.Resource) bool { return r.Kind == certificateKind }), func(s *Snapshot, r kinds.Resource) *Finding {
		all, _ := s.list(r, secret.Namespace, "")
		return among(s, filter(all, func(o *object) bool { return text(o, "spec", "secretName") == secret.Name }), certificatePending)
	})
}

// secretNotMade follows a Secret to a Job beside it that may create it, and cannot run.
func secretNotMade(s *Snapshot, secret manifest.ID) *Finding {
	jobs, _ := s.list(kinds.Job, secret.Namespace, "")
	if len(jobs) == 0 {
		return nil
	}
	makers, _ := s.authorized(secret.Namespace, func(account *wiring.Workload) bool {
		return account.ID.Namespace == secret.Namespace && account.May(kinds.Secret, secret.Namespace, secret.Name, "create") == wiring.ByName
	})
	return s.follow("maker of "+secret.String(), func() *Finding {
		return among(s, filter(makers, func(o *object) bool { return o.GetKind() == kinds.Job.Kind }), workloadDown)
	})
}

func certificatePending(s *Snapshot, certificate *object) *Finding {
	id := manifest.IDOf(certificate)
	return s.follow(id.String(), func() *Finding {
		requests := kinds.Resource{Group: id.Group, Plural: "certificates/status"}
		issuers, _ := s.authorized("", func(account *wiring.Workload) bool { return account.May(requests, "", "", "update") == wiring.ByName })
		if f := controllersDown(s, issuers); f != nil {
			return f.blocks(id, "%s has not been issued", id)
		}
		status, words := ready.Condition(certificate, "Ready")
		if status == "True" || !s.NoRunActive && s.age(certificate) < issuing {
			return nil
		}
		if f := Owned(s, certificate); f != nil {
			f.Patience = min(f.Patience, patience[CertificatePending])
			return f
		}
		return found(CertificatePending, id, "%s has not been issued", id).because(words).
			fix("check its issuer, and see why with").run(kubectl("describe", id))
	})
}
