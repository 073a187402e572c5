package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

var (
	sharedID      = wiring.IDOf(kinds.CRD, "", "things.example.test")
	olderCopy     = crdDoc("Thing")
	newerCopy     = strings.Replace(olderCopy, "size: {", "colour: {type: string}, size: {", 1)
	differentCopy = strings.Replace(olderCopy, "size: {", "length: {", 1)
	nextVersion   = strings.Replace(olderCopy, "name: v1,", "name: v2,", 1)
)

const (
	otherBundles = "labels: {slipway.dev/bundle: other}, annotations: {slipway.dev/state-namespace: slipway-system}"
	helmReleases = "annotations: {meta.helm.sh/release-name: other, meta.helm.sh/release-namespace: ns}"
)

// othersCRD puts a CRD into the cluster as someone else.
func (s *situation) othersCRD(document, metadata string) *unstructured.Unstructured {
	live := fixtureObjects(s.t, strings.Replace(document, "metadata: {", "metadata: {"+metadata+", ", 1))[0].DeepCopy()
	s.exists(live)
	return live
}

func TestWhoseCopyOfACRDIsInstalled(t *testing.T) {
	take, replace := event.ApplyOptions{TakeOwnership: true}, event.ApplyOptions{ReplaceCRDs: true}
	for name, test := range map[string]struct {
		installed, marks, declared, file string
		options                          event.ApplyOptions
		keeps, warns                     bool
		refusal                          string
	}{
		"the same as a bundle's":       {installed: olderCopy, marks: otherBundles, declared: olderCopy, keeps: true},
		"newer than a bundle's":        {installed: olderCopy, marks: otherBundles, declared: newerCopy},
		"older than a bundle's":        {installed: newerCopy, marks: otherBundles, declared: olderCopy, keeps: true, warns: true},
		"older, in a takeover":         {installed: newerCopy, marks: helmReleases, declared: olderCopy, options: take, keeps: true, warns: true},
		"older, and asked for":         {installed: newerCopy, marks: otherBundles, declared: olderCopy, options: replace},
		"older than nobody's":          {installed: newerCopy, marks: "labels: {}", declared: olderCopy, keeps: true, warns: true},
		"other than a bundle's":        {installed: olderCopy, marks: otherBundles, declared: differentCopy, keeps: true, warns: true},
		"other, in a takeover":         {installed: olderCopy, marks: otherBundles, declared: differentCopy, options: take},
		"other than nobody's":          {installed: olderCopy, marks: "labels: {}", declared: differentCopy},
		"Helm's":                       {installed: olderCopy, marks: helmReleases, declared: olderCopy, refusal: event.IDOwnedByOther},
		"Helm's, from crds/":           {installed: olderCopy, marks: helmReleases, declared: newerCopy, file: "chart/crds/a.yaml", keeps: true, warns: true},
		"without a version in use":     {installed: olderCopy, marks: otherBundles, declared: nextVersion, refusal: event.IDSharedCRD},
		"objects in a version too old": {installed: nextVersion, marks: otherBundles, declared: olderCopy + "\n---\n" + customDoc("Thing", "a", ""), keeps: true, refusal: event.IDSharedCRD},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSituation(t)
			s.othersCRD(test.installed, test.marks)
			bundle := s.bundle(test.declared)
			if test.file != "" {
				bundle.Items[0].Origin.File = test.file
			}
			p := NewPlanner(bundle, s.inventory, s.snapshot, Options{ApplyOptions: test.options}).build()
			if step := p.Step(sharedID, event.ActionApply); step.UsesInstalled != test.keeps || !step.Writes() {
				t.Errorf("the step is: %s", step.Summary)
			}
			if refusals := append(causeIDs(p.Refusals), ""); refusals[0] != test.refusal || slices.Contains(causeIDs(p.Warnings), event.IDSharedCRD) != test.warns {
				t.Errorf("got refusals %v and warnings %v", p.Refusals, p.Warnings)
			}
		})
	}
}

func TestOfItsChartsCopiesOfACRDABundleTakesTheNewest(t *testing.T) {
	file := func(release, name, text string) manifest.File {
		return manifest.File{Name: name, Release: release, Data: []byte(text)}
	}
	for name, test := range map[string]struct {
		files []manifest.File
		want  string
	}{
		"a subchart's":    {[]manifest.File{file("a", "a/crds/x.yaml", olderCopy), file("a", "a/charts/b/crds/x.yaml", newerCopy)}, "a/charts/b/crds/x.yaml"},
		"two releases":    {[]manifest.File{file("a", "a/templates/x.yaml", newerCopy), file("b", "b/templates/x.yaml", olderCopy)}, "a/templates/x.yaml"},
		"two templates":   {files: []manifest.File{file("a", "a/templates/x.yaml", newerCopy), file("a", "a/templates/y.yaml", olderCopy)}},
		"plain manifests": {files: []manifest.File{file("", "crds/x.yaml", newerCopy), file("", "crds/y.yaml", olderCopy)}},
	} {
		parsed, err := manifest.Parse(test.files)
		if (err != nil) != (test.want == "") {
			t.Errorf("%s: got %v", name, err)
		} else if bundle, err := NewBundle(fixtureTarget, parsed.Objects, nil); test.want != "" && (err != nil || len(bundle.Items) != 1 || bundle.Items[0].Origin.File != test.want) {
			t.Errorf("%s: got %v and %v", name, bundle, err)
		}
	}
}

