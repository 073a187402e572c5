package real

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/internal/build"
	"github.com/slipway-k8s/slipway/lab/pki"
	"github.com/slipway-k8s/slipway/source"
)

const pebble module = "pebble"

// acmePrograms are Pebble and cert-manager's solver of challenges.
func acmePrograms(t testing.TB) []lab.Program {
	config, err := os.ReadFile(pebble.path(t, "test/config/pebble-config.json"))
	check(t, err)
	server := pebble.plays(t, "pebble")
	server.Files = map[string][]byte{"/test/config/pebble-config.json": config}
	solver, err := build.Ensure(t.Context(), build.Target{
		Name: "acmesolver", Module: "..", Package: "internal/cmd/acmesolver", Static: true, Pins: []string{"github.com/cert-manager/cert-manager"},
		About: "cert-manager's ACME solver", Duration: "10 seconds",
	}, os.Stderr)
	check(t, err)
	return []lab.Program{server, {Image: lab.ACMESolverImage, Binary: solver}}
}

// acmeIssuer is Pebble with a ClusterIssuer for it. Pebble's own check of a challenge cannot leave its pod, so that fails unless it is off.
func acmeIssuer(t testing.TB, validates bool) source.Source {
	ca, err := pki.NewCA(pki.Subject{Name: "pebble"})
	check(t, err)
	serving, err := ca.Issue(pki.Subject{Name: "pebble", Hosts: []string{"pebble.pebble.svc"}})
	check(t, err)
	encode := base64.StdEncoding.EncodeToString
	return edited(source.Path("testdata/pebble.yaml"), "SERVING_CERT", encode(serving.Cert), "SERVING_KEY", encode(serving.Key), "SERVING_CA", encode(ca.Cert),
		"ALWAYS_VALID_VALUE", fmt.Sprint(!validates))
}

func acmeCertificate(name, domain, algorithm string) source.Source {
	return source.Bytes(name+".yaml", fmt.Appendf(nil, `{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: %s, namespace: default},
  spec: {secretName: %[1]s-tls, dnsNames: [%s], privateKey: {algorithm: %s}, issuerRef: {kind: ClusterIssuer, name: pebble}}}`, name, domain, algorithm))
}

// The upgrade asks for another kind of key, which takes a second order.
func TestPebble(t *testing.T) {
	issuer := acmeIssuer(t, false)
	release := func(algorithm string) slipway.Bundle {
		return slipway.Bundle{Name: "acme", Sources: []source.Source{acmeCertificate("web", "web.default.svc", algorithm), issuer, certManager(t)}}
	}
	life{
		programs: acmePrograms(t),
		from:     release("RSA"), to: release("ECDSA"),
		usersObjects: `{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: mine}, spec: {selfSigned: {}}}`,
		installed:    func(s *scene) { s.wantIssuedByPebble(x509.RSA) },
		upgraded:     func(s *scene) { s.wantIssuedByPebble(x509.ECDSA) },
		deleted:      func(s *scene) { s.wantIssuedByPebble(x509.ECDSA) },
	}.run(t)
}

func TestAFailingOrderIsNamedAsTheCause(t *testing.T) {
	s := newScene(t, acmePrograms(t)...)
	s.apply(slipway.Bundle{Name: "acme", Sources: []source.Source{acmeIssuer(t, true), certManager(t)}})
	for _, test := range []struct {
		name, domain, id, kind, words string
		timeout                       time.Duration
	}{
		{"refused", "blocked-domain.example", "owned-failed", "Order", "rejectedIdentifier", runLimit},
		{"unvalidated", "web.default.svc", "owned-failed", "Challenge", "127.0.0.1:8053", runLimit},
		{"unreachable", "nowhere.default.svc", "owned-pending", "Challenge", "wrong status code '502'", 25 * time.Second},
	} {
		bundle := slipway.Bundle{Name: test.name, Sources: []source.Source{acmeCertificate(test.name, test.domain, "ECDSA")}}
		began, options := time.Now(), slipway.ApplyOptions{RunOptions: slipway.RunOptions{Timeout: test.timeout}}
		cause := s.wantFailure(bundle, options, "Certificate default/"+test.name, test.words)
		if cause.ID != test.id || cause.Object.Kind != test.kind || time.Since(began) >= runLimit {
			t.Errorf("%s: after %s the cause is %s in %s, want %s in its %s", test.name, time.Since(began), cause.ID, cause.Object, test.id, test.kind)
		}
		s.wantFinding(test.id)
	}
}

func (s *scene) wantIssuedByPebble(algorithm x509.PublicKeyAlgorithm) {
	s.Helper()
	secret, err := s.cluster.Client.CoreV1().Secrets("default").Get(s.Context(), "web-tls", metav1.GetOptions{})
	check(s, err)
	block, _ := pem.Decode(secret.Data["tls.crt"])
	certificate, err := x509.ParseCertificate(block.Bytes)
	check(s, err)
	if !strings.HasPrefix(certificate.Issuer.CommonName, "Pebble") || certificate.PublicKeyAlgorithm != algorithm {
		s.Errorf("the certificate is from %s and has a key of %s, want Pebble and %s", certificate.Issuer, certificate.PublicKeyAlgorithm, algorithm)
	}
}
