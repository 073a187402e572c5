package claim

import (
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
)

func TestAReconcilerIsActiveUntilItIsStopped(t *testing.T) {
	const automated = `spec: {syncPolicy: {automated: {}}}`
	for name, tc := range map[string]struct {
		judge               func(*unstructured.Unstructured) *event.Cause
		metadata, rest, fix string
	}{
		"Flux":                 {judge: fluxActive, fix: "flux suspend helmrelease o --namespace=ns"},
		"Flux, suspended":      {judge: fluxActive, rest: `spec: {suspend: true}`},
		"Argo CD":              {judge: argoActive, rest: automated, fix: "kubectl patch applications.argoproj.io/o --namespace=ns"},
		"an ApplicationSet":    {judge: argoActive, metadata: `ownerReferences: [{kind: ApplicationSet, name: s, controller: true}]`, rest: automated, fix: "let ApplicationSet s ignore"},
		"Argo CD, by hand":     {judge: argoActive},
		"Argo CD, disabled":    {judge: argoActive, rest: `spec: {syncPolicy: {automated: {enabled: false}}}`},
		"Argo CD, skipped":     {judge: argoActive, metadata: `annotations: {argocd.argoproj.io/skip-reconcile: "true"}`, rest: automated},
		"Argo CD, in mid-sync": {judge: argoActive, rest: `operation: {sync: {}}`, fix: "argocd app terminate-op ns/o"},
		"kapp-controller":      {judge: kappActive, fix: "apps.kappctrl.k14s.io/o"},
		"a PackageInstall":     {judge: kappActive, metadata: `ownerReferences: [{kind: PackageInstall, name: p, controller: true}]`, fix: "packageinstalls.packaging.carvel.dev/p"},
		"kapp, paused":         {judge: kappActive, rest: `spec: {paused: true}`},
	} {
		cause := tc.judge(object(t, `{apiVersion: x/v1, kind: HelmRelease, metadata: {name: o, namespace: ns, `+tc.metadata+`}, `+tc.rest+`}`))
		if (cause == nil) != (tc.fix == "") || cause != nil && !strings.Contains(cause.Fix, tc.fix) {
			t.Errorf("%s: got %+v, want a fix with %q", name, cause, tc.fix)
		}
	}
}

func TestANameInACommandStaysOneWord(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("needs a shell")
	}
	for _, name := range []string{"plain", "two words", "it's", "$(echo x)", "a;b", "*", "`x`"} {
		if got, err := exec.Command("sh", "-c", "printf '[%s]' "+word(name)).Output(); err != nil || string(got) != "["+name+"]" {
			t.Errorf("%q became %s (%v)", name, got, err)
		}
	}
	if text := DetachAdvice(Claim{Tool: ArgoCD, Name: "--all\n\x1b"}); strings.ContainsAny(text, "\n\x1b") || strings.Contains(text, " --all") {
		t.Errorf("got %q", text)
	}
}
