package crd

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"
	"unicode"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A Loss is a field that does not come back from a round trip through another version.
type Loss struct {
	// Path has [*] for a list's items.
	Path string
	// Changed is true if the field came back with another value, and false if it is gone.
	Changed bool
	// Zero is true if it is gone, and held only 0, false or "".
	Zero bool
}

// AsStored returns a copy of an object as the API server keeps it in a version: pruned, and with defaults.
func (d *Definition) AsStored(version string, o map[string]any) map[string]any {
	var stored object
	if p := d.parsed(version); p != nil {
		stored, _ = p.admit(o)
	} else {
		stored = runtime.DeepCopyJSON(o)
	}
	stored["apiVersion"] = d.Group + "/" + version
	return stored
}

// Losses compares an object of a version with what came back after it was converted to
// between. Only what the object held counts, so a default that was filled in is no loss.
func (d *Definition) Losses(version string, before, between, after map[string]any) []Loss {
	losses, shape := metadataLosses(before, between, after), d.shape(version)
	for name, value := range before {
		if name != "apiVersion" && name != "kind" && name != "metadata" {
			losses = append(losses, comparison{inStatus: name == "status"}.field("", name, value, after, shape)...)
		}
	}
	slices.SortFunc(losses, func(a, b Loss) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(losses)
}

// metadataLosses covers labels and annotations. The API server lets a webhook change no other metadata.
func metadataLosses(before, between, after object) (losses []Loss) {
	for _, part := range []string{"labels", "annotations"} {
		returned := manifest.Field[object](after, "metadata", part)
		for key, value := range manifest.Field[object](before, "metadata", part) {
			now, present := returned[key]
			if now == value || present && part == "annotations" && isWebhooksOwn(value, manifest.Field[object](between, "metadata", part)[key], now) {
				continue
			}
			losses = append(losses, Loss{Path: fmt.Sprintf("metadata.%s[%s]", part, key), Changed: present})
		}
	}
	return losses
}

// isWebhooksOwn recognises, among annotations that come back changed, one in which the webhook keeps
// what it cannot map. It takes that off in the other version, or writes it anew as a JSON object.
func isWebhooksOwn(before, between, after any) bool {
	isJSONObject := func(v any) bool {
		text, _ := v.(string)
		return strings.HasPrefix(text, "{") && json.Valid([]byte(text))
	}
	return between == nil || isJSONObject(before) && isJSONObject(after)
}

// A comparison looks for the losses in one top-level field of an object.
type comparison struct {
	// inStatus allows for what Go's types do to a value: omitempty drops a 0, false or "", and a time keeps whole seconds.
	// Elsewhere a person may have written it, and nothing shows whether the controller reads a missing field as 0 or as 1.
	inStatus bool
}

// field looks for one field of an object in parent, which is that object as it came back.
func (c comparison) field(path, name string, before any, parent object, s *structural.Structural) []Loss {
	s, isKey := child(s, name)
	if isKey {
		path += "[" + name + "]"
	} else {
		path = strings.TrimPrefix(path+"."+name, ".")
	}
	switch after := parent[name]; {
	case after != nil:
		return c.value(path, before, after, s)
	case before == nil, !isKey && isEmpty(before, s, c.inStatus):
		return nil
	}
	return []Loss{{Path: path, Zero: !isKey && isEmpty(before, s, true)}}
}

// isEmpty reports whether a value holds nothing, or with orZero nothing but 0, false and "". A map's entry always counts.
func isEmpty(v any, s *structural.Structural, orZero bool) bool {
	switch v := v.(type) {
	case object:
		for name, value := range v {
			if below, isKey := child(s, name); isKey || !isEmpty(value, below, orZero) {
				return false
			}
		}
		return !isMarker(s)
	case []any:
		return len(v) == 0
	}
	return v == nil || orZero && (v == false || v == "" || sameValue(v, int64(0)))
}

// isMarker finds an object that can hold no field, and so says something only by being there.
func isMarker(s *structural.Structural) bool {
	return s != nil && s.Type == "object" && len(s.Properties) == 0 && s.AdditionalProperties == nil && !s.XPreserveUnknownFields && !s.XEmbeddedResource
}

func (c comparison) value(path string, before, after any, s *structural.Structural) (losses []Loss) {
	switch before := before.(type) {
	case nil:
		// Where the schema allows a null, it is how an object opts out of a default.
		if s == nil || !s.Nullable || isEmpty(after, s, true) {
			return nil
		}
	case object:
		if after, ok := after.(object); ok {
			for name, value := range before {
				losses = append(losses, c.field(path, name, value, after, s)...)
			}
			return losses
		}
	case []any:
		if after, ok := after.([]any); ok {
			return c.list(path, before, after, s)
		}
	default:
		if sameScalar(before, after) || c.sameTime(before, after) || sameQuantity(before, after, s) {
			return nil
		}
	}
	return []Loss{{Path: path, Changed: true}}
}

// list lets the items of a set or a map come back in any order.
func (c comparison) list(path string, before, after []any, s *structural.Structural) (losses []Loss) {
	var items *structural.Structural
	if s != nil {
		items = s.Items
	}
	ordered := s == nil || s.XListType == nil || *s.XListType == "atomic"
	if ordered && len(before) != len(after) {
		return []Loss{{Path: path, Changed: true}}
	}
	for i, item := range before {
		if !ordered && (i >= len(after) || !c.sameItem(item, after[i], s)) {
			i = slices.IndexFunc(after, func(other any) bool { return c.sameItem(item, other, s) })
		}
		if i < 0 {
			losses = append(losses, Loss{Path: path + "[*]"})
		} else {
			losses = append(losses, c.value(path+"[*]", item, after[i], items)...)
		}
	}
	return losses
}

// sameItem reports whether two items of a set or a map have the same identity.
func (c comparison) sameItem(a, b any, list *structural.Structural) bool {
	if len(list.XListMapKeys) == 0 {
		return len(c.value("", a, b, list.Items)) == 0
	}
	first, _ := a.(object)
	second, _ := b.(object)
	return !slices.ContainsFunc(list.XListMapKeys, func(key string) bool { return len(c.field("", key, first[key], second, list.Items)) > 0 })
}

// sameScalar compares numbers exactly. As a float, a large integer would equal its rounded neighbour.
func sameScalar(a, b any) bool {
	exactly := func(v any) *big.Float {
		switch v := v.(type) {
		case int64:
			return new(big.Float).SetInt64(v)
		case float64:
			return big.NewFloat(v)
		}
		return nil
	}
	if first, second := exactly(a), exactly(b); first != nil && second != nil {
		return first.Cmp(second) == 0
	}
	return sameValue(a, b)
}

// sameTime reports whether two values spell the same duration, or the same moment.
func (c comparison) sameTime(a, b any) bool {
	first, _ := a.(string)
	second, _ := b.(string)
	if duration, err := time.ParseDuration(first); err == nil {
		other, err := time.ParseDuration(second)
		return err == nil && duration == other
	}
	moment, err := time.Parse(time.RFC3339, first)
	other, otherErr := time.Parse(time.RFC3339, second)
	return err == nil && otherErr == nil && (moment.Equal(other) || c.inStatus && moment.Truncate(time.Second).Equal(other))
}

// sameQuantity wants a unit, or a schema like a quantity's, since "1.10" and "1.1" may be versions.
func sameQuantity(a, b any, s *structural.Structural) bool {
	first, _ := a.(string)
	second, _ := b.(string)
	if !strings.ContainsFunc(first+second, unicode.IsLetter) && (s == nil || !s.XIntOrString) {
		return false
	}
	quantity, err := resource.ParseQuantity(fmt.Sprint(a))
	other, otherErr := resource.ParseQuantity(fmt.Sprint(b))
	return err == nil && otherErr == nil && quantity.Equal(other)
}
