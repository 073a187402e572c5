package claim

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func TestAdoptedObjectsAndTheirHoldersAreStruck(t *testing.T) {
	adopted := newAdoption([]manifest.ID{
		{Kind: "ConfigMap", Namespace: "ns", Name: "a"},
		{Group: "apps", Kind: "Deployment", Namespace: "ns", Name: "d"},
		{Group: "example.test", Kind: "Widget", Name: "w"},
	})
	const kept = "---\n# Source: kept.yaml\n{apiVersion: v1,   kind: ConfigMap, metadata: {name: a, namespace: other}}\n"
	for name, tc := range map[string]struct{ document, rest string }{
		"the release's namespace": {`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}`, ""},
		"a needless namespace":    {`{apiVersion: example.test/v2, kind: Widget, metadata: {name: w, namespace: ns}}`, ""},
		"a retired group":         {`{apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: d}}`, ""},
		"its Namespace":           {`{apiVersion: v1, kind: Namespace, metadata: {name: ns}}`, ""},
		"its CRD":                 {`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: x}, spec: {group: example.test, names: {kind: Widget}}}`, ""},
		"a whole list":            {`{kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]}`, ""},
		"a part of a list": {
			`{kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}, {kind: Pod, metadata: {name: a}}]}`,
			"---\nitems:\n- kind: Pod\n  metadata:\n    name: a\nkind: List\n",
		},
		"only a comment": {"# nothing", "---\n# nothing\n"},
	} {
		r := &release{Namespace: "ns", Manifest: kept + "---\n" + tc.document + "\n" + kept, Hooks: []hook{{Manifest: tc.document}, {Manifest: kept}}}
		_, err := withoutAdopted(r, adopted)
		if diff := cmp.Diff(kept+tc.rest+kept, r.Manifest); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
		if removed := len(r.Hooks) == 1; removed == strings.HasPrefix(tc.document, "#") {
			t.Errorf("%s: %d hooks are left", name, len(r.Hooks))
		}
	}
}

func TestAManifestThatCannotBeReadIsAnErrorThatQuotesNothing(t *testing.T) {
	_, err := withoutAdopted(&release{Version: 4, Manifest: "---\na: b\n---\npassword: hunter2: x"}, newAdoption(nil))
	if err == nil || err.Error() != "the manifest of revision 4: document 2 is not a YAML object" {
		t.Errorf("got %v", err)
	}
}

func TestARewrittenReleaseKeepsWhatIsNotUnderstood(t *testing.T) {
	const stored = `{"name":"r","manifest":"old","future":{"n":9007199254740993},"hooks":[{"events":["test"],"weight":5}]}`
	record := object(t, `{apiVersion: v1, kind: ConfigMap, data: {release: "`+base64.StdEncoding.EncodeToString([]byte(stored))+`"}}`)
	r := readRelease(record)
	r.Manifest = "new"
	if err := r.writeTo(record); err != nil {
		t.Fatal(err)
	}
	r = readRelease(record)
	got := []string{r.Manifest, string(r.all["future"]), string(r.all["hooks"])}
	if diff := cmp.Diff([]string{"new", `{"n":9007199254740993}`, `[{"events":["test"],"weight":5}]`}, got); diff != "" {
		t.Error(diff)
	}
}
