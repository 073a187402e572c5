package engine

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func TestSecretValuesAreMaskedInEveryFormThatAServerQuotesThem(t *testing.T) {
	parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: []byte(`
apiVersion: v1
kind: Secret
metadata: {name: database}
data: {password: aHVudGVyMg==}
stringData: {user: database, pin: "42", key: "first line of a key\nsecond \"line\" of it\n"}
`)}})
	if err != nil {
		t.Fatal(err)
	}
	m := newMasker(&Input{Objects: parsed.Objects, Secrets: []string{"decrypted", "salt&pepper"}})
	for _, secret := range []string{"hunter2", "aHVudGVyMg==", "decrypted", `salt\u0026pepper`, "first line of a key", `first line of a key\nsecond \"line\" of it\n`, "42", "NDI="} {
		if got := m.text(maskShort(&parsed.Objects[0].Unstructured, "value "+secret+" refused")); got != "value (masked) refused" {
			t.Errorf("got %q", got)
		}
	}
	if text := "Secret database on port 8420"; m.text(maskShort(&parsed.Objects[0].Unstructured, text)) != text || strings.Contains(m.text("42"), masked) {
		t.Error("what is no secret was masked")
	}
}
