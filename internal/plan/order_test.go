package plan

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

const (
	armHook   = "arm ValidatingWebhookConfiguration/hook"
	probeHook = "probe ValidatingWebhookConfiguration/hook"
	apiDoc    = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.test},
		spec: {group: example.test, version: v1, insecureSkipTLSVerify: true, service: {namespace: ns, name: hook}}}`
)

func TestOrderFollowsFromTheWiring(t *testing.T) {
	backend := []string{deploymentDoc("hook", ""), serviceDoc("hook")}
	for name, test := range map[string]struct{ documents, order []string }{
		"a custom resource waits for its CRD and its webhook, and unrelated objects for neither": {
			append([]string{crdDoc("Widget"), customDoc("Widget", "w", ""), configMapDoc("c", ""), webhookDoc("hook", "example.test", "widgets", "")}, backend...),
			[]string{
				"apply Widget ns/w > wait CustomResourceDefinition/widgets.example.test", "apply Widget ns/w > " + probeHook,
				probeHook + " > wait Deployment ns/hook", "apply ConfigMap ns/c | " + probeHook,
			},
		},
		"only what a webhook needs to start goes before it": {
			[]string{
				webhookDoc("hook", "*", "*", ""), serviceDoc("hook"), configMapDoc("mounted", ""), configMapDoc("other", ""), deploymentDoc("app", ""),
				deploymentDoc("hook", "volumes: [{name: v, configMap: {name: mounted}}]"), rightsDocs("hook", "", "events", "create"),
			},
			[]string{
				armHook + " > apply ConfigMap ns/mounted", armHook + " > apply ClusterRole/hook", armHook + " > apply Service ns/hook",
				"apply ConfigMap ns/other > " + armHook, "apply Deployment ns/app > " + armHook,
			},
		},
		"a workload waits for a webhook on its pods": {
			append([]string{webhookDoc("hook", "", "pods", "objectSelector: {matchLabels: {app: app}}"), deploymentDoc("app", ""), deploymentDoc("other", "")}, backend...),
			[]string{"apply Deployment ns/app > " + armHook, "apply Deployment ns/other | " + armHook},
		},
		"a namespace selector spares other namespaces": {
			append([]string{
				webhookDoc("hook", "", "configmaps", "namespaceSelector: {matchLabels: {guarded: 'yes'}}"), configMapDoc("in", "namespace: a"), configMapDoc("out", ""),
				"{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {guarded: 'yes'}}}",
			}, backend...),
			[]string{"apply ConfigMap a/in > " + armHook, "apply ConfigMap ns/out | " + armHook},
		},
		"a backend waits for its certificate, whose controller and issuer do not wait for the backend's webhook": {
			[]string{
				webhookDoc("hook", "*", "*", ""), serviceDoc("hook"), deploymentDoc("hook", "volumes: [{name: v, secret: {secretName: tls}}]"),
				crdDoc("Certificate"), crdDoc("Issuer"), customDoc("Issuer", "own", ""), customDoc("Issuer", "other", ""),
				customDoc("Certificate", "c", "secretName: tls, issuerRef: {name: own}"),
				deploymentDoc("signer", ""), rightsDocs("signer", "example.test", "certificates", "watch"),
			},
			[]string{
				"apply Deployment ns/hook > wait Certificate ns/c", "apply Deployment ns/signer | " + armHook,
				"apply Issuer ns/own | " + armHook, "apply Issuer ns/other > " + armHook,
			},
		},
		"an APIService waits for its backend, and its objects for it": {
			append([]string{apiDoc, customDoc("Metric", "m", "")}, backend...),
			[]string{"apply APIService/v1.example.test > wait Deployment ns/hook", "apply Metric ns/m > probe APIService/v1.example.test"},
		},
		"a backend that injects its own CA starts after its registration": {
			append([]string{webhookDoc("hook", "", "pods", ""), rightsDocs("hook", "admissionregistration.k8s.io", "validatingwebhookconfigurations", "patch")}, backend...),
			[]string{"apply Deployment ns/hook > apply ValidatingWebhookConfiguration/hook"},
		},
		"waves and depends-on hold": {
			[]string{
				deploymentDoc("app", ""), configMapDoc("late", "annotations: {argocd.argoproj.io/sync-wave: '2'}"),
				configMapDoc("early", "annotations: {argocd.argoproj.io/sync-wave: '-1', config.kubernetes.io/depends-on: /namespaces/x/Secret/s}"),
			},
			[]string{"apply ConfigMap ns/late > wait Deployment ns/app", "apply Deployment ns/app > apply ConfigMap ns/early", "apply ConfigMap ns/early > wait Secret x/s"},
		},
		"the wiring outranks a wave that could never finish": {
			[]string{crdDoc("Widget"), strings.Replace(customDoc("Widget", "w", ""), "name: w", "name: w, annotations: {argocd.argoproj.io/sync-wave: '-1'}", 1)},
			[]string{"apply Widget ns/w > wait CustomResourceDefinition/widgets.example.test"},
		},
		"an annotation drops a derived need": {
			append([]string{webhookDoc("hook", "", "configmaps", ""), configMapDoc("c", "annotations: {slipway.dev/ignore-needs: validatingwebhookconfiguration/hook}")}, backend...),
			[]string{"apply ConfigMap ns/c | " + armHook},
		},
	} {
		t.Run(name, func(t *testing.T) { expectOrder(t, newSituation(t).plan(Options{}, test.documents...), test.order...) })
	}
}

func TestOfTwoWebhooksOnEachOthersPodsOneStillComesFirst(t *testing.T) {
	p := newSituation(t).plan(Options{},
		webhookDoc("a", "", "pods", ""), deploymentDoc("a", ""), serviceDoc("a"), webhookDoc("b", "", "pods", ""), deploymentDoc("b", ""), serviceDoc("b"))
	expectOrder(t, p, "apply Deployment ns/a > arm ValidatingWebhookConfiguration/b")
}

func TestOnlyAFailClosedWebhookOnKindsInUseIsLimited(t *testing.T) {
	for name, test := range map[string]struct {
		installed, documents []string
		limited              bool
	}{
		"built-in kinds": {documents: []string{webhookDoc("hook", "", "pods", "")}, limited: true},
		"fail-open":      {documents: []string{webhookDoc("hook", "", "pods", "failurePolicy: Ignore")}},
		"fail-open, with a workload that could close it": {limited: true, documents: []string{
			webhookDoc("hook", "", "pods", "failurePolicy: Ignore"), deploymentDoc("app", ""), rightsDocs("app", "admissionregistration.k8s.io", "*", "patch"),
		}},
		"a new kind":    {documents: []string{crdDoc("Widget"), webhookDoc("hook", "example.test", "*", "")}},
		"a served kind": {installed: []string{crdDoc("Widget")}, documents: []string{crdDoc("Widget"), webhookDoc("hook", "example.test", "*", "")}, limited: true},
		"one in force":  {installed: []string{webhookDoc("hook", "", "pods", "")}, documents: []string{webhookDoc("hook", "", "services", "")}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSituation(t)
			if test.installed != nil {
				s.installed(test.installed...)
			}
			if limited := stepOf(s.plan(Options{}, test.documents...), armHook) != nil; limited != test.limited {
				t.Errorf("limited: %t", limited)
			}
		})
	}
}

func TestACycleOfTheUsersOwnAnnotationsIsBadInput(t *testing.T) {
	needs := func(name, other, more string) string {
		return configMapDoc(name, "annotations: {config.kubernetes.io/depends-on: /namespaces/ns/ConfigMap/"+other+", "+more+"}")
	}
	for name, documents := range map[string][]string{
		"on itself":      {needs("a", "a", "")},
		"on each other":  {needs("a", "b", ""), needs("b", "a", "")},
		"against a wave": {needs("a", "b", "argocd.argoproj.io/sync-wave: '-1'"), configMapDoc("b", "")},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := NewBundle(fixtureTarget, fixtureObjects(t, documents...), nil)
			var problems manifest.Problems
			if !errors.As(err, &problems) || len(problems) != 1 || problems[0].Origin.Line != 1 || !strings.Contains(problems[0].Cause, "cycle") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAWaitIsDroppedOnlyIfNoWriteNeedsIt(t *testing.T) {
	documents := []string{crdDoc("Widget"), webhookDoc("hook", "example.test", "widgets", ""), deploymentDoc("hook", ""), serviceDoc("hook"), deploymentDoc("app", "")}
	hook := []string{"Deployment/hook"}
	for name, test := range map[string]struct {
		options Options
		widget  bool
		want    string
	}{
		"all":                         {want: ""},
		"apis":                        {options: Options{ApplyOptions: event.ApplyOptions{Wait: event.WaitAPIs}}, want: "app"},
		"none":                        {options: Options{ApplyOptions: event.ApplyOptions{Wait: event.WaitNone}}, want: "widgets.example.test app hook hook"},
		"none, with an object":        {options: Options{ApplyOptions: event.ApplyOptions{Wait: event.WaitNone}}, widget: true, want: "app w"},
		"the backend":                 {options: Options{ApplyOptions: event.ApplyOptions{NoWaitFor: hook}}, want: "hook hook"},
		"the backend, with an object": {options: Options{ApplyOptions: event.ApplyOptions{NoWaitFor: hook}}, widget: true, want: ""},
	} {
		t.Run(name, func(t *testing.T) {
			documents := slices.Clone(documents)
			if test.widget {
				documents = append(documents, customDoc("Widget", "w", ""))
			}
			var got []string
			for _, object := range newSituation(t).plan(test.options, documents...).finish().Unverified {
				got = append(got, object.Name)
			}
			if strings.Join(got, " ") != test.want {
				t.Errorf("unverified: %v, want %s", got, test.want)
			}
		})
	}
}

func TestAnUnservedKindIsToldTheNearestOne(t *testing.T) {
	for document, fix := range map[string]string{
		"{apiVersion: old.test/v1, kind: Widget, metadata: {name: w}, spec: {colour: red}}": "change apiVersion to example.test/v1, and correct the fields that it would reject: spec.colour",
		"{apiVersion: example.test/v9, kind: Widget, metadata: {name: w}}":                  "change apiVersion to example.test/v1",
		"{apiVersion: example.test/v1, kind: Widgit, metadata: {name: w}}":                  "change kind to Widget",
		"{apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: w}}":           "convert the object to apps/v1",
		"{apiVersion: other.test/v1, kind: Stranger, metadata: {name: w}}":                  "add the CRD",
	} {
		p := newSituation(t).plan(Options{}, crdDoc("Widget"), document)
		step := p.Steps[slices.IndexFunc(p.Steps, func(s *node) bool { return s.ID.Name == "w" })]
		if step.Change != event.Deferred || step.Cause == nil || !strings.Contains(step.Cause.Fix, fix) {
			t.Errorf("%s: %s, %+v", document, step.Change, step.Cause)
		}
	}
}

func TestAccountsThatLandAwayFromTheirBindingsAreWarnedOf(t *testing.T) {
	rights := rightsDocs("app", "", "pods", "get")
	if p := newSituation(t).plan(Options{}, rights); len(p.Warnings) > 0 {
		t.Errorf("warnings: %v", p.Warnings)
	}
	p := newSituation(t).plan(Options{}, strings.Replace(rights, "namespace: ns", "namespace: home", 1))
	if !slices.Equal(causeIDs(p.Warnings), []string{"wrong-namespace"}) || p.Warnings[0].Fix != advice.Pass(advice.Namespace.With("home")) {
		t.Errorf("warnings: %v", p.Warnings)
	}
}

func TestAnotherOperatorsRightsDoNotLetItPastAWebhookAtOnce(t *testing.T) {
	const group, registrations = "admissionregistration.k8s.io", "validatingwebhookconfigurations"
	for name, rights := range map[string][]string{
		"to write Secrets":       {rightsDocs("hook", "", "secrets", "update"), rightsDocs("app", "", "secrets", "create")},
		"to patch registrations": {rightsDocs("hook", group, registrations, "patch"), rightsDocs("app", group, registrations, "update")},
	} {
		t.Run(name, func(t *testing.T) {
			p := newSituation(t).plan(Options{}, append(rights, webhookDoc("hook", "", "pods", ""), serviceDoc("hook"), deploymentDoc("app", ""),
				deploymentDoc("hook", "volumes: [{name: v, secret: {secretName: tls, optional: true}}]"))...)
			expectOrder(t, p, "apply Deployment ns/app > "+armHook)
			if !slices.ContainsFunc(stepOf(p, "apply Deployment ns/app").Needs, func(n edge) bool { return n.admission() && len(n.Unless) == 1 }) {
				t.Error("the need cannot be waived, should the backend stall")
			}
		})
	}
}
