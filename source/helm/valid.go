package helm

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/sprig/v3"
	"golang.org/x/crypto/bcrypt"
)

// stillValid is false where the user has changed what a value was made from.
// checkIssuer is false for a CA that is in no object, which nobody can be trusting.
func stillValid(d *randomCall, parts, inputs []string, s liveMatch, checkIssuer bool, now time.Time) bool {
	switch {
	case d.function == "bcrypt":
		return bcrypt.CompareHashAndPassword([]byte(parts[0]), []byte(inputs[0])) == nil
	case d.function == "htpasswd":
		hash, ok := strings.CutPrefix(parts[0], inputs[0]+":")
		return ok && bcrypt.CompareHashAndPassword([]byte(strings.TrimSpace(hash)), []byte(inputs[1])) == nil
	case d.function == "encryptAES":
		return decryptsTo(inputs[0], parts[0], inputs[1])
	case len(parts) == 1:
		return true
	}
	live, fresh := parseCertificate(parts[0]), parseCertificate(d.parts[0])
	if !s.shown[0] || live == nil || fresh == nil || !serves(live, fresh, now) {
		return false
	}
	if isSigned(d) && checkIssuer && !signedBy(live, inputs[1]) {
		return false
	}
	if strings.HasSuffix(d.function, "WithKey") && !isPair(parts[0], inputs[len(inputs)-1]) {
		return false
	}
	return !s.shown[1] || isPair(parts[0], parts[1])
}

// serves gives a certificate up in the last tenth of its life, so that a run renews it.
func serves(live, fresh *x509.Certificate, now time.Time) bool {
	return now.Before(live.NotAfter.Add(-live.NotAfter.Sub(live.NotBefore)/10)) &&
		live.Subject.CommonName == fresh.Subject.CommonName &&
		!slices.ContainsFunc(fresh.DNSNames, func(name string) bool { return !slices.Contains(live.DNSNames, name) }) &&
		!slices.ContainsFunc(fresh.IPAddresses, func(ip net.IP) bool { return !slices.ContainsFunc(live.IPAddresses, ip.Equal) })
}

func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes)
	return certificate
}

func signedBy(certificate *x509.Certificate, bundle string) bool {
	return slices.ContainsFunc(pemBlock.FindAllString(bundle, -1), func(block string) bool {
		ca := parseCertificate(block)
		return ca != nil && certificate.CheckSignatureFrom(ca) == nil
	})
}

func isPair(certificate, key string) bool {
	_, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	return err == nil
}

func decryptsTo(password, ciphertext, want string) (equal bool) {
	defer func() { _ = recover() }() // sprig panics on the padding that a wrong password leaves
	decrypt, _ := sprig.TxtFuncMap()["decryptAES"].(func(string, string) (string, error))
	got, err := decrypt(password, ciphertext)
	return err == nil && got == want
}
