package export

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/wiring"
)

// expectText takes words that a file has to hold, or with a leading "!" must not.
func expectText(t *testing.T, e *Export, suffix string, words ...string) {
	t.Helper()
	text := textOf(t, e, suffix)
	if text == "" {
		t.Fatalf("no file ends in %s", suffix)
	}
	for _, word := range words {
		if word, absent := strings.CutPrefix(word, "!"); strings.Contains(text, word) == absent {
			t.Errorf("holds %q: %t\n%s", word, absent, text)
		}
	}
}

func TestOnlyARealCAIsWritten(t *testing.T) {
	usable := caBundle(t, now.AddDate(1, 0, 0))
	for name, c := range map[string]struct {
		ca, metadata string
		kept         bool
	}{
		"a newline":                {ca: "Cg=="},
		"empty":                    {ca: "''"},
		"not base64":               {ca: "CHANGE-ME!"},
		"expired":                  {ca: caBundle(t, now.AddDate(-1, 0, 0))},
		"real":                     {ca: usable, kept: true},
		"real, but to be injected": {ca: usable, metadata: "annotations: {cert-manager.io/inject-ca-from: ns/op}"},
	} {
		t.Run(name, func(t *testing.T) {
			field := "caBundle: " + c.ca
			documents := []string{registration("op", c.metadata, hook("op", "example.test", "*", field))}
			if c.metadata == "" {
				documents = append(documents, apiService("op", field), definition("Widget", conversion("op", field)))
			}
			for _, tool := range tools {
				text := textOf(t, exportOf(t, planOf(t, documents...), tool), ".yaml")
				if got := strings.Count(text, "caBundle: "); c.kept && strings.Count(text, field) != len(documents) || !c.kept && got != 0 {
					t.Errorf("%s has %d CAs:\n%s", tool, got, text)
				}
			}
		})
	}
}

func TestArgoCDIgnoresWhatOthersFillIn(t *testing.T) {
	usable := "caBundle: " + caBundle(t, now.AddDate(1, 0, 0))
	for name, c := range map[string]struct {
		document string
		words    []string
	}{
		"every webhook's CA": {webhook("op", "example.test", "*"), []string{"- .webhooks[]?.clientConfig.caBundle\n", "!.rules"}},
		"one webhook's CA": {
			registration("op", "", hook("a", "example.test", "*", usable), hook("b", "example.test", "*", "")),
			[]string{`select(.name == "b.example.test") | .clientConfig.caBundle`, "!a.example.test"},
		},
		"no declared CA":     {registration("op", "", hook("a", "example.test", "*", usable)), []string{"!caBundle"}},
		"blank rules":        {webhook("op", "", ""), []string{".webhooks[]?.rules"}},
		"a conversion's CA":  {definition("Widget", conversion("op", "")), []string{"/spec/conversion/webhook/clientConfig/caBundle"}},
		"an APIService's CA": {apiService("op", ""), []string{"- /spec/caBundle"}},
		"no unverified API":  {apiService("op", "insecureSkipTLSVerify: true"), []string{"!ignoreDifferences"}},
		"aggregated rules":   {doc("rbac.authorization.k8s.io/v1", "ClusterRole", "all", "", "rules: [], aggregationRule: {}"), []string{"- /rules"}},
		"a blank Secret":     {doc("v1", "Secret", "tls", "", "data: {tls.crt: '', tls.key: ''}"), []string{"- /data"}},
	} {
		t.Run(name, func(t *testing.T) {
			expectText(t, exportOf(t, planOf(t, c.document), ArgoCD), "application.yaml", append(c.words, "ServerSideApply=true", "!ApplyOutOfSyncOnly", "path: addons/addon/objects")...)
		})
	}
}

func TestWhatHoldsDataIsProtectedFromPruning(t *testing.T) {
	p := planOf(t, "{apiVersion: v1, kind: Namespace, metadata: {name: ns}}", definition("Widget", ""), claim, configMap("plain", ""), configMap("kept", "annotations: {helm.sh/resource-policy: keep}"),
		configMap("once", "annotations: {slipway.dev/create-only: 'true', argocd.argoproj.io/sync-options: 'Validate=false, Prune=confirm'}"))
	for tool, marks := range map[Tool][2]string{
		Flux:       {"kustomize.toolkit.fluxcd.io/prune: disabled", "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent"},
		ArgoCD:     {"Prune=false,Delete=false", "sync-options: Validate=false,Prune=false,Delete=false\n"},
		ConfigSync: {"client.lifecycle.config.k8s.io/deletion: detach", "client.lifecycle.config.k8s.io/mutation: ignore"},
	} {
		e := exportOf(t, p, tool)
		for _, suffix := range []string{"widgets.example.test.yaml", "namespace_ns.yaml", "_data.yaml", "_kept.yaml", "_once.yaml"} {
			expectText(t, e, suffix, marks[0])
		}
		expectText(t, e, "_once.yaml", marks[1])
		expectText(t, e, "_plain.yaml", "!"+marks[0], "!slipway.dev", "namespace: ns")
	}
}

