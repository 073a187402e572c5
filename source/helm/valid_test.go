package helm

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/Masterminds/sprig/v3"
)

func TestACertificateIsRenewedInTheLastTenthOfItsLife(t *testing.T) {
	const day = 24 * time.Hour
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	live := &x509.Certificate{NotBefore: start, NotAfter: start.Add(100 * day), DNSNames: []string{"a", "b"}}
	for age, want := range map[time.Duration]bool{0: true, 89 * day: true, 91 * day: false, 200 * day: false} {
		if got := serves(live, &x509.Certificate{DNSNames: []string{"b"}}, start.Add(age)); got != want {
			t.Errorf("at %s: got %t", age, got)
		}
	}
}

func TestAHashOrCiphertextIsKeptOnlyForTheSameInput(t *testing.T) {
	functions := sprig.TxtFuncMap()
	hash := functions["bcrypt"].(func(string) string)("old")
	ciphertext, err := functions["encryptAES"].(func(string, string) (string, error))("key", "old")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		function, live string
		inputs         []string
		want           bool
	}{
		{"bcrypt", hash, []string{"old"}, true},
		{"bcrypt", hash, []string{"new"}, false},
		{"htpasswd", "ann:" + hash, []string{"ann", "old"}, true},
		{"htpasswd", "ann:" + hash, []string{"bob", "old"}, false},
		{"encryptAES", ciphertext, []string{"key", "old"}, true},
		{"encryptAES", ciphertext, []string{"key", "new"}, false},
		{"encryptAES", ciphertext, []string{"other key", "old"}, false},
		{"encryptAES", "AAAA", []string{"key", "old"}, false},
	} {
		if got := stillValid(&randomCall{function: c.function}, []string{c.live}, c.inputs, liveMatch{}, true, time.Time{}); got != c.want {
			t.Errorf("%s %q: got %t", c.function, c.inputs, got)
		}
	}
}
