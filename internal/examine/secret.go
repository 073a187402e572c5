package examine

import (
	"cmp"
	"context"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	logLines = 60
	masked   = "***"
	// shortestSecret keeps a value such as "1" from masking every digit.
	shortestSecret = 4
)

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
	ctx, cancel := cluster.Within(ctx, knockTime)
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
	return strings.Split(strings.TrimSpace(mask(string(text), values)), "\n"), nil
}

// secretValues returns what a pod could print of its Secrets, as far as the caller may
// read them. It is not ok if anything but a missing permission hid some.
func (x *examiner) secretValues(ctx context.Context, ref cluster.Ref) (values []string, ok bool) {
	pod, err := x.client.Get(ctx, ref)
	if pod == nil {
		return nil, forbidden(err)
	}
	for _, use := range wiring.ReadWorkload(pod).Uses() {
		if !wiring.Is(use.ID, kinds.Secret) {
			continue
		}
		secret, err := cluster.GetAs[corev1.Secret](ctx, x.client, cluster.At(kinds.Secret, use.ID.Namespace, use.ID.Name))
		if err != nil && !forbidden(err) {
			return nil, false
		}
		if secret != nil {
			for _, value := range secret.Data {
				values = append(values, string(value))
			}
		}
	}
	return values, true
}

func forbidden(err error) bool { return cluster.Classify(err).Class == cluster.Forbidden }

// credential matches what looks like one, wherever it came from. Its groups stay.
var credential = regexp.MustCompile(`(?i)((?:password|passwd|token|api[-_]?key|(?:client|access)[-_]?(?:secret|key))"?(?:=|": ?)"?|bearer )[^\s"]{4,}|(://[^/\s:@]+:)[^\s/@]+(@)` +
	`|(?s:(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(?:-----END [A-Z ]*-----|$))|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`)

// mask hides each value whole, line by line, escaped and in base64.
func mask(text string, values []string) string {
	var forms []string
	for _, value := range values {
		quoted := strconv.Quote(value)
		if len(strings.TrimSpace(value)) >= shortestSecret {
			forms = append(forms, quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value)))
		}
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestSecret {
				forms = append(forms, line)
			}
		}
	}
	// A value may contain another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		text = strings.ReplaceAll(text, form, masked)
	}
	return credential.ReplaceAllString(text, "${1}${2}${4}"+masked+"${3}")
}