func TestJobsRunOnceAndCanChange(t *testing.T) {
	p := planOf(t, job("setup", "pre-install", "ttlSecondsAfterFinished: 0"))
	for tool, mark := range map[Tool]string{Flux: "/force: enabled", ArgoCD: "Force=true,ServerSideApply=false", ConfigSync: "kind: Job"} {
		expectText(t, exportOf(t, p, tool), "_setup.yaml", mark, "!Replace", "!ttlSeconds", "!helm.sh/hook")
	}
	own := doc("batch/v1", "Job", "own", "annotations: {argocd.argoproj.io/hook: PostSync}", "spec: {ttlSecondsAfterFinished: 60}")
	expectText(t, exportOf(t, planOf(t, own), ArgoCD), "_own.yaml", "hook: PostSync", "ttlSeconds", "!Force")
}

func TestFluxChecksHealth(t *testing.T) {
	e := exportOf(t, planOf(t, definition("Widget", ""), server("op", ""), patchesWebhooks("op"), webhook("op", "example.test", "*"), custom("Widget", "quick", ""),
		doc("example.test/v1", "Widget", "slow", "annotations: {slipway.dev/wait: 'false'}", ""), claim), Flux)
	expectText(t, e, stagesFile, "kind: Deployment", "name: quick", "c.type == 'Ready'", "has(w.clientConfig.caBundle)", "!name: slow", "!PersistentVolumeClaim")

	// The Job that injects the CA comes after the stage of the registration.
	e = exportOf(t, planOf(t, server("op", ""), webhook("op", "example.test", "*"), job("patch", "post-install", ""), patchesWebhooks("patch")), Flux)
	expectText(t, e, stagesFile, "kind: Job", "!caBundle")
}

func TestConfigSyncWaitsForTheBackendButNotForAClaim(t *testing.T) {
	e := exportOf(t, planOf(t, definition("Widget", ""), server("op", mounts("persistentVolumeClaim: {claimName: data}")), claim,
		webhook("op", "example.test", "*"), custom("Widget", "a", "")), ConfigSync)
	expectText(t, e, "widget_ns_a.yaml", "apps/namespaces/ns/Deployment/op", "admissionregistration.k8s.io/ValidatingWebhookConfiguration/op", "/namespaces/ns/Service/op")
	expectText(t, e, "deployment_ns_op.yaml", "!"+wiring.DependsOnAnnotation)
}

func TestTheScopeOfAnUndefinedKindIsGuessedAloud(t *testing.T) {
	e := exportOf(t, planOf(t, custom("ClusterIssuer", "a", ""), custom("Cluster", "b", ""), doc("example.test/v1", "Issuer", "c", "namespace: ns", "")), Flux)
	expectText(t, e, "clusterissuer_a.yaml", "!namespace:")
	expectText(t, e, "cluster_ns_b.yaml", "namespace: ns")
	if got := causeIDs(e.Warnings); got != "scope-guessed scope-guessed" {
		t.Errorf("warnings: %s", got)
	}
}

// Flux never finds a cluster-scoped object whose health check names a namespace.
func TestAPolicyIsTakenToBeClusterScopedAndFollowsItsTemplate(t *testing.T) {
	const match = "match: {kinds: [ConfigMap]}"
	e := exportOf(t, planOf(t, custom("Template", "a", "crd: {spec: {names: {kind: PullPolicy}}}"),
		custom("PullPolicy", "b", match), custom("Labels", "c", match), custom("Policy", "d", match)), Flux)
	for _, file := range []string{"resources/template_a.yaml", "resources-2/pullpolicy_b.yaml", "labels_c.yaml"} {
		expectText(t, e, file, "!namespace:")
	}
	expectText(t, e, "policy_ns_d.yaml", "namespace: ns")
}

// A policy engine's webhook takes every kind, and its pods may watch them all.
func TestAnObjectBesideAPolicyEngineKeepsItsNamespace(t *testing.T) {
	e := exportOf(t, planOf(t, server("engine", ""), rights("engine", "*", "*"), webhook("engine", "*", "*"), custom("Certificate", "a", "secretName: a")), Flux)
	expectText(t, e, "certificate_ns_a.yaml", "namespace: ns")
}

