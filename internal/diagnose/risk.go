package diagnose

import (
	"crypto/x509"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// expiryWarning is how long before its end a certificate is warned of.
const expiryWarning = 30 * 24 * time.Hour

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
				f.blocks(c.Owner, "%s will stop working when its certificate expires or is replaced", c.Endpoint)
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
		f.injectable(InjectCA{c.Endpoint, slices.Concat(ca, []byte("\n"), c.CA), source})
	}
	if cause := injectorIdle(s, c); cause != nil {
		cause.AutoFixes = f.AutoFixes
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
	warning := expiryWarning
	if c.CASource.Name != "" {
		warning = min(expiryWarning, certificate.NotAfter.Sub(certificate.NotBefore)/4)
	}
	return certificate.NotAfter.Sub(now) < warning
}

func caExpiring(s *Snapshot, c call) *Finding {
	bundle := parse(c.CA)
	if !c.verifies() || len(bundle) == 0 || !c.due(bundle.longest(), s.Now) {
		return nil
	}
	return found(CAExpiring, c.Owner, "the CA in %s expires on %s", c.Owner, date(bundle.longest().NotAfter)).
		rootedIn(target(c.Endpoint)).at(event.PartCA).fix("renew the CA and the server's certificate before then, or find out why the add-on has not renewed it")
}

func certificateExpiring(s *Snapshot, c call) *Finding {
	if c.Insecure {
		return nil
	}
	mounted := s.servingCerts(c.Endpoint)
	if len(mounted) == 0 || slices.ContainsFunc(mounted, func(one servingCert) bool { return !c.due(one.chain[0], s.Now) }) {
		return nil
	}
	return found(CertificateExpiring, mounted[0].secret, "the certificate in %s expires on %s", mounted[0].secret, date(mounted[0].chain[0].NotAfter)).
		at(event.PartPods).fix("renew it before then, or find out why the add-on has not renewed it")
}

// matches reports whether a webhook is called for a request. It is false for a webhook
// with matchConditions, which are mostly there to leave out just these requests.
func (s *Snapshot) matches(e wiring.Endpoint, operation admission.Operation, r kinds.Resource, namespace string, set labels.Set) bool {
	if !e.Admits() || e.Conditional || !e.Covers(r, &kinds.Catalog{}, operation) {
		return false
	}
	live, _ := s.get(wiring.IDOf(kinds.Namespace, "", namespace))
	return live != nil && e.Selects(set, labels.Merge(live.GetLabels(), labels.Set{corev1.LabelMetadataName: namespace}))
}

func matchesItself(s *Snapshot, c call) *Finding {
	pods := s.podsBehind(s.backend(c.Endpoint))
	if len(pods) == 0 || !s.matches(c.Endpoint, admission.Create, kinds.Pod, c.Service.Namespace, pods[0].Labels) {
		return nil
	}
	outcome := "no new one can be created"
	if !c.FailClosed {
		outcome = "creating a new one may have to wait for the webhook's timeout"
	}
	return found(MatchesItself, c.Owner, "%s matches the webhook's own pods", c.Owner).
		blocks(c.Owner, "if all pods of %s are down, %s", c.Endpoint, outcome).
		fix("add this to the matchExpressions of its namespaceSelector: {key: kubernetes.io/metadata.name, operator: NotIn, values: [%s]}", c.Service.Namespace)
}

// systemRequests returns the requests of Kubernetes itself that wait for a webhook.
func systemRequests(s *Snapshot, e wiring.Endpoint) (requests []webhook.Exemption) {
	for _, namespace := range []string{metav1.NamespaceSystem, corev1.NamespaceNodeLease} {
		if s.matches(e, admission.Update, kinds.Lease, namespace, nil) {
			requests = append(requests, webhook.Exemption{Resource: kinds.Lease, Namespace: namespace})
		}
	}
	if s.matches(e, admission.Create, kinds.Pod, metav1.NamespaceSystem, nil) {
		requests = append(requests, webhook.Exemption{Resource: kinds.Pod, Namespace: metav1.NamespaceSystem})
	}
	return requests
}

// matchesSystem holds under Ignore too: a webhook that hangs takes longer than a leader has to renew its Lease.
func matchesSystem(s *Snapshot, c call) *Finding {
	var f *Finding
	for _, x := range systemRequests(s, c.Endpoint) {
		if f == nil {
			f = found(MatchesSystem, c.Owner, "%s matches requests that Kubernetes itself depends on", c.Owner).
				fix("exclude kube-system and kube-node-lease in its namespaceSelector; failurePolicy Ignore does not help against a webhook that hangs")
		}
		f.blocks(wiring.IDOf(kinds.Namespace, "", x.Namespace), "if %s hangs, writes to %s in %s hang too", c.Endpoint, x.Resource.Plural, x.Namespace)
	}
	return f
}
