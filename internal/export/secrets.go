package export

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A SecretPolicy says what becomes of Secrets that hold values.
type SecretPolicy string

// The policies. Any other value refuses.
const (
	RefuseSecrets SecretPolicy = "refuse"
	OmitSecrets   SecretPolicy = "omit"
	WriteSecrets  SecretPolicy = "write"
)

// shortestPart keeps a value such as "1" from being found inside every other.
const shortestPart = 4

// guardSecrets keeps secret values out of files that are meant to be committed.
func (x *exporter) guardSecrets() {
	omitted, decrypted, refusals := map[*node]bool{}, x.decryptedForms(), len(x.refusal)
	for _, n := range x.graph.nodes {
		valued := slices.ContainsFunc(secretValues(n.body), func(value string) bool { return value != "" })
		n.secret = valued || len(decrypted) > 0 && reveals(n.body.Object, decrypted)
		switch {
		case !n.secret, x.Secrets == WriteSecrets:
		case !valued:
			x.refuse("secret-values", n.item, "holds a value that was encrypted in its source", "leave it out of the source, or pass --secrets=write to write it in plain text")
		case x.Secrets == OmitSecrets:
			omitted[n], x.Omitted = true, append(x.Omitted, x.plan.Object(n.item.ID))
			x.warn("secret-omitted", n.item, "is left out", "bring it to the cluster another way, such as a file encrypted with SOPS")
		default:
			x.refuse("secret-values", n.item, "holds values, which would be written in plain text", "pass --secrets=omit to leave such Secrets out, or --secrets=write")
		}
	}
	x.graph.remove(omitted)
	// A chart may have hashed or encoded a value beyond recognition.
	if len(x.Decrypted) > 0 && len(x.refusal) == refusals && len(omitted) == 0 && x.Secrets != WriteSecrets {
		x.refusal = append(x.refusal, event.Cause{
			ID: "secret-values", Message: "a source was decrypted, and it cannot be told which objects its values went into",
			Fix: "leave the encrypted files out of the source, or pass --secrets=write",
		})
	}
}

func secretValues(body *unstructured.Unstructured) []string {
	if !wiring.Is(manifest.IDOf(body), kinds.Secret) {
		return nil
	}
	// The plan has moved stringData here.
	data, _ := body.Object["data"].(object)
	var values []string
	for _, value := range data {
		values = append(values, fmt.Sprint(value))
	}
	return values
}

// decryptedForms returns each value as it is and in base64. One that is also a name is in every file name anyway.
func (x *exporter) decryptedForms() []string {
	public := map[string]bool{"": true}
	for _, n := range x.graph.nodes {
		public[n.item.ID.Name], public[n.item.ID.Namespace] = true, true
	}
	var forms []string
	for _, value := range slices.Compact(slices.Sorted(slices.Values(x.Decrypted))) {
		if !public[value] {
			forms = append(forms, value, base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
	return forms
}

func reveals(value any, secrets []string) bool {
	switch value := value.(type) {
	case object:
		for _, field := range value {
			if reveals(field, secrets) {
				return true
			}
		}
		return false
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return reveals(item, secrets) })
	}
	text := fmt.Sprint(value)
	return slices.ContainsFunc(secrets, func(secret string) bool {
		return text == secret || len(secret) >= shortestPart && strings.Contains(text, secret)
	})
}
