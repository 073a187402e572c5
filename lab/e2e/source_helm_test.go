package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/helm"
)

// A sourceRelease renders one chart for a namespace of its own.
type sourceRelease struct {
	t       *testing.T
	cluster *lab.Cluster
	chart   helm.Chart
	target  source.Target
}

func newSourceRelease(t *testing.T, cluster *lab.Cluster, name string, templates map[string]string) *sourceRelease {
	dir := t.TempDir()
	err := errors.Join(os.Mkdir(filepath.Join(dir, "templates"), 0o700),
		os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("apiVersion: v2\nname: app\nversion: 1.0.0\n"), 0o600),
		cluster.Apply(t.Context(), []byte("{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}")))
	for file, text := range templates {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "templates", file), []byte(text), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return &sourceRelease{t, cluster, helm.Chart{Ref: dir}, source.Target{Bundle: name, Namespace: name, Config: cluster.Config}}
}

// sourceObjects holds a render's objects, by "Kind/name".
type sourceObjects map[string]map[string]any

func sourceRead(t *testing.T, s source.Source, target source.Target) sourceObjects {
	t.Helper()
	files, err := s.Read(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	var input []manifest.File
	for _, f := range files {
		input = append(input, manifest.File{Name: f.Name, Data: f.Data, Lines: f.Lines})
	}
	bundle, err := manifest.Parse(input)
	if err != nil {
		t.Fatal(err)
	}
	objects := sourceObjects{}
	for _, o := range bundle.Objects {
		objects[o.GetKind()+"/"+o.GetName()] = o.Object
	}
	return objects
}

func (r *sourceRelease) render(set ...string) sourceObjects {
	r.t.Helper()
	r.chart.Set = set
	return sourceRead(r.t, r.chart, r.target)
}

// install renders, stores the result, and checks that another render agrees with it.
func (r *sourceRelease) install(set ...string) sourceObjects {
	r.t.Helper()
	objects := r.render(set...)
	for _, o := range objects {
		text, err := json.Marshal(o)
		if err = errors.Join(err, r.cluster.Apply(r.t.Context(), text)); err != nil {
			r.t.Fatal(err)
		}
	}
	r.target.Revision++
	if diff := cmp.Diff(objects, r.render(set...)); diff != "" {
		r.t.Fatalf("the next render differs:\n%s", diff)
	}
	return objects
}

// text follows keys, and takes the first item of any list on the way.
func (o sourceObjects) text(object string, keys ...string) string {
	var value any = o[object]
	for _, key := range keys {
		if list, ok := value.([]any); ok {
			value = list[0]
		}
		value = value.(map[string]any)[key]
	}
	return value.(string)
}

func (o sourceObjects) decoded(object string, keys ...string) []byte {
	data, _ := base64.StdEncoding.DecodeString(o.text(object, keys...))
	return data
}

func (o sourceObjects) podAnnotations() string {
	return o.text("Deployment/app", "spec", "template", "metadata", "annotations", "checksum") +
		o.text("Deployment/app", "spec", "template", "metadata", "annotations", "restart")
}

const sourceDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: {{ .Release.Namespace }}}
spec:
  replicas: 0
  selector: {matchLabels: {app: app}}
  template:
    metadata:
      labels: {app: app}
      annotations:
        checksum: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }}
        restart: {{ randAlphaNum 8 | quote }}
    spec:
      containers: [{name: app, image: app, envFrom: [{secretRef: {name: app}}]}]
`

// The CA is in the registration alone, and its key nowhere.
const sourceNewCA = `{{- $ca := genCA "ca" 365 }}
{{- $cert := genSignedCert "app" nil (list (.Values.host | default "a.svc")) 365 $ca }}
apiVersion: v1
kind: Secret
metadata: {name: app, namespace: {{ .Release.Namespace }}}
data:
  tls.crt: {{ b64enc $cert.Cert }}
  tls.key: {{ b64enc $cert.Key }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: source-ca}
webhooks:
  - name: ca.source.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: app, namespace: {{ .Release.Namespace }}}
      caBundle: {{ b64enc $ca.Cert }}
