package examine

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kinds"
)

func TestALogKeepsNoValueOfASecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[A-Z0-9"\\$]{4,12}(\n[A-Z0-9]{4,12})?`).Draw(t, "value")
		log := fmt.Sprintf("raw %s, quoted %[1]q, encoded %s, end", value, base64.StdEncoding.EncodeToString([]byte(value)))
		if got := strings.NewReplacer(masked, "", "\n", "", `"`, "").Replace(mask(log, []string{"1", value})); got != "raw , quoted , encoded , end" {
			t.Fatalf("%q is left", got)
		}
	})
}

func TestWhatLooksLikeACredentialIsMasked(t *testing.T) {
	for line, want := range map[string]string{
		"--password=hunter22 --v=2":                                          "--password=*** --v=2",
		`{"token": "abcdef"}`:                                                `{"token": "***"}`,
		"Authorization: Bearer abcdef":                                       "Authorization: Bearer ***",
		"dial postgres://app:hunter22@db:5432":                               "dial postgres://app:***@db:5432",
		"got eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.c2ln.":                      "got ***.",
		"-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY-----": "-----BEGIN EC PRIVATE KEY-----***",
		"open /var/run/secrets/token: no such file":                          "open /var/run/secrets/token: no such file",
		"Get https://192.0.2.1:6443/api: refused":                            "Get https://192.0.2.1:6443/api: refused",
	} {
		if got := mask(line, nil); got != want {
			t.Errorf("%q becomes %q, want %q", line, got, want)
		}
	}
}

func TestARuleSeesNothingOfASecretButItsCertificates(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte("hunter22"))
	secret := &object{Object: map[string]any{"data": map[string]any{"password": encoded}}}
	secret.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": encoded})
	if left := fmt.Sprint(withoutSecrets(secret).Object); strings.Contains(left, encoded) || !strings.Contains(left, "password") {
		t.Errorf("%s is left", left)
	}
}

func TestALogIsNotQuotedIfAFaultHidesItsSecrets(t *testing.T) {
	replies := map[string]string{
		"log":   "got hunter22",
		"hook":  `{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "addon", "name": "hook"}, "spec": {"volumes": [{"secret": {"secretName": "login"}}]}}`,
		"login": `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "data": {"password": "aHVudGVyMjI="}}`,
	}
	for name, test := range map[string]struct {
		failing       string
		code          int
		message, want string
	}{
		"nothing fails":        {want: "got ***"},
		"the pod has gone":     {"hook", http.StatusNotFound, "not found", ""},
		"the Secret fails":     {"login", http.StatusBadRequest, "bad request", ""},
		"it is not for caller": {"login", http.StatusForbidden, `User "me" cannot get resource "secrets"`, "got hunter22"},
	} {
		x := examinerOf(t, func(w http.ResponseWriter, r *http.Request) {
			if path.Base(r.URL.Path) == test.failing {
				http.Error(w, test.message, test.code)
				return
			}
			fmt.Fprint(w, replies[path.Base(r.URL.Path)])
		})
		if lines, err := x.log(t.Context(), diagnose.Log{Pod: cluster.At(kinds.Pod, "addon", "hook")}); err != nil || strings.Join(lines, "") != test.want {
			t.Errorf("%s: %q, %v", name, lines, err)
		}
	}
}
