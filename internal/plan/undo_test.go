package plan

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	threeHooks = `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration,
  metadata: {name: hooks, annotations: {cert-manager.io/inject-ca-from: home/ca}}, webhooks: [
  {name: a, clientConfig: {service: {namespace: home, name: hooks}, caBundle: b2xk}},
  {name: b, clientConfig: {service: {namespace: home, name: hooks}}},
  {name: c, clientConfig: {url: "https://example.com"}}]}`
	convertingCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, names: {kind: Widget, plural: widgets}, scope: Cluster, versions: [
    {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}},
    {name: v2, served: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}],
  conversion: {strategy: Webhook, webhook: {clientConfig: {service: {namespace: home, name: hooks}}}}}}`
	aggregatedAPI = `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com}, spec: {service: {namespace: home, name: hooks}}}`
)

func fixAndRecord(live *unstructured.Unstructured, action string, fixes ...diagnose.AutoFix) (*unstructured.Unstructured, backup.Entry) {
	fixed, entry := Fixed(live, fixes), backup.Entry{Action: action, Before: live.Object}
	if fixed != nil {
		entry.After = fixed.Object
	}
	return fixed, entry
}

func TestAnUndoReversesEveryFixOfARegistrationAndCanBeRepeated(t *testing.T) {
	elsewhere := wiring.IDOf(kinds.Service, "new", "hooks")
	for _, text := range []string{threeHooks, convertingCRD, aggregatedAPI} {
		live := liveObject(t, text)
		var injections, removals []diagnose.AutoFix
		for _, e := range wiring.Endpoints(live) {
			injections, removals = append(injections, diagnose.InjectCA{Endpoint: e, CA: []byte("new")}), append(removals, diagnose.Unregister{Endpoint: e})
		}
		e := wiring.Endpoints(live)[0]
		moves := []diagnose.AutoFix{diagnose.Repoint{Endpoint: e, From: e.Service, To: elsewhere}, diagnose.Repoint{Endpoint: e, From: e.CASource, To: elsewhere}}
		for action, tries := range map[string][][]diagnose.AutoFix{"inject": {injections}, "repoint": {moves}, "unregister": {removals[:1], removals}} {
			for _, fixes := range tries {
				fixed, entry := fixAndRecord(live, action, fixes...)
				if unchanged := action == "unregister" && e.Role == wiring.Conversion; Same(live, fixed) != unchanged {
					t.Errorf("%s makes %v of %s", action, fixed, live.GetKind())
				}
				for range 2 {
					var whole bool
					if fixed, whole = Reverted(fixed, []backup.Entry{entry}); !whole || !Same(live, fixed) {
						t.Errorf("%s of %s is not undone:\n%s", action, live.GetKind(), cmp.Diff(live, fixed))
					}
				}
			}
		}
	}
}

func TestConversionEndsOnlyBetweenVersionsThatAreAlikeAndOnlyIfNamed(t *testing.T) {
	differing, alike := liveObject(t, convertingCRD), liveObject(t, strings.Replace(convertingCRD, ", properties: {size: {type: integer}}", "", 1))
	for live, fixes := range map[*unstructured.Unstructured]int{differing: 0, alike: 1} {
		f := findingWith(diagnose.BackendGone, nil)
		f.Endpoints = wiring.Endpoints(live)
		c := RepairSnapshot{Findings: []*diagnose.Finding{f}, Registrations: map[manifest.ID]*unstructured.Unstructured{manifest.IDOf(live): live}}
		unasked, named := c.Repair(Consent{}, nil), c.Repair(Consent{Named: []string{f.ID}}, nil)
		if len(unasked.Steps) > 0 || len(unasked.Withheld) != fixes || len(named.Steps) != fixes {
			t.Fatalf("unasked it would %q, and named %q", outlineOfRepair(unasked), outlineOfRepair(named))
		}
		for _, step := range named.Steps {
			fixed, entry := fixAndRecord(live, string(step.Action), named.Inputs[step.Index].AutoFixes...)
			if reverted, _ := Reverted(fixed, []backup.Entry{entry}); len(wiring.Endpoints(fixed)) > 0 || !Same(live, reverted) {
				t.Errorf("it becomes %v, and then %v", fixed, reverted)
			}
		}
	}
}

func TestAnUndoKeepsWhatOthersHaveChangedSince(t *testing.T) {
	live := liveObject(t, threeHooks)
	hooks := wiring.Endpoints(live)
	fixed, entry := fixAndRecord(live, "inject", diagnose.InjectCA{Endpoint: hooks[0], CA: []byte("new")}, diagnose.InjectCA{Endpoint: hooks[1], CA: []byte("new")})
	later := Fixed(fixed, []diagnose.AutoFix{diagnose.InjectCA{Endpoint: hooks[0], CA: []byte("newest")}})
	webhook.Entry(later, "b")["timeoutSeconds"] = int64(5)

	reverted, whole := Reverted(later, []backup.Entry{entry})
	got := wiring.Endpoints(reverted)
	if whole || string(got[0].CA) != "newest" || len(got[1].CA) > 0 || webhook.Entry(reverted, "b")["timeoutSeconds"] == nil {
		t.Errorf("whole is %t for %v", whole, reverted)
	}
	if reverted, whole := Reverted(nil, []backup.Entry{entry}); reverted != nil || whole {
		t.Errorf("an object that someone deleted comes back as %v", reverted)
	}
}

func TestAFixSparesWhatWasReplacedSinceItsDiagnosis(t *testing.T) {
	api := liveObject(t, aggregatedAPI)
	old := wiring.Endpoints(api)[0]
	old.Service.Namespace = "before"
	const held = `{apiVersion: v1, kind: Secret, metadata: {name: s, uid: new, finalizers: [example.com/x, example.com/y]`
	living, going := liveObject(t, held+`}}`), liveObject(t, held+`, deletionTimestamp: "2026-01-02T03:04:05Z"}}`)
	for live, fix := range map[*unstructured.Unstructured]diagnose.AutoFix{
		api: diagnose.Unregister{Endpoint: old}, living: diagnose.RemoveFinalizer{UID: "new", Finalizer: "example.com/x"}, going: diagnose.RemoveFinalizer{UID: "old", Finalizer: "example.com/x"},
	} {
		if fixed := Fixed(live, []diagnose.AutoFix{fix}); !Same(live, fixed) {
			t.Errorf("%+v makes %v", fix, fixed)
		}
	}
	left := Fixed(going, []diagnose.AutoFix{diagnose.RemoveFinalizer{UID: "new", Finalizer: "example.com/x"}}).GetFinalizers()
	if diff := cmp.Diff([]string{"example.com/y"}, left); diff != "" {
		t.Error(diff)
	}
}

func TestABackupOfFormat1CanBeUndone(t *testing.T) {
	file, err := os.Open("../backup/testdata/repair-format1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	_, entries, err := backup.ReadJournal(file)
	if err != nil {
		t.Fatal(err)
	}
	u := NewUndo(entries)
	if len(u.Steps) != 2 || len(u.Warnings) != 1 || u.Warnings[0].Evidence[0] != "Widget shop/mine" {
		t.Fatalf("the plan is %+v", u.Export())
	}
	api, _ := Reverted(nil, u.Entries[wiring.IDOf(kinds.APIService, "", "v1.example.com")])
	if diff := cmp.Diff(liveObject(t, aggregatedAPI), api); diff != "" {
		t.Error(diff)
	}
	injected := u.Entries[wiring.IDOf(kinds.Validating, "", "hooks")]
	if hooks, whole := Reverted(&unstructured.Unstructured{Object: injected[0].After}, injected); !whole || string(wiring.Endpoints(hooks)[0].CA) != "old" {
		t.Errorf("the CA is not put back in %v", hooks)
	}
}
