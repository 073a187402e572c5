package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// The objects of a small add-on, each on one line, so that a finding's line tells its object.
const (
	namespace  = `{apiVersion: v1, kind: Namespace, metadata: {name: web}}`
	service    = `{apiVersion: v1, kind: Service, metadata: {name: hook, namespace: web}, spec: {selector: {app: hook}, ports: [{port: 443, targetPort: 9443}]}}`
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: hook, namespace: web}, spec: {replicas: 1, selector: {matchLabels: {tier: a}}, template: {metadata: {labels: {tier: a, app: hook}}, spec: {containers: [{name: c, image: i, ports: [{name: https, containerPort: 9443}]}]}}}}`
	webhook    = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook, annotations: {cert-manager.io/inject-ca-from-secret: web/tls}}, webhooks: [{name: v.example.com, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Fail, clientConfig: {service: {name: hook, namespace: web}}, rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]}]}`
	apiService = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.metrics.example.com}, spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {name: hook, namespace: web}}}`
	job        = `{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: web}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: old}]}}}}`
	widget     = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: one, namespace: web}}`
)

// definition returns a CRD with some versions, of which the last is stored.
func definition(versions ...string) string {
	var entries []string
	for i, name := range versions {
		entries = append(entries, fmt.Sprintf(`{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}`, name, i == len(versions)-1))
	}
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [` + strings.Join(entries, ", ") + `]}}`
}

// with replaces texts in a manifest, each of which has to be there.
func with(text string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			panic(pair[0] + " is not in " + text)
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}

func stored(crd, versions string) string {
	return with(crd, "spec:", "status: {storedVersions: ["+versions+"]}, spec:")
}

func labelled(text, labels string) string {
	return with(text, "metadata: {", "metadata: {labels: {"+labels+"}, ")
}

func ofFlux(text string) string {
	return labelled(text, "kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux")
}

func ofSlipway(text string) string {
	return with(labelled(text, manifest.BundleLabel+": web"), "metadata: {", "metadata: {annotations: {"+manifest.StateAnnotation+": state}, ")
}

type texts = []string

var quotas = kinds.Resource{Version: "v1", Kind: "ResourceQuota", Plural: "resourcequotas", Namespaced: true}

// A scene is declared objects and, unless live is nil, a cluster.
type scene struct {
	bundle         string
	declared, live texts
	// want holds each finding as its severity, ID, kind at its line and, if so, "handled".
	want texts
}

func parse(t *testing.T, manifests texts) []*manifest.Object {
	t.Helper()
	parsed, err := manifest.Parse([]manifest.File{{Name: "release.yaml", Data: []byte(strings.Join(manifests, "\n---\n"))}})
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Objects
}

func (s scene) release(t *testing.T) *Release {
	t.Helper()
	snapshot, around := plan.NewSnapshot(time.Now(), nil, nil), NearbyObjects{}
	if s.live != nil {
		snapshot.Catalog, snapshot.Version, around.Listed = &kinds.Catalog{}, version.MajorMinor(1, 34), map[string]bool{"web": true}
		for _, r := range []kinds.Resource{kinds.Namespace, kinds.Service, kinds.Deployment, kinds.Job, kinds.Secret, kinds.Pod, kinds.Validating, kinds.APIService, kinds.CRD, kinds.VolumeClaim, quotas} {
			snapshot.Catalog.Add(r)
		}
		for _, text := range append(s.live, namespace) {
			live := &object{}
			if err := yaml.Unmarshal([]byte(text), live); err != nil {
				t.Fatal(err)
			}
			live.SetUID(types.UID(manifest.IDOf(live).String()))
			snapshot.Live[manifest.IDOf(live)], around.Nearby = live, append(around.Nearby, live)
			for _, r := range plan.Defined([]*manifest.Object{{Unstructured: *live}}) {
				snapshot.Catalog.Add(r)
			}
		}
	}
	bundle, err := plan.NewBundle(plan.Target{Name: s.bundle, Namespace: "web", StateNamespace: "state"}, parse(t, s.declared), snapshot.Catalog)
	if err != nil {
		t.Fatal(err)
	}
	release := NewRelease(NewBundle(bundle, snapshot, plan.Options{Operation: plan.Upgrade}))
	release.NearbyObjects = around
	return release
}

func run(t *testing.T, scenes map[string]scene) {
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			report, declared := s.release(t).Report(), parse(t, s.declared)
			var got texts
			for _, f := range report.Findings {
				if f.Line == 0 || f.Fix == "" || f.Apply == "" {
					t.Fatalf("a finding lacks its line, its fix or what an apply does: %+v", f)
				}
				summary := fmt.Sprint(f.Severity, " ", f.ID, " ", declared[f.Line/2].GetKind())
				if f.HandledByApply {
					summary += " handled"
				}
				got = append(got, summary)
			}
			if diff := cmp.Diff(s.want, got); diff != "" {
				t.Errorf("%s\n%+v", diff, report.Findings)
			}
		})
	}
}

func TestAnEndpointThatLosesItsBackendIsFound(t *testing.T) {
	running, held := texts{service, deployment, webhook}, texts{ofFlux(service), ofFlux(deployment), ofFlux(webhook)}
	atService, atDeployment, atWebhook := texts{"fault no-backend Service"}, texts{"fault no-backend Deployment"}, texts{"fault no-backend ValidatingWebhookConfiguration"}
	otherPods, converting := with(service, "app: hook", "app: other"), with(definition("v1", "v2"), "scope:", "conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: hook, namespace: web}}}}, scope:")
	run(t, map[string]scene{
		"nothing changes":                     {declared: running, live: held},
		"the selector changes":                {declared: texts{otherPods, deployment, webhook}, live: running, want: atService},
		"the selector goes":                   {declared: texts{with(service, "selector: {app: hook}, ", "")}, live: running, want: atService},
		"the port changes":                    {declared: texts{with(service, "port: 443", "port: 8443")}, live: running, want: atService},
		"the target port changes":             {declared: texts{with(service, "9443", "8443")}, live: running, want: atService},
		"the target is a name that is absent": {declared: texts{with(service, "9443", "tls")}, live: running, want: atService},
		"the target is a name that is there":  {declared: texts{with(service, "9443", "https")}, live: running},
		"the container's port changes":        {declared: texts{service, with(deployment, "9443", "8443")}, live: running, want: atDeployment},
		"the container lists no port":         {declared: texts{with(deployment, ", ports: [{name: https, containerPort: 9443}]", "")}, live: running},
		"the pods' labels change":             {declared: texts{service, with(deployment, "app: hook", "app: other")}, live: running, want: atDeployment},
		"it is scaled to zero":                {declared: texts{with(deployment, "replicas: 1", "replicas: 0")}, live: running, want: atDeployment},
		"another workload goes on serving":    {declared: texts{with(deployment, "replicas: 1", "replicas: 0")}, live: append(texts{with(deployment, "name: hook", "name: spare")}, running...)},
		"an APIService calls it":              {declared: texts{otherPods}, live: texts{service, deployment, apiService}, want: atService},
		"a conversion webhook calls it":       {declared: texts{otherPods}, live: texts{service, deployment, converting}, want: atService},
		"nothing calls it":                    {declared: texts{otherPods}, live: texts{service, deployment}},
		"it was broken before":                {declared: texts{otherPods}, live: texts{otherPods, deployment, webhook}},
		"its owner drops the Service":         {declared: texts{deployment, webhook}, live: held, want: atWebhook},
		"its owner drops the Deployment":      {declared: texts{service, webhook}, live: held, want: atService},
		"only the webhook's file is checked":  {declared: texts{webhook}, live: held, want: texts{"risk no-backend ValidatingWebhookConfiguration"}},
		"one file of a release is checked":    {declared: texts{otherPods}, live: held, want: atService},
		"the webhook goes with its port":      {declared: texts{with(service, "port: 443", "port: 80"), deployment}, live: held, want: texts{"risk no-backend Service"}},
		"its owner drops the webhook too":     {declared: texts{job}, live: append(texts{ofFlux(job)}, held...)},
		"the Service has another owner":       {declared: texts{deployment, webhook}, live: texts{with(ofFlux(service), "name: apps", "name: infra"), held[1], held[2]}},
		"the Service is marked to be kept":    {declared: texts{deployment, webhook}, live: texts{with(ofFlux(service), "metadata: {", "metadata: {annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}, "), held[1], held[2]}},
		"only the CRDs are checked":           {declared: texts{definition("v1")}, live: texts{ofFlux(definition("v1")), held[0], held[1], webhook}},
		"the Service is renamed under a webhook that a controller made": {
			declared: texts{with(service, "name: hook", "name: new"), deployment}, live: texts{held[0], held[1], webhook}, want: texts{"fault no-backend Deployment handled"},
		},
		"both change in step": {
			declared: texts{otherPods, with(deployment, "app: hook", "app: other"), webhook}, live: running, want: texts{"risk apply-order Service handled"},
		},
		"offline, the selector fits no workload": {declared: texts{otherPods, deployment, webhook}, want: atService},
		"offline, the pods may be elsewhere":     {declared: texts{service, webhook}, want: texts{"risk no-backend Service"}},
		"offline, the port is not listed":        {declared: texts{with(service, "9443", "8443"), deployment, webhook}},
	})
}

func TestAWebhookThatBlocksItsOwnPodsIsFound(t *testing.T) {
	onPods := with(webhook, "[example.com]", `[""]`, "[widgets]", "[pods]")
	excluding := func(key string) string {
		return with(onPods, "rules:", "namespaceSelector: {matchExpressions: [{key: "+key+", operator: NotIn, values: [web]}]}, rules:")
	}
	when := func(condition string) texts {
		return texts{service, deployment, with(onPods, "rules:", `matchConditions: [{name: c, expression: "`+condition+`"}], rules:`)}
	}
	fault, risk := texts{"fault matches-itself ValidatingWebhookConfiguration"}, texts{"risk matches-itself ValidatingWebhookConfiguration"}
	run(t, map[string]scene{
		"it matches all pods":           {declared: texts{service, deployment, onPods}, want: fault},
		"it matches everything":         {declared: texts{service, deployment, with(webhook, "[example.com]", `["*"]`, "[widgets]", `["*"]`)}, want: fault},
		"a condition spares others":     {declared: when("!('system:nodes' in request.userInfo.groups)"), want: fault},
		"a condition spares its pods":   {declared: when("object.metadata.labels.app != 'hook'")},
		"a condition spares its maker":  {declared: when("!request.userInfo.username.startsWith('system:')")},
		"a condition cannot be judged":  {declared: when("!authorizer.path('/').check('get').allowed()")},
		"it fails open":                 {declared: texts{service, deployment, with(onPods, "Fail", "Ignore")}},
		"its namespace is excluded":     {declared: texts{service, deployment, excluding("kubernetes.io/metadata.name")}},
		"pods have to opt in":           {declared: texts{service, deployment, with(onPods, "rules:", "objectSelector: {matchLabels: {inject: enabled}}, rules:")}},
		"a label may exclude it":        {declared: texts{service, deployment, excluding("team")}, want: risk},
		"the namespace lacks the label": {declared: texts{namespace, service, deployment, excluding("team")}, want: fault},
		"the cluster has it so already": {declared: texts{service, deployment, onPods}, live: texts{service, deployment, onPods}, want: risk},
	})
}

func TestAPlaceholderCAIsFound(t *testing.T) {
	ca := func(text, value string) string {
		return with(text, "clientConfig: {", "clientConfig: {caBundle: "+value+", ")
	}
	alone, handled := with(webhook, ", annotations: {cert-manager.io/inject-ca-from-secret: web/tls}", ""), texts{"risk ca-placeholder ValidatingWebhookConfiguration handled"}
	run(t, map[string]scene{
		"a CA is injected over it":   {declared: texts{ca(webhook, "Cg==")}, want: handled},
		"it is empty":                {declared: texts{ca(webhook, `""`)}, want: handled},
		"it is not base64":           {declared: texts{ca(webhook, "CHANGE_ME")}, want: texts{"fault ca-placeholder ValidatingWebhookConfiguration handled"}},
		"nothing injects one":        {declared: texts{ca(alone, "Cg==")}, want: texts{"fault ca-placeholder ValidatingWebhookConfiguration"}},
		"there is none":              {declared: texts{service, deployment, alone}, want: texts{"risk ca-missing ValidatingWebhookConfiguration"}},
		"the backend is not checked": {declared: texts{service, deployment, apiService}},
	})
}

func TestAChangeOfACRDIsJudged(t *testing.T) {
	const at = " CustomResourceDefinition"
	release := func(number string) string { return labelled(definition("v1"), "app.kubernetes.io/version: "+number) }
	both := stored(definition("v1", "v2"), "v1, v2")
	run(t, map[string]scene{
		"a version is added":         {declared: texts{definition("v1", "v2")}, live: texts{stored(definition("v1"), "v1")}},
		"a stored version goes":      {declared: texts{definition("v2")}, live: texts{both}, want: texts{"fault stored-version-dropped" + at + " handled"}},
		"a served version goes":      {declared: texts{definition("v2")}, live: texts{stored(definition("v1", "v2"), "v2")}, want: texts{"risk version-removed" + at + " handled"}},
		"no version stays":           {declared: texts{definition("v3")}, live: texts{both}, want: texts{"fault stored-version-dropped" + at, "fault no-common-version" + at}},
		"its scope changes":          {declared: texts{with(definition("v1"), "Namespaced", "Cluster")}, live: texts{definition("v1")}, want: texts{"fault crd-scope" + at}},
		"a later release":            {declared: texts{release("1.3.0")}, live: texts{release("1.2.0")}},
		"an earlier release":         {declared: texts{release("1.1.0")}, live: texts{release("1.2.0")}, want: texts{"fault crd-downgraded" + at + " handled"}},
		"it only has fewer fields":   {declared: texts{with(definition("v1"), "size: {type: integer}", "")}, live: texts{definition("v1")}, want: texts{"risk crd-downgraded" + at + " handled"}},
		"Slipway itself upgrades it": {bundle: "web", declared: texts{definition("v2")}, live: texts{ofSlipway(both)}, want: texts{"risk stored-version-dropped" + at + " handled"}},
		"a bundle goes back to its own earlier release": {
			declared: texts{release("1.1.0")}, live: texts{with(ofSlipway(definition("v1")), "labels: {", "labels: {app.kubernetes.io/version: 1.2.0, ")}, want: texts{"fault crd-downgraded" + at},
		},
	})
}

func TestAnImmutableFieldIsFound(t *testing.T) {
	secret := `{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: web}, immutable: true, data: {key: b2xk}}`
	newJob := with(job, "old", "new")
	balancer := with(service, "spec: {", "spec: {type: LoadBalancer, clusterIP: 10.0.0.1, ")
	run(t, map[string]scene{
		"a selector":                  {declared: texts{with(deployment, "matchLabels: {tier: a}", "matchLabels: {app: hook}")}, live: texts{deployment}, want: texts{"fault immutable-field Deployment handled"}},
		"a load balancer's address":   {declared: texts{with(balancer, "0.1", "0.2")}, live: texts{balancer}, want: texts{"fault immutable-field Service"}},
		"a Job":                       {declared: texts{newJob}, live: texts{job}, want: texts{"fault immutable-field Job handled"}},
		"a Job that is as it was":     {declared: texts{job}, live: texts{job}},
		"a Job that Flux may replace": {declared: texts{labelled(newJob, "kustomize.toolkit.fluxcd.io/force: enabled")}, live: texts{job}, want: texts{"risk immutable-field Job handled"}},
		"a Job of Slipway's":          {declared: texts{newJob}, live: texts{ofSlipway(job)}, want: texts{"risk immutable-field Job handled"}},
		"a Secret of Slipway's":       {declared: texts{with(secret, "b2xk", "bmV3")}, live: texts{ofSlipway(secret)}, want: texts{"fault immutable-field Secret handled"}},
		"another tool's Secret":       {declared: texts{with(secret, "b2xk", "bmV3")}, live: texts{secret}, want: texts{"fault immutable-field Secret"}},
		"a hook":                      {declared: texts{with(newJob, "metadata: {", "metadata: {annotations: {helm.sh/hook: pre-upgrade}, ")}, live: texts{job}},
	})
}

func TestAnOrderThatKindsDoNotGiveIsARisk(t *testing.T) {
	crd, atWebhook := definition("v1"), "risk apply-order ValidatingWebhookConfiguration handled"
	run(t, map[string]scene{
		"an object and its CRD":     {declared: texts{crd, widget}, live: texts{}, want: texts{"risk apply-order Widget handled"}},
		"the CRD is there":          {declared: texts{crd, widget}, live: texts{crd}},
		"offline, nothing is new":   {declared: texts{crd, widget}},
		"an object and its webhook": {declared: texts{crd, widget, service, deployment, webhook}, live: texts{crd}, want: texts{"risk apply-order Widget handled", atWebhook}},
		"an APIService":             {declared: texts{service, deployment, apiService}, live: texts{}, want: texts{"risk apply-order APIService handled"}},
		"a webhook's path": {
			declared: texts{service, deployment, with(webhook, "service: {", "service: {path: /new, ")}, live: texts{service, deployment, webhook}, want: texts{atWebhook},
		},
	})
}

func TestAKindThatNothingServes(t *testing.T) {
	budget := `{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: one}}`
	run(t, map[string]scene{
		"its CRD may come from elsewhere": {declared: texts{widget}, live: texts{}, want: texts{"risk kind-not-served Widget"}},
		"its CRD has other versions":      {declared: texts{widget}, live: texts{definition("v2")}, want: texts{"fault kind-not-served Widget"}},
		"the release's CRD lacks it":      {declared: texts{definition("v2"), widget}, want: texts{"fault kind-not-served Widget"}},
		"an old API is named once":        {declared: texts{budget, with(budget, "one", "two")}, want: texts{"risk kind-not-served PodDisruptionBudget"}},
		"offline":                         {declared: texts{widget}},
	})
}

func TestOnlyWhatACheckDependsOnIsUnchecked(t *testing.T) {
	other := `{apiVersion: v1, kind: Namespace, metadata: {name: other}}`
	release := scene{declared: texts{deployment, other, with(job, "namespace: web", "namespace: absent")}, live: texts{}}.release(t)
	for _, item := range release.Bundles[0].Bundle.Items {
		release.Bundles[0].Snapshot.Unreadable[item.ID] = "forbidden"
	}
	want := []event.Gap{{What: "compare " + wiring.IDOf(kinds.Deployment, "web", "hook").String() + " with the cluster", Why: "forbidden"}}
	if diff := cmp.Diff(want, release.Report().Unchecked); diff != "" {
		t.Error(diff)
	}
}

func TestAnUpdateThatNoRecreateIsPlannedForIsJudged(t *testing.T) {
	const (
		claim  = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: web}, spec: {resources: {requests: {storage: 3Gi}}}}`
		quota  = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: web}, spec: {scopes: [BestEffort, Terminating]}}`
		secret = `{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: web}, immutable: true, data: {a: YQ==, b: Yg==}}`
	)
	expanding := with(claim, "spec:", "status: {capacity: {storage: 1Gi}}, spec:")
	run(t, map[string]scene{
		"nothing changes":            {declared: texts{with(claim, "3Gi", "3072Mi"), with(quota, "BestEffort, Terminating", "Terminating, BestEffort"), secret}, live: texts{claim, quota, secret}},
		"a claim shrinks":            {declared: texts{with(claim, "3Gi", "1Gi")}, live: texts{expanding}, want: texts{"fault immutable-field PersistentVolumeClaim"}},
		"an expansion is taken back": {declared: texts{with(claim, "3Gi", "2Gi")}, live: texts{expanding}},
		"a quota's scopes change":    {declared: texts{with(quota, "BestEffort, ", "")}, live: texts{quota}, want: texts{"fault immutable-field ResourceQuota"}},
		"a Secret loses a key":       {declared: texts{with(secret, ", b: Yg==", "")}, live: texts{secret}, want: texts{"fault immutable-field Secret handled"}},
		"a key leaves stringData":    {declared: texts{with(secret, "data: {a: YQ==, b: Yg==}", "stringData: {a: a}")}, live: texts{secret}},
		"a CRD's kind changes":       {declared: texts{with(definition("v1"), "Widget", "Gadget")}, live: texts{definition("v1")}, want: texts{"fault immutable-field CustomResourceDefinition"}},
		"a version is no longer served": {
			declared: texts{with(definition("v1", "v2"), "served: true", "served: false")}, live: texts{definition("v1", "v2")}, want: texts{"risk version-removed CustomResourceDefinition"},
		},
	})
}

func TestABundleWithoutObjectsDoesNotHideAFinding(t *testing.T) {
	checked := scene{declared: texts{job}, live: texts{ofFlux(job), ofFlux(service), deployment, webhook}}.release(t)
	empty := func() *Bundle {
		return NewBundle(&plan.Bundle{Target: plan.Target{Name: "filtered"}}, checked.Bundles[0].Snapshot, plan.Options{Operation: plan.Upgrade})
	}
	checked.DroppedCRDs = []DroppedCRD{{ID: wiring.IDOf(kinds.CRD, "", "widgets.example.com")}}
	for _, release := range []*Release{NewRelease(empty()), NewRelease(empty(), checked.Bundles[0])} {
		release.NearbyObjects = checked.NearbyObjects
		if findings := release.Report().Findings; len(findings) != len(release.Bundles) {
			t.Errorf("with %d bundles, the findings are %+v", len(release.Bundles), findings)
		}
	}
}
