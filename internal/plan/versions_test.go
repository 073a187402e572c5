package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	upgradeCRD     = "CustomResourceDefinition/widgets.example.test"
	upgradeBackend = "Deployment ns/hook"
	upgradeConfig  = "ValidatingWebhookConfiguration/hook"
)

var upgradeCRDID = wiring.IDOf(kinds.CRD, "", "widgets.example.test")

// An upgradeRelease is an add-on that stores and admits its last version, and converts if it has several.
type upgradeRelease struct {
	versions, ca string
}

func (r upgradeRelease) documents() []string {
	names := strings.Fields(r.versions)
	stored := names[len(names)-1]
	var versions []string
	for _, name := range names {
		versions = append(versions, fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {%[1]s: {type: string}}}}}", name, name == stored))
	}
	address := func(path string) string {
		return fmt.Sprintf("clientConfig: {caBundle: %q, service: {namespace: ns, name: hook, path: /%s}}", r.ca, path)
	}
	conversion := "{strategy: None}"
	if len(names) > 1 {
		conversion = "{strategy: Webhook, webhook: {conversionReviewVersions: [v1], " + address("convert") + "}}"
	}
	return []string{
		fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.test},
			spec: {group: example.test, scope: Namespaced, names: {kind: Widget, plural: widgets}, conversion: %s, versions: [%s]}}`, conversion, strings.Join(versions, ", ")),
		fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook}, webhooks: [{name: hook.example.test,
			sideEffects: None, %s, rules: [{apiGroups: [example.test], apiVersions: [%s], operations: [CREATE], resources: [widgets]}]}]}`, address(stored), stored),
		deploymentDoc("hook", fmt.Sprintf("hostname: h%s, volumes: [{name: tls, secret: {secretName: tls}}]", hash(r.versions+r.ca))), serviceDoc("hook"),
		fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: tls}, data: {ca.crt: %q}}", r.ca),
	}
}

// upgradeFrom has a release running, with objects stored in each of its versions.
func upgradeFrom(t *testing.T, r upgradeRelease) *situation {
	s := newSituation(t).installed(r.documents()...)
	var stored []any
	for name := range strings.FieldsSeq(r.versions) {
		stored = append(stored, name)
	}
	set(s.snapshot.Live[upgradeCRDID].Object, stored, "status", "storedVersions")
	set(s.snapshot.Live[wiring.IDOf(kinds.Deployment, "ns", "hook")].Object, int64(1), "status", "readyReplicas")
	return s
}

func TestACRDsChangeIsOrderedByItsDirection(t *testing.T) {
	oldCA, newCA := someCA(t), someCA(t)
	for name, test := range map[string]struct {
		from, to upgradeRelease
		dead     bool
		order    []string
	}{
		"a new version comes when only new pods run": {from: upgradeRelease{versions: "v1"}, to: upgradeRelease{versions: "v1 v2"}, order: []string{
			"wire " + upgradeCRD + " > drain " + upgradeBackend, "serve " + upgradeCRD + " > wire " + upgradeCRD,
			"apply " + upgradeCRD + " > probe " + upgradeCRD, "apply " + upgradeConfig + " > probe " + upgradeCRD,
		}},
		"objects are converted and compared before a new version is served": {from: upgradeRelease{versions: "v1"}, to: upgradeRelease{versions: "v1 v2"}, order: []string{
			"round-trip " + upgradeCRD + " > drain " + upgradeBackend, "wire " + upgradeCRD + " > round-trip " + upgradeCRD, "apply " + upgradeCRD + " > round-trip " + upgradeCRD,
		}},
		"an old version goes while the old pods convert": {from: upgradeRelease{versions: "v1 v2"}, to: upgradeRelease{versions: "v2"}, order: []string{
			"apply " + upgradeCRD + " > migrate " + upgradeCRD, "apply " + upgradeBackend + " > apply " + upgradeCRD,
		}},
		"one version goes before the pods and another comes after": {from: upgradeRelease{versions: "v1 v2"}, to: upgradeRelease{versions: "v2 v3"}, order: []string{
			"apply " + upgradeBackend + " > migrate " + upgradeCRD, "wire " + upgradeCRD + " > drain " + upgradeBackend,
		}},
		"a webhook leaves a version before that goes": {from: upgradeRelease{versions: "v1 v2"}, to: upgradeRelease{versions: "v1"}, order: []string{
			"migrate " + upgradeCRD + " > reroute " + upgradeConfig, "apply " + upgradeConfig + " > drain " + upgradeBackend,
		}},
		"a dead backend is healed before objects are read": {from: upgradeRelease{versions: "v1 v2"}, to: upgradeRelease{versions: "v2"}, dead: true, order: []string{
			"check " + upgradeCRD + " > wait " + upgradeBackend, "migrate " + upgradeCRD + " > check " + upgradeCRD,
		}},
		"both CAs are trusted while the pods change": {from: upgradeRelease{versions: "v1 v2", ca: oldCA}, to: upgradeRelease{versions: "v1 v2", ca: newCA}, order: []string{
			"apply Secret ns/tls > trust " + upgradeCRD, "apply " + upgradeBackend + " > trust " + upgradeConfig,
			"apply " + upgradeCRD + " > drain " + upgradeBackend, "apply " + upgradeConfig + " > drain " + upgradeBackend,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := upgradeFrom(t, test.from)
			if test.dead {
				s.snapshot.Audits[upgradeCRDID] = Audit{Failure: "conversion webhook for Widget failed"}
			}
			p := s.plan(Options{}, test.to.documents()...)
			expectOrder(t, p, test.order...)
			if len(p.Refusals) > 0 || len(p.finish().Stranded) > 0 != test.dead {
				t.Errorf("refusals: %v, stranded: %v", p.Refusals, p.finish().Stranded)
			}
		})
	}
}

