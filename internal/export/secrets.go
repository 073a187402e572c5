package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// A SecretPolicy says what becomes of Secrets that hold values.
type SecretPolicy string

// The policies. Any other value refuses.
const (
	RefuseSecrets SecretPolicy = "refuse"
	OmitSecrets   SecretPolicy = "omit"
	WriteSecrets  SecretPolicy = "write"
)

// guardSecrets keeps secret values out of files that are meant to be committed.
func (x *exporter) guardSecrets() {
	omitted, redactor, refusals := map[*node]bool{}, x.redactor(), len(x.refusal)
	for _, n := range x.graph.nodes {
		if n.secret = len(redact.Values(n.body)) > 0; n.secret {
			omitted[n] = x.guardSecret(n)
		} else if copied, found := x.copyIn(n, redactor); found {
			n.secret = true
			x.guardCopy(n, copied)
		}
	}
	maps.DeleteFunc(omitted, func(_ *node, omit bool) bool { return !omit })
	x.graph.remove(omitted)
	// A chart may have hashed or encoded a value beyond recognition.
	if len(x.Decrypted) > 0 && len(x.refusal) == refusals && len(omitted) == 0 && x.Secrets != WriteSecrets {
		x.refusal = append(x.refusal, event.Cause{
			ID: "secret-values", Message: "a source was decrypted, and Slipway cannot tell which objects contain its values",
			Fix: "leave the encrypted files out of the source, or " + advice.Pass(advice.WriteSecrets),
		})
	}
}

// guardSecret applies the policy to a Secret that holds values.
func (x *exporter) guardSecret(n *node) (omit bool) {
	switch x.Secrets {
	case WriteSecrets:
	case OmitSecrets:
		x.Omitted = append(x.Omitted, x.planner.Object(n.item.ID))
		x.warn("secret-omitted", n.item, "is left out", "bring it to the cluster another way, such as a file encrypted with SOPS")
		return true
	default:
		x.refuse("secret-values", n.item, "holds values, which would be written in plain text", advice.Pass(advice.OmitSecrets)+" to leave such Secrets out, or "+advice.WriteSecrets.String())
	}
	return false
}

// guardCopy applies the policy to another object that holds a secret value.
func (x *exporter) guardCopy(n *node, copied redact.Copy) {
	switch {
	case x.Secrets == WriteSecrets:
	case copied.Of.Path == "":
		x.refuse("secret-values", n.item, "holds a value that was encrypted in its source, in "+copied.Path,
			"leave it out of the source, or "+advice.Pass(advice.WriteSecrets)+" to write it in plain text")
	default:
		x.refuse("secret-values", n.item, fmt.Sprintf("repeats %s of %s, in %s", copied.Of.Path, copied.Of.Secret, copied.Path),
			"let it refer to the Secret instead, or "+advice.Pass(advice.WriteSecrets)+" to write it in plain text")
	}
}

// redactor knows the bundle's secret values, also those of hooks that are not exported. It passes over a
// word that is in the files anyway: a name or a part of one, a Secret's key, or a setting such as a user's name.
func (x *exporter) redactor() *redact.Redactor {
	var known redact.Known
	known.Add(x.planner.Bundle.Objects(), x.Decrypted)
	for _, name := range known.Names {
		known.Names = append(known.Names, strings.Split(name, "-")...)
	}
	for _, value := range known.Values {
		if _, key, inSecret := strings.Cut(value.Path, "."); inSecret {
			known.Names = append(known.Names, key)
		}
		if value.Setting() && !slices.Contains(x.Decrypted, value.Text) {
			known.Names = append(known.Names, value.Text)
		}
	}
	return known.Redactor()
}

// copyIn returns the first field of an object that holds a secret value. The descriptions in a CRD may hold any word.
func (x *exporter) copyIn(n *node, redactor *redact.Redactor) (redact.Copy, bool) {
	for _, copied := range redactor.Copies(n.body) {
		if !copied.Word || !n.is(kinds.CRD) {
			return copied, true
		}
	}
	return redact.Copy{}, false
}

// blank reports whether an object is a Secret that has keys and no values.
func blank(body *unstructured.Unstructured) bool {
	// The plan has moved stringData here.
	data, _ := body.Object["data"].(object)
	return redact.IsSecret(body) && len(data) > 0 && len(redact.Values(body)) == 0
}
