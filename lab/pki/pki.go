// Package pki makes the certificates that a lab cluster and its tests need. Keys
// are ECDSA, which costs microseconds where RSA costs a tenth of a second. It
// imports nothing of the lab.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// Pair is a certificate and its private key, both in PEM.
type Pair struct {
	Cert, Key []byte
}

// TLS parses the pair.
func (p Pair) TLS() (*tls.Certificate, error) {
	cert, err := tls.X509KeyPair(p.Cert, p.Key)
	return &cert, err
}

// CA is a pair that signs others.
type CA struct {
	Pair
}

// Subject says whom a certificate is for.
type Subject struct {
	Name     string    // the common name, which the API server takes for the user
	Groups   []string  // the organizations, which the API server takes for groups
	Hosts    []string  // DNS names and IP addresses to serve
	NotAfter time.Time // ten years from now if zero
}

// NewCA makes a self-signed authority.
func NewCA(subject Subject) (CA, error) {
	template := subject.template()
	template.IsCA = true
	template.KeyUsage |= x509.KeyUsageCertSign
	pair, err := sign(template, nil)
	return CA{pair}, err
}

// Issue signs a certificate that is good for servers and for clients.
func (ca CA) Issue(subject Subject) (Pair, error) {
	parent, err := ca.TLS()
	if err != nil {
		return Pair{}, fmt.Errorf("reading the CA: %w", err)
	}
	template := subject.template()
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	return sign(template, parent)
}

// IssueTLS is like Issue, but parses the pair.
func (ca CA) IssueTLS(subject Subject) (*tls.Certificate, error) {
	pair, err := ca.Issue(subject)
	if err != nil {
		return nil, err
	}
	return pair.TLS()
}

func (s Subject) template() *x509.Certificate {
	now := time.Now()
	if s.NotAfter.IsZero() {
		s.NotAfter = now.AddDate(10, 0, 0)
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: s.Name, Organization: s.Groups},
		NotBefore:             now.AddDate(-1, 0, 0), // Early enough for a NotAfter in the past.
		NotAfter:              s.NotAfter,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
	for _, host := range s.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// sign makes a key and its certificate, which is self-signed if parent is nil.
func sign(template *x509.Certificate, parent *tls.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return Pair{}, err
	}
	return Pair{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
	}, nil
}

// Signed reports whether ca issued the first certificate in certPEM, expired or not.
func (ca CA) Signed(certPEM []byte) bool {
	parent, parentErr := certutil.ParseCertsPEM(ca.Cert)
	child, childErr := certutil.ParseCertsPEM(certPEM)
	return parentErr == nil && childErr == nil && child[0].CheckSignatureFrom(parent[0]) == nil
}
