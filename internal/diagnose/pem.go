package diagnose

import (
	"crypto/x509"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// certificates is a CA bundle, or a serving certificate and its intermediates.
type certificates []*x509.Certificate

// parse returns nothing for what is not PEM, such as a placeholder.
func parse(pem []byte) certificates {
	parsed, _ := cert.ParseCertsPEM(pem)
	return parsed
}

// longest returns the certificate that expires last.
func (c certificates) longest() *x509.Certificate {
	return slices.MaxFunc(c, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
}

// shares reports whether c has one of the other's certificates that have not expired.
func (c certificates) shares(other certificates, now time.Time) bool {
	return slices.ContainsFunc(other, func(o *x509.Certificate) bool { return now.Before(o.NotAfter) && slices.ContainsFunc(c, o.Equal) })
}

// signed reports whether a chain leads to one of c, whatever the dates.
func (c certificates) signed(chain certificates) bool {
	return slices.ContainsFunc(c, func(ca *x509.Certificate) bool {
		return slices.ContainsFunc(chain, func(link *x509.Certificate) bool { return link.Equal(ca) || link.CheckSignatureFrom(ca) == nil })
	})
}

// A servingCert is a certificate for an endpoint's host, in a Secret that its pods mount.
type servingCert struct {
	secret manifest.ID
	chain  certificates
	// ca is what the same Secret holds to verify it, if anything.
	ca []byte
}

// servingCerts returns those of an endpoint. It is empty for a server that keeps its certificate in memory.
func (s *Snapshot) servingCerts(e wiring.Endpoint) (all []servingCert) {
	pods := s.podsBehind(s.backend(e))
	if len(pods) == 0 {
		return nil
	}
	mounts := wiring.Workload{ID: e.Service, Pod: corev1.PodSpec{Volumes: pods[0].Spec.Volumes}}
	for _, id := range mounts.UsesOf(kinds.Secret) {
		if secret, _ := s.get(id); secret != nil {
			all = append(all, servingCertsIn(id, as[corev1.Secret](secret).Data, hostOf(e))...)
		}
	}
	return all
}

func servingCertsIn(secret manifest.ID, data map[string][]byte, host string) (all []servingCert) {
	keys := slices.Sorted(maps.Keys(data))
	for _, key := range keys {
		chain := parse(data[key])
		if len(chain) == 0 || chain[0].VerifyHostname(host) != nil {
			continue
		}
		one := servingCert{secret: secret, chain: chain}
		if at := slices.IndexFunc(keys, func(other string) bool { return other != key && parse(data[other]).signed(chain) }); at >= 0 {
			one.ca = data[keys[at]]
		}
		all = append(all, one)
	}
	return all
}