`

// sourceTrustedCA verifies the Secret against the registration's CA.
func sourceTrustedCA(t *testing.T, o sourceObjects, host string) {
	t.Helper()
	ca, roots := o.decoded("ValidatingWebhookConfiguration/source-ca", "webhooks", "clientConfig", "caBundle"), x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	pair, err := tls.X509KeyPair(o.decoded("Secret/app", "data", "tls.crt"), o.decoded("Secret/app", "data", "tls.key"))
	if err == nil {
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestSourceChartKeepsItsLiveCAUnlessThatCannotServe(t *testing.T) {
	t.Parallel()
	c := shared(t)
	r := newSourceRelease(t, c, "source-ca", map[string]string{"secret.yaml": sourceNewCA, "app.yaml": sourceDeployment})
	registrations := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	before := r.install()
	sourceTrustedCA(t, before, "a.svc")
	for _, step := range []struct {
		name, host string
		err        func() error
	}{
		{"the host changes", "b.svc", func() error { return nil }},
		{"the Secret is gone", "b.svc", func() error {
			return c.Client.CoreV1().Secrets("source-ca").Delete(t.Context(), "app", metav1.DeleteOptions{})
		}},
		{"the registration is gone", "b.svc", func() error { return registrations.Delete(t.Context(), "source-ca", metav1.DeleteOptions{}) }},
		{"a killed run wrote only the Secret", "b.svc", func() error {
			text, _ := json.Marshal(sourceRead(t, r.chart, source.Target{Namespace: "source-ca"})["Secret/app"])
			return c.Apply(t.Context(), text)
		}},
	} {
		if err := step.err(); err != nil {
			t.Fatal(err)
		}
		after := r.install("host=" + step.host)
		sourceTrustedCA(t, after, step.host)
		if after.podAnnotations() == before.podAnnotations() {
			t.Errorf("%s: the pods would not restart for the new certificate", step.name)
		}
		before = after
	}
	if err := registrations.Delete(t.Context(), "source-ca", metav1.DeleteOptions{}); err != nil {
		t.Error(err)
	}
}

const sourcePasswords = `{{- $password := randAlphaNum 20 }}{{ $token := randAlphaNum 20 | lower }}
apiVersion: v1
kind: Secret
metadata:
  name: app
  namespace: {{ .Release.Namespace }}
  annotations: {made: {{ now | quote }}, id: {{ uuidv4 }}}
stringData:
  url: pg://app:{{ $password }}@{{ .Values.host | default "a" }}
  settings: token={{ $token }} level={{ .Values.level | default "info" }}
  login: {{ htpasswd "admin" (.Values.login | default $password) | quote }}
data:
  token: {{ b64enc $token }}
