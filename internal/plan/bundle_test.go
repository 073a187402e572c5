package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func jsonValue(depth int) *rapid.Generator[any] {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("<>&\"\\\b\f\x00\x7f\u2028\ufffd\U0001F600"))))
	kinds := []*rapid.Generator[any]{
		text.AsAny(), rapid.Int64().AsAny(), rapid.Float64Range(-1e300, 1e300).AsAny(), rapid.Bool().AsAny(),
		rapid.SampledFrom([]any{nil, []any(nil), map[string]any(nil), []string{"a"}}),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(jsonValue(depth-1), 0, 4).AsAny(), rapid.MapOfN(text, jsonValue(depth-1), 0, 4).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestAHashIsThatWhichInventoriesHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.SliceOfN(jsonValue(2), 10, 10).Draw(t, "value")
		text, err := json.Marshal(value)
		sum := sha256.Sum256(append(text, '\n'))
		if err != nil || hash(value) != hex.EncodeToString(sum[:12]) {
			t.Errorf("%s has another hash (%v)", text, err)
		}
	})
}

// Objects share their marks and are placed on all cores, so a write to those maps would crash the agent.
func TestPlacingObjectsAgainLeavesTheirSharedMarksAlone(t *testing.T) {
	parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")}})
	if err != nil {
		t.Fatal(err)
	}
	first, err := NewBundle(Target{Name: "first", Namespace: "default"}, parsed.Objects, nil)
	if err != nil {
		t.Fatal(err)
	}
	before := maps.Clone(first.marks["labels"])
	if _, err := NewBundle(Target{Name: "second", Namespace: "default"}, parsed.Objects, nil); err != nil {
		t.Fatal(err)
	}
	if label := parsed.Objects[0].GetLabels()[manifest.BundleLabel]; label != "second" || !maps.Equal(first.marks["labels"], before) {
		t.Errorf("the object has the label %q, and the first bundle's marks are %v", label, first.marks)
	}
}
