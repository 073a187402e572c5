package export

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"
)

func TestACopyOfACredentialIsRefusedAndOneOfASettingIsNot(t *testing.T) {
	const (
		line        = "MIIBVgIBADANBgkqhkiG9w0BAQEFAASCAUAwggE8"
		certificate = `"-----BEGIN CERTIFICATE-----\n` + line + `\n-----END CERTIFICATE-----\n"`
	)
	for name, c := range map[string]struct {
		secret, other string
		refused       bool
	}{
		"under any key":             {"value: super-secret-value", "x=super-secret-value", true},
		"escaped in a URL":          {"password: 'Zq7/a b'", "'db://me:Zq7%2Fa%20b@db'", true},
		"inside base64":             {"password: Zq7-abcd", base64.StdEncoding.EncodeToString([]byte("me:Zq7-abcd")), true},
		"a word as a password":      {"password: swordfish", "'db://me:swordfish@db'", true},
		"a number as a password":    {"password: '48151623'", "'48151623'", true},
		"the password of a URL":     {"url: 'db://me:Zq7-abcd@db'", "Zq7-abcd", true},
		"a URL that is a token":     {"url: 'https://chat.test/hooks/T0Zq7AbC'", "'https://chat.test/hooks/T0Zq7AbC'", true},
		"a password in a file":      {`a.yaml: "user: me\npassword: Zq7-abcd\n"`, "Zq7-abcd", true},
		"a line of a key":           {`tls.key: "-----BEGIN PRIVATE KEY-----\n` + line + `\n-----END PRIVATE KEY-----\n"`, line, true},
		"a user's name":             {"username: app-user", "app-user", false},
		"a host and its port":       {"host: db.apps.svc, port: '5432'", "'db.apps.svc:5432'", false},
		"a short name":              {"watch: kube-system", "kube-system", false},
		"a switch":                  {"enabled: 'true', level: debug", "'true debug'", false},
		"a password like its user":  {"admin-user: admin, admin-password: admin", "admin", false},
		"a password like its key":   {"password: password", "password", false},
		"a word within a name":      {"password: admin", "aggregate-to-admin", false},
		"a line of a file":          {`a.yaml: "apiVersion: 1\nretention: 15d\n"`, `"apiVersion: 1\nother: 2\n"`, false},
		"a certificate, as is a CA": {"ca.crt: " + certificate, certificate, false},
	} {
		p := planOf(t, doc("v1", "Secret", "s", "", "stringData: {"+c.secret+"}"), doc("v1", "ConfigMap", "c", "", "data: {a: "+c.other+"}"))
		_, err := build(p, Options{For: Flux, Secrets: OmitSecrets})
		if refusal, refused := errors.AsType[Refusal](err); refused != c.refused || refused && !strings.HasSuffix(refusal[0].Message, " of Secret ns/s, in data.a") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