---
apiVersion: v1
kind: Secret
metadata: {name: copy, namespace: {{ .Release.Namespace }}}
stringData: {token: "{{ $token }}"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: job-{{ randAlpha 6 | lower }}, namespace: {{ .Release.Namespace }}}
data: {keys: "{{ keys (dict "a" 1 "b" 2 "c" 3 "d" 4) | join "," }}"}
`

func TestSourceChartKeepsItsPasswordsAndLosesNoEdit(t *testing.T) {
	t.Parallel()
	c := shared(t)
	r := newSourceRelease(t, c, "source-passwords", map[string]string{"secret.yaml": sourcePasswords, "app.yaml": sourceDeployment})
	first := r.install()
	field := func(o sourceObjects, key string) string { return o.text("Secret/app", "stringData", key) }
	if err := c.Client.CoreV1().Secrets("source-passwords").Delete(t.Context(), "copy", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(first, r.install()); diff != "" {
		t.Errorf("the deleted Secret came back different:\n%s", diff)
	}
	second := r.install("host=b", "level=debug", "login=chosen")
	if got, want := field(second, "url"), strings.TrimSuffix(field(first, "url"), "a")+"b"; got != want {
		t.Errorf("the URL is %s, want %s", got, want)
	}
	if got, want := field(second, "settings"), strings.Replace(field(first, "settings"), "=info", "=debug", 1); got != want {
		t.Errorf("the settings are %s, want %s", got, want)
	}
	if field(second, "login") == field(first, "login") || second.podAnnotations() == first.podAnnotations() {
		t.Error("the new login was lost, or the pods would not restart for it")
	}

	stranger, err := c.User("source-stranger")
	if err != nil {
		t.Fatal(err)
	}
	r.target.Config = stranger.Config
	if _, err := r.chart.Read(t.Context(), r.target); !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "secret.yaml:2") {
		t.Errorf("without the right to read the live Secret: got %v", err)
	}
}

func TestSourceChartSeesTheClusterPastADeadAPIService(t *testing.T) {
	t.Parallel()
	c := fresh(t, lab.Options{NoNode: true})
	r := newSourceRelease(t, c, "source-lookup", map[string]string{"a.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  out: >-
    {{ .Capabilities.KubeVersion.Version }}
    {{ range list "apps/v1" "apps/v1/Deployment" "dead.example.com/v1" "absent.example.com/v1" }}{{ $.Capabilities.APIVersions.Has . }} {{ end -}}
    {{ (lookup "v1" "Secret" .Release.Namespace "s").data.k | b64dec }}
    {{ (lookup "v1" "Secret" .Release.Namespace "").items | len }}
    {{ (lookup "v1" "Namespace" "" "default").metadata.name }}
    {{ lookup "v1" "Secret" .Release.Namespace "absent" | len }}
    {{ lookup "dead.example.com/v1" "Thing" "" "" | len }}
{{ if .Values.fail }}{{ fail ((lookup "v1" "Secret" .Release.Namespace "s").data.k | b64dec) }}{{ end }}
`, "cure.yaml": `{{ if not .Values.bystander }}{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example.com}}{{ end }}`})
	err := c.Apply(t.Context(), []byte(`{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: source-lookup}, stringData: {k: hunter2}}`),
		[]byte(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example.com}, spec: {group: dead.example.com, version: v1,
          groupPriorityMinimum: 100, versionPriority: 10, insecureSkipTLSVerify: true, service: {name: absent, namespace: default}}}`))
	if err != nil {
		t.Fatal(err)
	}
	version, err := c.Client.Discovery().ServerVersion()
	if err != nil {
		t.Fatal(err)
	}
	want := version.GitVersion + " true true true false hunter2 1 default 0 0"
	if err := lab.Eventually(t.Context(), func(context.Context) error { // until discovery lists the new group
		if got := r.render().text("ConfigMap/seen", "data", "out"); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	}); err != nil {
		t.Error(err)
	}
	r.chart.Set = []string{"bystander=true"}
	if _, err := r.chart.Read(t.Context(), r.target); err == nil || !strings.Contains(err.Error(), "dead.example.com/v1, which does not answer") {
		t.Errorf("a chart that cannot cure the API gave %v", err)
	}
	r.chart.Set = []string{"fail=true"}
	if _, err := r.chart.Read(t.Context(), r.target); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a failure that quotes a live Secret gave %v", err)
	}
}

func TestSourceChartRendersCertManagerAsHelmDoes(t *testing.T) {
	t.Parallel()
	dir, err := certchart.Dir(t.Context(), t.TempDir(), certchart.Version)
	if err != nil {
		t.Fatal(err)
	}
	text, err := exec.CommandContext(t.Context(), helmBinary(t), "template", "cm", dir, "--namespace=cm", "--set=crds.enabled=true", "--kube-version=1.37.0").Output()
	if err != nil {
		t.Fatal(err)
	}
	target := source.Target{Bundle: "cm", Namespace: "cm", Config: shared(t).Config}
	got := sourceRead(t, helm.Chart{Ref: dir, Set: []string{"crds.enabled=true"}}, target)
	if diff := cmp.Diff(sourceRead(t, source.Bytes("helm", text), target), got); diff != "" {
		t.Error(diff)
	}
	if hook := got.text("Job/cm-cert-manager-startupapicheck", "metadata", "annotations", "helm.sh/hook"); hook != "post-install" {
		t.Errorf("the start-up check is a hook for %q", hook)
	}
}
