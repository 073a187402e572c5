package helm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/redact"
)

// Helm words its errors in four ways, each of which starts with the place.
var renderFault = regexp.MustCompile(`(?s)^(?:(?:parse|execution) error at \(|template: )?([^\n:]+):(\d+)(?::\d+)?\)?:?\s*(.*)$`)

// Helm quotes the whole of a value that fails under tpl.
var tplText = regexp.MustCompile(`(cannot parse template|error during tpl function execution for) "(?:[^"\\]|\\.)*"`)

func (r *renderer) explain(ctx context.Context, err error, calls []*call) error {
	at, cause := r.chart.name, err.Error()
	if m := renderFault.FindStringSubmatch(cause); m != nil {
		at, cause = r.chart.fileName(ctx, m[1])+":"+m[2], m[3]
	}
	cause = r.mask(tplText.ReplaceAllString(cause, "$1 a value"), calls...)
	return fmt.Errorf("%s: the chart does not render: %s", at, strings.Join(strings.Fields(cause), " "))
}

func (r *renderer) masked(err error) error { return errors.New(r.mask(err.Error())) }

func (r *renderer) mask(text string, calls ...*call) string {
	// Any value that the user gave may be a password.
	private := append(texts(r.values.tree), r.values.decrypted...)
	for _, f := range r.chart.indirect {
		private = append(private, f.secrets...)
	}
	for _, c := range calls {
		private = append(private, c.Result...)
	}
	for _, value := range r.cluster.secrets() {
		private = append(private, layers(value.Text)...)
	}
	return redact.Text(text, private)
}

// secrets returns the values of the Secrets that the chart has looked up.
func (v *view) secrets() (values []redact.Value) {
	for ref, found := range v.seen {
		if ref.Kind != "Secret" {
			continue
		}
		for _, secret := range itemsOf(found) {
			values = append(values, redact.Values(&unstructured.Unstructured{Object: map[string]any{"kind": ref.Kind, "data": secret.Object["data"]}})...)
		}
	}
	return values
}

// credentials returns those of the looked-up values that stay secret wherever the chart puts them.
func (v *view) credentials() (texts []string) {
	for _, value := range v.secrets() {
		if !value.Setting() {
			texts = append(texts, value.Text)
		}
	}
	slices.Sort(texts)
	return texts
}