func TestOnlyACRDThatWasNeverSharedIsDowngradedByItsOwnBundle(t *testing.T) {
	for users, want := range map[string]event.Change{"": event.Update, "slipway-system/addon,slipway-system/other": event.Unchanged, "slipway-system/addon": event.Unchanged} {
		s := newSituation(t).installed(newerCopy)
		if users != "" {
			set(s.snapshot.Live[sharedID].Object, users, "metadata", "annotations", manifest.UsersAnnotation)
		}
		if got := s.plan(Options{}, olderCopy).Step(sharedID, event.ActionApply).Change; got != want {
			t.Errorf("with users %q: got %s", users, got)
		}
	}
}

func TestALaterReleaseOfACRDThatSomeoneAppliedIsNoDrift(t *testing.T) {
	document := strings.Replace(olderCopy, "metadata: {", "metadata: {annotations: {example.test/version: 1.0.0}, ", 1)
	for release, want := range map[string]event.Change{"1.1.0": event.Unchanged, "1.0.0": event.Update} {
		s := newSituation(t).installed(document)
		live := s.snapshot.Live[sharedID]
		set(live.Object, release, "metadata", "annotations", "example.test/version")
		rewrite(live, "kubectl", at(fixtureObjects(t, newerCopy)[0].Object, "spec", "versions"), "spec", "versions")
		if got := s.plan(Options{}, document).Step(sharedID, event.ActionApply).Change; got != want {
			t.Errorf("release %s: got %s", release, got)
		}
	}
}

func TestABundleThatLeavesACRDHandsItToTheNextUser(t *testing.T) {
	s := newSituation(t).installed(olderCopy)
	live, record := s.snapshot.Live[sharedID], &s.inventory.Records[0]
	set(live.Object, "slipway-system/addon,team/b,team/c", "metadata", "annotations", manifest.UsersAnnotation)
	record.Adopted = true
	p := s.plan(Options{Operation: Delete, ApplyOptions: event.ApplyOptions{DeleteData: true}}, olderCopy)
	if fate, _ := p.Fate(record, live, Impact{}); fate != Shared {
		t.Fatalf("its fate is %d", fate)
	}
	left := p.Leave(record, live).On(live)
	want := map[string]string{manifest.UsersAnnotation: "team/b,team/c", manifest.StateAnnotation: "team", manifest.UsedElsewhereAnnotation: "true"}
	if diff := cmp.Diff(want, left.GetAnnotations()); diff != "" || wiring.Label(left, manifest.BundleLabel) != "b" {
		t.Errorf("it has the labels %v: %s", left.GetLabels(), diff)
	}
}

func TestTheWebhookThatConvertsASharedCRDIsNotDeleted(t *testing.T) {
	converted := strings.Replace(olderCopy, "versions: [", `conversion: {strategy: Webhook, webhook: {clientConfig: {service: {namespace: ns, name: hook}}}},
		versions: [{name: v2, served: true, storage: false}, `, 1)
	s := newSituation(t).installed(converted, serviceDoc("hook"))
	set(s.snapshot.Live[sharedID].Object, "slipway-system/addon,slipway-system/other", "metadata", "annotations", manifest.UsersAnnotation)
	p := s.plan(Options{Operation: Delete}, converted, serviceDoc("hook"))
	if !slices.Equal(causeIDs(p.Refusals), []string{event.IDSharedCRD}) || p.Step(sharedID, event.ActionMigrate) != nil {
		t.Errorf("got %v", p.Refusals)
	}
}

func TestACRDThatAnotherBundleCreatesMeanwhileIsOnlyJoinedOrExtended(t *testing.T) {
	for declared, refused := range map[string]bool{olderCopy: false, newerCopy: false, differentCopy: false, nextVersion: true} {
		s := newSituation(t)
		p := s.plan(Options{}, declared)
		live := newSituation(t).othersCRD(olderCopy, otherBundles)
		if _, cause := p.RecheckApply(p.Step(sharedID, event.ActionApply).Step, p.Item(sharedID), live); (cause != nil) != refused {
			t.Errorf("got %v for %s", cause, declared)
		}
	}
}
