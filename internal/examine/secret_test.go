package examine

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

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
		"nothing fails":        {want: "got (masked)"},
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
		if lines, err := x.log(t.Context(), diagnose.Log{Pod: kube.At(kinds.Pod, "addon", "hook")}); err != nil || strings.Join(lines, "") != test.want {
			t.Errorf("%s: %q, %v", name, lines, err)
		}
	}
}
