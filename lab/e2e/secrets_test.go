package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/source"
)

// secretMark starts every secret value of these tests.
const secretMark = "Xk9-"

// showsNoSecret also checks that there was something to mask.
func showsNoSecret(t *testing.T, what string, outputs ...any) {
	t.Helper()
	said, _ := json.Marshal(outputs)
	if text := string(said); strings.Contains(text, secretMark) || !strings.Contains(text, "(masked)") {
		t.Errorf("%s: %s", what, text)
	}
}

func (p *plot) diffShowsNoSecret(t *testing.T, what, manifest string) {
	t.Helper()
	diff, err := p.Diff(t.Context(), p.bundle(p.text(manifest)), slipway.ApplyOptions{})
	if diff == nil {
		t.Fatalf("%s: %v", what, err)
	}
	showsNoSecret(t, what, diff, fmt.Sprint(err))
}

func settingsWith(value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {dsn: 'db://app:" + value + "@db'}}\n---\n"
}

func loginWith(value string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: " + value + "}}\n---\n"
}

func TestADiffShowsNoSecretWhereverItIsKnownFrom(t *testing.T) {
	t.Parallel()
	const pod = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {replicas: 0, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: app, env: [{name: PASSWORD, %s}]}]}}}}`
	const copied = `{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NAME, annotations: {kubectl.kubernetes.io/last-applied-configuration:
  '{"apiVersion":"v1","kind":"Secret","stringData":{"password":"Xk9-copied"}}'}}}`
	for name, tc := range map[string]struct {
		revisions      []string
		others, wanted string
	}{
		"a Secret that is pruned": {revisions: []string{settingsWith("Xk9-old") + loginWith("Xk9-old")}, wanted: settingsWith("none")},
		"an earlier revision": {
			revisions: []string{settingsWith("Xk9-old") + loginWith("Xk9-old"), settingsWith("Xk9-old") + loginWith("Xk9-new")},
			wanted:    settingsWith("none") + loginWith("Xk9-new"),
		},
		"a live Secret": {
			revisions: []string{settingsWith("Xk9-live")}, wanted: settingsWith("none") + loginWith("Xk9-new"),
			others: "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NAME}, stringData: {password: Xk9-live}}",
		},
		"kubectl's copy": {revisions: []string{settingsWith("Xk9-copied")}, others: copied, wanted: settingsWith("none") + loginWith("Xk9-new")},
		"a Secret outside the bundle": {
			revisions: []string{fmt.Sprintf(pod, "value: Xk9-outside")}, wanted: fmt.Sprintf(pod, "valueFrom: {secretKeyRef: {name: login, key: password}}"),
			others: "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NAME}, stringData: {password: Xk9-outside}}",
		},
		"a mistyped field": {wanted: settingsWith("Xk9-new") + strings.Replace(loginWith("Xk9-new"), "stringData", "stringdata", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPlot(t, shared(t))
			for _, revision := range tc.revisions {
				p.apply(p.bundle(p.text(revision)), slipway.ApplyOptions{})
			}
			if tc.others != "" {
				labCheck(t, p.cluster.Apply(t.Context(), p.text(tc.others)))
			}
			p.diffShowsNoSecret(t, "diff", tc.wanted)
		})
	}
}

// decryptedFile stands for a file that SOPS has decrypted.
type decryptedFile source.File

func (f decryptedFile) Read(context.Context, source.Target) ([]source.File, error) {
	return []source.File{source.File(f)}, nil
}

const quotingPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: NAME}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAME}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE, DELETE], resources: [configmaps]}]
  validations: [{expression: "false", messageExpression: "string(oldObject.data.dsn) + (object == null ? '' : string(object.data.dsn))"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: NAME}
spec: {policyName: NAME, validationActions: [Deny]}
`

func TestWhatWasDecryptedStaysSecretInLaterRuns(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	bundle := p.bundle()
	for _, value := range []string{"Xk9-first", "Xk9-second"} {
		bundle.Sources = []source.Source{decryptedFile{Name: "a.yaml", Data: []byte(settingsWith(value)), Secrets: []string{value}}}
		p.apply(bundle, slipway.ApplyOptions{})
	}
	unchanged := newOperator(t, p.cluster)
	unchanged.apply(bundle, onEvent(func(slipway.Event) {}))
	for _, r := range unchanged.requests() {
		if strings.HasPrefix(r.Name, "slipway."+p.name+".") {
			t.Errorf("an unchanged run read a revision: %s", r)
		}
	}
	p.diffShowsNoSecret(t, "diff", settingsWith("none"))

	labCheck(t, p.cluster.Apply(t.Context(), p.text(quotingPolicy)))
	labEventually(t, func(ctx context.Context) error {
		trial := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}, Data: map[string]string{"dsn": "x"}}
		if _, err := p.cluster.Client.CoreV1().ConfigMaps(p.name).Update(ctx, trial, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
			return errors.New("the policy is not in force")
		}
		return nil
	})
	var events []slipway.Event
	options := onEvent(func(e slipway.Event) { events = append(events, e) })
	result, err := p.Rollback(t.Context(), p.name, 0, options)
	gaveUp(t, err)
	showsNoSecret(t, "rollback", events, result, err.Error())
	result, err = p.Delete(t.Context(), p.name, slipway.DeleteOptions{RunOptions: options.RunOptions})
	gaveUp(t, err)
	showsNoSecret(t, "delete", result, err.Error())
}
