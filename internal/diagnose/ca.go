package diagnose

import (
	"regexp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
)

var (
	untrusted = regexp.MustCompile(`x509: certificate signed by unknown authority|x509: .*verification failure`)
	expired   = regexp.MustCompile(`x509: certificate has expired or is not yet valid`)
)

// caTrouble finds a fault in a registration's CA bundle, and then asks why nobody fixes it.
func caTrouble(s *Snapshot, c call) *Finding {
	symptom := first(s, c, caMissing, caExpired, caStale).at(event.PartCA)
	if symptom == nil {
		return nil
	}
	return explainCA(s, c, symptom)
}

// explainCA prefers the cause behind a symptom, and keeps the symptom's fix for the meantime.
func explainCA(s *Snapshot, c call, symptom *Finding) *Finding {
	f := first(s, c, sourceTrouble, injectorTrouble)
	switch {
	case f != nil:
		f.because(symptom.Message)
	case !s.NoRunActive && aboutToBeInjected(s, c):
		return nil
	default:
		f = symptom
	}
	if ca, source := rightCA(s, c); ca != nil && f == symptom {
		f.injectable(InjectCA{c.Endpoint, ca, source})
	} else if ca != nil {
		f.autoFix(InjectCA{c.Endpoint, ca, source})
	}
	return f
}

// injectable adds the CA that a repair can write, and says so in the fix.
func (f *Finding) injectable(fix InjectCA) {
	f.autoFix(fix).fix("%s. To copy the right CA from %s now", f.Fix, fix.Source).runRepair()
}

// verifies is false where the API server does not check, or has the system's roots to check with.
func (c call) verifies() bool { return !c.Insecure && (c.URL == "" || len(c.CA) > 0 || c.Injected) }

func caMissing(_ *Snapshot, c call) *Finding {
	if !c.verifies() || len(parse(c.CA)) > 0 {
		return nil
	}
	state := "is empty"
	if len(c.CA) > 0 {
		state = "is not a certificate"
	}
	return c.aboutCA(CAMissing, "the API server cannot trust %s: the caBundle in %s %s", target(c.Endpoint), c.Owner, state)
}

func caExpired(s *Snapshot, c call) *Finding {
	bundle := parse(c.CA)
	if !c.verifies() || len(bundle) == 0 || s.Now.Before(bundle.longest().NotAfter) {
		return nil
	}
	return c.aboutCA(CAExpired, "the CA in %s expired on %s", c.Owner, date(bundle.longest().NotAfter))
}

func caStale(s *Snapshot, c call) *Finding {
	source, bundle := s.source(c.Endpoint), parse(c.CA)
	current := parse(source.ca)
	if !c.verifies() || len(current) == 0 || len(bundle) == 0 || bundle.shares(current, s.Now) {
		return nil
	}
	return c.aboutCA(CAStale, "the caBundle in %s is out of date: %s has a different CA", c.Owner, source.secret)
}

func (c call) aboutCA(id ID, format string, args ...any) *Finding {
	f := found(id, c.Owner, format, args...).rootedIn(target(c.Endpoint)).because(c.failure)
	if c.Injected {
		return f.fix("restart the CA injector and read its log")
	}
	return f.fix("set caBundle to the CA that signed the server's certificate; many add-ons do that when they are restarted or applied again")
}

// certificateTrouble finds a fault in what the server presents: from the API
// server's error or, where there is none to be had, from the mounted Secret.
func certificateTrouble(s *Snapshot, c call) *Finding {
	if c.Insecure {
		return nil
	}
	return first(s, c, certificateExpired, certificateMisnamed, caMismatch)
}

// shows reports whether the error matches or, if the error tells nothing of
// certificates, every mounted certificate has the defect.
func (c call) shows(s *Snapshot, pattern *regexp.Regexp, defect func(servingCert) bool) bool {
	if c.says(pattern) || c.failure != "" && !c.says(bareUnavailable) {
		return c.says(pattern)
	}
	mounted := s.servingCerts(c.Endpoint)
	return len(mounted) > 0 && !slices.ContainsFunc(mounted, func(one servingCert) bool { return !defect(one) })
}

// bareUnavailable is all that a client is told of an aggregated API that the API server has given up on.
var bareUnavailable = regexp.MustCompile(`^service unavailable|currently unable to handle`)

func certificateExpired(s *Snapshot, c call) *Finding {
	if !c.shows(s, expired, func(one servingCert) bool { return s.Now.After(one.chain[0].NotAfter) }) {
		return nil
	}
	f := c.about(CertificateExpired, "the certificate of %s has expired, or is not valid yet", target(c.Endpoint)).at(event.PartPods).
		fix("renew the certificate, and restart the pods if they do not reload it")
	for _, one := range s.servingCerts(c.Endpoint) {
		f.because(one.secret.String() + " holds a certificate that is valid until " + date(one.chain[0].NotAfter))
		if cause := secretNotIssued(s, one.secret); cause != nil {
			return cause.because(f.Message).at(event.PartSource)
		}
	}
	return f
}

func certificateMisnamed(_ *Snapshot, c call) *Finding {
	if !c.says(wrongName) {
		return nil
	}
	return c.about(CertificateName, "the certificate of %s is not valid for %s", target(c.Endpoint), hostOf(c.Endpoint)).at(event.PartPods).
		fix("issue the certificate again with the DNS name %s. If the add-on was moved, its certificate may still have the old namespace", hostOf(c.Endpoint))
}

func caMismatch(s *Snapshot, c call) *Finding {
	bundle := parse(c.CA)
	if len(bundle) == 0 && c.verifies() || !c.shows(s, untrusted, func(one servingCert) bool { return !bundle.signed(one.chain) }) {
		return nil
	}
	f := c.aboutCA(CAMismatch, "the certificate of %s is not signed by the CA in %s", target(c.Endpoint), c.Owner).at(event.PartCA)
	mounted := slices.ContainsFunc(s.servingCerts(c.Endpoint), func(one servingCert) bool { return bundle.signed(one.chain) })
	if mounted || bundle.shares(parse(s.source(c.Endpoint).ca), s.Now) {
		return f.at(event.PartPods).fix("restart the pods: the caBundle is up to date, so they probably still serve an old certificate")
	}
	return explainCA(s, c, f)
}