func TestAMigrationKeepsAVersionThatBothReleasesHave(t *testing.T) {
	for _, test := range []struct {
		from, to string
		want     Migration
	}{
		{"v1 v2", "v2", Migration{To: "v2", Remove: []string{"v1"}, Unwire: true}},
		{"v1 v2", "v1", Migration{To: "v1", Remove: []string{"v2"}, Unwire: true}},
		{"v1 v2", "v2 v3", Migration{To: "v2", Remove: []string{"v1"}}},
		{"v1 v2 v3", "v1 v2", Migration{To: "v2", Remove: []string{"v3"}}},
	} {
		s := upgradeFrom(t, upgradeRelease{versions: test.from})
		got := s.plan(Options{}, upgradeRelease{versions: test.to}.documents()...).Migration(upgradeCRDID, s.snapshot.Live[upgradeCRDID])
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("from %s to %s (-want +got):\n%s", test.from, test.to, diff)
		}
	}
}

func TestAWebhookIsNotSentAheadToAVersionThatOldPodsLack(t *testing.T) {
	p := upgradeFrom(t, upgradeRelease{versions: "v1"}).plan(Options{}, upgradeRelease{versions: "v1 v2"}.documents()...)
	if stepOf(p, "reroute "+upgradeConfig) != nil {
		t.Error("the plan reroutes the webhook")
	}
	if got := causeIDs(p.Warnings); !slices.Equal(got, []string{event.IDWebhookPathChanged}) {
		t.Errorf("the warnings are %v", got)
	}
	if p := upgradeFrom(t, upgradeRelease{versions: "v1 v2"}).plan(Options{}, upgradeRelease{versions: "v2"}.documents()...); len(p.Warnings) > 0 {
		t.Errorf("for a webhook that keeps its path, the warnings are %v", p.Warnings)
	}
}

func TestARevivalRestoresOnlyTheBackend(t *testing.T) {
	running := upgradeRelease{versions: "v1 v2"}
	s := upgradeFrom(t, running)
	endpoints := wiring.Endpoints(s.snapshot.Live[upgradeCRDID])
	if s.plan(Options{}, running.documents()...).BuildRevival(endpoints).Pending() {
		t.Error("a backend that is as declared is revived")
	}
	delete(s.snapshot.Live, wiring.IDOf(kinds.Deployment, "ns", "hook"))
	p := s.plan(Options{}, append(running.documents(), configMapDoc("other", ""))...)
	if writes := slices.DeleteFunc(p.BuildRevival(endpoints).Steps, func(s *Step) bool { return !s.Writes() }); len(writes) != 1 || writes[0].ID.String() != upgradeBackend {
		t.Errorf("the revival has %d writes, want only the Deployment's", len(writes))
	}
}

func TestHarmToStoredObjectsStopsARunUnlessItIsAccepted(t *testing.T) {
	for name, test := range map[string]struct {
		harm             crd.Harm
		accept           bool
		refusal, warning []string
	}{
		"invalid":        {harm: crd.Harm{Kind: crd.Invalid}, refusal: []string{"schema-invalid"}},
		"pruned":         {harm: crd.Harm{Kind: crd.Pruned}, refusal: []string{"schema-pruned"}},
		"accepted":       {harm: crd.Harm{Kind: crd.Pruned}, accept: true, warning: []string{"schema-pruned"}},
		"in the status":  {harm: crd.Harm{Kind: crd.Pruned, InStatus: true}, warning: []string{"schema-pruned"}},
		"only a default": {harm: crd.Harm{Kind: crd.Defaulted}, warning: []string{"schema-defaulted"}},
	} {
		s := upgradeFrom(t, upgradeRelease{versions: "v1 v2"})
		s.snapshot.Audits[upgradeCRDID] = Audit{Harm: []crd.Harm{test.harm}}
		p := s.plan(Options{ApplyOptions: event.ApplyOptions{AcceptDataLoss: test.accept}}, upgradeRelease{versions: "v2"}.documents()...)
		if !slices.Equal(causeIDs(p.Refusals), test.refusal) || !slices.Equal(causeIDs(p.Warnings), test.warning) {
			t.Errorf("%s: refusals %v, warnings %v", name, causeIDs(p.Refusals), causeIDs(p.Warnings))
		}
	}
}

func TestNoFlagSkipsAReleaseOrChangesAScope(t *testing.T) {
	rescoped := upgradeRelease{versions: "v1"}.documents()
	rescoped[0] = strings.Replace(rescoped[0], "Namespaced", "Cluster", 1)
	for want, documents := range map[string][]string{"no-common-version": upgradeRelease{versions: "v2"}.documents(), "crd-scope": rescoped} {
		p := upgradeFrom(t, upgradeRelease{versions: "v1"}).plan(Options{ApplyOptions: event.ApplyOptions{AcceptDataLoss: true, DeleteData: true}}, documents...)
		if got := causeIDs(p.Refusals); !slices.Equal(got, []string{want}) {
			t.Errorf("the refusals are %v, want %s", got, want)
		}
	}
}
