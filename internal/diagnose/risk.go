package diagnose

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

// notice is how long before its end a certificate is warned of.
const notice = 30 * 24 * time.Hour

// risks looks at an endpoint that is not known to be broken.
func risks(s *Snapshot, c call) []*Finding {
	all := []*Finding{
		first(s, c, caOutlived, caExpiring, certificateExpiring),
		first(s, c, sourceMissing).at(event.PartSource),
		first(s, c, injectorIdle),
		matchesItself(s, c), matchesSystem(s, c),
	}
	for _, f := range all {
		if f != nil {
			f.asRisk().Endpoints = union(f.Endpoints, c.Endpoint)
			if !f.Is(MatchesItself, MatchesSystem) {
				f.blocks(c.Owner, "%s will stop answering when its certificate expires or is replaced", c.Endpoint)
			}
		}
	}
	return all
}

// caOutlived finds an endpoint that answers only for as long as its pods keep
// their old certificate, or the API server its old connection.
func caOutlived(s *Snapshot, c call) *Finding {
	f := first(s, c, caExpired, caStale).at(event.PartCA)
	if f == nil {
		return first(s, c, certificateExpired)
	}
	// The new CA is added to the old one, which is still in use.
	if ca, source := rightCA(s, c); ca != nil {
		f.cure(InjectCA{c.Endpoint, slices.Concat(ca, []byte("\n"), c.CA), source})
	}
	if cause := injectorIdle(s, c); cause != nil {
		cause.Cures = f.Cures
		return cause.because(f.Message)
	}
	return f
}

func injectorIdle(s *Snapshot, c call) *Finding {
	if !c.Injected {
		return nil
	}
	return injectorTrouble(s, c)
}

// due leaves a certificate that a controller renews alone until that is overdue:
// a short life is then by design.
func (c call) due(certificate *x509.Certificate, now time.Time) bool {
	warning := notice
	if c.CASource.Name != "" {
		warning = min(notice, certificate.NotAfter.Sub(certificate.NotBefore)/4)
	}
	return certificate.NotAfter.Sub(now) < warning
}

func caExpiring(s *Snapshot, c call) *Finding {
	bundle := parse(c.CA)
	if !c.verifies() || len(bundle) == 0 || !c.due(bundle.longest(), s.Now) {
		return nil
	}
	return found(CAExpiring, c.Owner, "the CA in %s expires on %s", c.Owner, date(bundle.longest().NotAfter)).
		rootedIn(target(c.Endpoint)).at(event.PartCA).fix("renew the CA and the server's certificate before then, or find out why the add-on has not")
}

func certificateExpiring(s *Snapshot, c call) *Finding {
	if c.Insecure {
		return nil
	}
	mounted := s.servings(c.Endpoint)
	if len(mounted) == 0 || slices.ContainsFunc(mounted, func(one serving) bool { return !c.due(one.chain[0], s.Now) }) {
		return nil
	}
	return found(CertificateExpiring, mounted[0].secret, "the certificate in %s expires on %s", mounted[0].secret, date(mounted[0].chain[0].NotAfter)).
		at(event.PartPods).fix("renew it before then, or find out why the add-on has not")
}
