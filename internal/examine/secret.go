package examine

import (
	"context"
	"encoding/base64"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const logLines = 60

// withoutSecrets keeps only a Secret's certificates, so that no rule can quote anything else.
func withoutSecrets(secret *object) *object {
	data, _, _ := unstructured.NestedStringMap(secret.Object, "data")
	public := map[string]any{}
	for key, value := range data {
		// What cannot be decoded is no certificate, and is dropped like any other value.
		decoded, _ := base64.StdEncoding.DecodeString(value)
		certificates, _ := cert.ParseCertsPEM(decoded)
		encoded, _ := cert.EncodeCertificates(certificates...)
		public[key] = base64.StdEncoding.EncodeToString(encoded)
	}
	secret.Object["data"] = public
	secret.SetAnnotations(nil) // kubectl keeps a copy of the whole object there
	return secret
}

// log is empty for a container that has none yet, or whose node does not answer.
func (x *examiner) log(ctx context.Context, q diagnose.Log) ([]string, error) {
	ctx, cancel := cluster.Within(ctx, callTimeout)
	defer cancel()
	text, err := x.client.Log(ctx, q.Pod, q.Container, logLines, q.Previous)
	if forbidden(err) {
		return nil, err
	}
	if len(text) == 0 {
		return nil, nil
	}
	values, ok := x.secretValues(ctx, q.Pod)
	if !ok {
		return nil, nil // better no evidence than some that is not masked
	}
	redactor := redact.Known{Values: values}.Redactor()
	return strings.Split(strings.TrimSpace(redactor.Log(string(text))), "\n"), nil
}

// secretValues returns what a pod could print of its Secrets, as far as the caller may
// read them. It is not ok if anything but a missing permission hid some.
func (x *examiner) secretValues(ctx context.Context, ref kube.Ref) (values []redact.Value, ok bool) {
	pod, err := x.client.Get(ctx, ref)
	if pod == nil {
		return nil, forbidden(err)
	}
	for _, id := range wiring.ReadWorkload(pod).UsesOf(kinds.Secret) {
		secret, err := x.client.Get(ctx, kube.At(kinds.Secret, id.Namespace, id.Name))
		if err != nil && !forbidden(err) {
			return nil, false
		}
		values = append(values, redact.Values(secret)...)
	}
	return values, true
}

func forbidden(err error) bool { return kube.Is(err, kube.Forbidden) }