func TestSecretValuesAreWrittenOnlyOnRequest(t *testing.T) {
	const value = "hunter2"
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	secret, leaking := doc("v1", "Secret", "s", "", "stringData: {k: "+value+"}"), doc("v1", "ConfigMap", "c", "", "data: {url: 'db://me:"+value+"@db'}")
	for name, c := range map[string]struct {
		documents []string
		decrypted []string
		// want is the outcome under refuse, omit and write.
		want string
	}{
		"stringData":             {documents: []string{secret}, want: "refused clean written"},
		"data":                   {documents: []string{doc("v1", "Secret", "s", "", "data: {k: "+encoded+", blank: ''}")}, want: "refused clean written"},
		"in a hook":              {documents: []string{doc("v1", "Secret", "s", "annotations: {helm.sh/hook: pre-install}", "stringData: {k: "+value+"}")}, want: "refused clean written"},
		"in a hook that is idle": {documents: []string{doc("v1", "Secret", "s", "annotations: {helm.sh/hook: pre-delete}", "stringData: {k: "+value+"}")}, want: "clean clean clean"},
		"in kubectl's copy": {
			documents: []string{doc("v1", "Secret", "s", `annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data":{"k":"`+encoded+`"}}'}`, "")},
			want:      "clean clean clean",
		},
		"blank":                       {documents: []string{doc("v1", "Secret", "s", "", "data: {k: ''}")}, want: "clean clean clean"},
		"decrypted into a Secret":     {documents: []string{secret}, decrypted: []string{value}, want: "refused clean written"},
		"decrypted into another kind": {documents: []string{secret, leaking}, decrypted: []string{value}, want: "refused refused written"},
		"decrypted and encoded":       {documents: []string{secret, custom("Widget", "w", "key: "+encoded)}, decrypted: []string{value}, want: "refused refused written"},
		"repeated in another kind":    {documents: []string{secret, leaking}, want: "refused refused written"},
		"repeated from an idle hook": {
			documents: []string{doc("v1", "Secret", "s", "annotations: {helm.sh/hook: pre-delete}", "stringData: {k: "+value+"}"), leaking},
			want:      "refused refused written",
		},
		"in a mistyped field":         {documents: []string{doc("v1", "Secret", "s", "", "stringdata: {k: "+value+"}")}, want: "refused clean written"},
		"decrypted and short":         {documents: []string{secret, custom("Widget", "w", "pin: 123")}, decrypted: []string{"123"}, want: "refused refused written"},
		"decrypted and not traceable": {decrypted: []string{value}, want: "refused refused clean"},
	} {
		t.Run(name, func(t *testing.T) {
			p := planOf(t, append(c.documents, server("op", mounts("secret: {secretName: s}")))...)
			var outcomes []string
			for _, policy := range []SecretPolicy{RefuseSecrets, OmitSecrets, WriteSecrets} {
				e, err := build(p, Options{For: ConfigSync, Secrets: policy, Decrypted: c.decrypted})
				if refusal, ok := errors.AsType[Refusal](err); ok {
					if outcomes = append(outcomes, "refused"); refusal[0].ID != "secret-values" || strings.Contains(fmt.Sprintf("%#v", refusal), value) {
						t.Errorf("the refusal is %#v", refusal)
					}
					continue
				}
				outcome := "clean"
				for _, f := range e.Files {
					if text := textOf(t, e, f.Path); strings.Contains(text, value) || strings.Contains(text, encoded) {
						if outcome = "written"; !f.Secret {
							t.Errorf("%s is not marked as secret", f.Path)
						}
					}
				}
				if outcomes = append(outcomes, outcome); len(e.Omitted) > 0 {
					expectText(t, e, "deployment_ns_op.yaml", "!Secret/s")
				}
			}
			if got := strings.Join(outcomes, " "); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestWhatAToolWouldRejectIsRefused(t *testing.T) {
	long := planOf(t, configMap("a", ""))
	long.Bundle.Name = strings.Repeat("a", 60)
	many := []string{configMap("late", "annotations: {argocd.argoproj.io/sync-wave: '1'}")}
	for i := range 1000 {
		many = append(many, configMap(fmt.Sprint(strings.Repeat("a", 245), i), ""))
	}
	for want, export := range map[string]func() (*Export, error){
		"bad-option":     func() (*Export, error) { return build(long, Options{For: Flux}) },
		"too-many-needs": func() (*Export, error) { return build(planOf(t, many...), Options{For: ConfigSync}) },
		"nothing-to-export": func() (*Export, error) {
			return build(planOf(t, doc("v1", "Secret", "s", "namespace: default", "stringData: {k: v}")), Options{For: Flux, Secrets: OmitSecrets})
		},
	} {
		_, err := export()
		if refusal, _ := errors.AsType[Refusal](err); causeIDs(refusal) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
