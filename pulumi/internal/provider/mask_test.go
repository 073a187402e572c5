package provider

import (
	"context"
	"errors"
	"strings"
	"testing"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

func TestNoPartOfASecretIsShown(t *testing.T) {
	var v reporter
	for _, secret := range []string{"abcdef", "defghi", "1", "say \"when\"", "kind: Issuer\nspec:\n  token: 'tiger-lily'\n"} {
		v.add(secret)
	}
	for given, want := range map[string]string{
		"x abcdefghi 1":            "x [secret] 1",
		"YWJjZGVm":                 "[secret]",
		`"say \"when\""`:           `"[secret]"`,
		`Issuer: bad "tiger-lily"`: `Issuer: bad "[secret]"`,
		"<{%fg 1%}>red":            "<{ %fg 1%}>red",
	} {
		if got := v.words(given); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASecretIsFoundHoweverAMessageSpellsIt(t *testing.T) {
	for name, tc := range map[string]struct{ secret, message, want string }{
		"with a flag in it":     {"login --name tiger", "bad: login --name tiger; " + advice.Pass(advice.BundleName), "bad: [secret]; pass `name`"},
		"without its line end":  {"tiger\n", "bad: tiger", "bad: [secret]"},
		"with a tab":            {"tiger\tlily", "bad: tiger\tlily", "bad: [secret]"},
		"in JSON":               {"tiger&lily", `bad: "tiger\u0026lily"`, `bad: "[secret]"`},
		"of a JSON manifest":    {`{"kind":"Issuer","metadata":{"name":"first","labels":{"a":"tiger lily"}}}`, "Issuer first: tiger lily", "Issuer first: [secret]"},
		"of a later document":   {"a: b\n---\n{spec: {hosts: [tiger]}}", "bad: tiger", "bad: [secret]"},
		"around Slipway's mask": {"tiger:password@lily", "bad: tiger:(masked)@lily; no", "bad: [secret](masked)[secret]; no"},
		"before a comment":      {"token: tiger # rotated", "bad: tiger", "bad: [secret]"},
		"of YAML that is wrong": {"a: [\ntoken: tiger", "bad: tiger", "bad: [secret]"},
	} {
		var v reporter
		v.add(tc.secret)
		if got := v.words(describe(slipway.Cause{Message: tc.message})); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestALineBreakInAnErrorStartsNoLineOfItsOwn(t *testing.T) {
	var v reporter
	for given, want := range map[error]string{
		errors.New("denied:\n::error::a\x1b[2J"):                       "denied:\n│ ::error::a\\x1b[2J",
		&unfinished{error: reportedError("✗ failed\n  cause  it did")}: "✗ failed\n  cause  it did",
	} {
		if got := status.Convert(v.explain(given)).Message(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func secretText(text string) *value { return property.Secret(structpb.NewStringValue(text)) }

func TestAnUnusableKubeconfigShowsNoSecret(t *testing.T) {
	kubeconfig := secretText(`{"apiVersion": "v1", "kind": "Config", "current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}],
		"clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1", "proxy-url": "me:tiger@127.0.0.1"}}]}`)
	for want, settings := range map[string]property.Map{
		"proxy-url": {"kubeconfig": kubeconfig},
		hidden:      {"kubeconfig": kubeconfig, "context": secretText("tiger")},
	} {
		p := &provider{life: t.Context(), settings: settings}
		_, err := perform(t.Context(), p, call{urn: "urn:pulumi:a::b::slipway:index:Bundle::c"}, func(_ context.Context, o *operation) (*rpc.ReadResponse, error) {
			return nil, o.connect()
		})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "tiger") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestANamespaceThatOutlastsItsInputStaysSecret(t *testing.T) {
	o := &operation{inputs: property.Map{"chart": structpb.NewStringValue("chart")}, state: property.Map{"namespace": secretText("tiger")}}
	w, err := prepareBundle(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	if w.outputs.Text("namespace") != "tiger" || !property.IsSecret(w.outputs["namespace"]) {
		t.Errorf("the outputs are %v", w.outputs)
	}
}
