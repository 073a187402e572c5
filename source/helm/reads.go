package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/state"
)

// digestOf returns a digest of data, by way of JSON.
func digestOf(data ...any) string {
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(data); err != nil {
		fmt.Fprint(sum, data...) // a number that JSON lacks
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// inputDigest stands for a chart, its values and its options. Every field of Chart counts, apart from those
// that are cleared here because what they lead to counts instead. The files that only .Files reads get a digest of their own.
func (c Chart) inputDigest(loaded *chart.Chart, values map[string]any, release ownRelease) (input, files string) {
	c.Ref, c.Repo, c.Version, c.SHA256, c.PlainHTTP, c.Verify, c.Keyring = "", "", "", "", false, false, ""
	c.ValueFiles, c.Values, c.Overrides, c.Defaults = nil, nil, nil, nil
	c.SetJSON, c.Set, c.SetString, c.SetFile, c.SetLiteral = nil, nil, nil, nil, nil
	c.Rotate, c.Rotation = false, ""
	var types []string // a template prints an integer and a float differently, and JSON does not
	for _, l := range leaves(values) {
		types = append(types, fmt.Sprintf("%T", l.value))
	}
	own, others := map[string]string{}, map[string]string{}
	addFiles(loaded, own, others)
	return digestOf(givenFields(c), release.name, release.namespace, values, types, own), digestOf(others)
}

// givenFields leaves out the empty ones, so that a release of Slipway with a new option sees no change.
func givenFields(c Chart) map[string]any {
	var fields map[string]any
	encoded, _ := json.Marshal(c) // it is all data
	_ = json.Unmarshal(encoded, &fields)
	maps.DeleteFunc(fields, func(_ string, value any) bool {
		list, isList := value.([]any)
		return value == nil || value == false || value == "" || isList && len(list) == 0
	})
	return fields
}

// addFiles adds the digests of the files of a chart and its dependencies, by name.
func addFiles(c *chart.Chart, own, others map[string]string) {
	prefix := c.ChartFullPath() + "@" + c.Metadata.Version + "/"
	own[prefix] = digestOf(c.Metadata, c.Values, sha256.Sum256(c.Schema))
	for _, f := range slices.Concat(c.Templates, c.Files) {
		sum, into := sha256.Sum256(f.Data), others
		if strings.HasPrefix(f.Name, "templates/") || strings.HasPrefix(f.Name, "crds/") {
			into = own
		}
		into[prefix+f.Name] = hex.EncodeToString(sum[:])
	}
	for _, dependency := range c.Dependencies() {
		addFiles(dependency, own, others)
	}
}

// A lookup is a query of the template function of that name, and its result: an object, a list or an empty map.
type lookup struct {
	state.Query
	found map[string]any
}

func (r *renderer) lookUp(ctx context.Context, q state.Query) (lookup, error) {
	found, err := r.cluster.lookup(ctx, schema.FromAPIVersionAndKind(q.APIVersion, q.Kind), q.Namespace, q.Name)
	return lookup{q, found}, err
}

// itemsOf returns the objects in a lookup's result, which they share their content with.
func itemsOf(found map[string]any) (objects []*unstructured.Unstructured) {
	items, isList := found["items"].([]any)
	if !isList && len(found) > 0 {
		items = []any{found}
	}
	for _, item := range items {
		content, _ := item.(map[string]any)
		objects = append(objects, &unstructured.Unstructured{Object: content})
	}
	return objects
}

// with returns the lookup's result as it would be with other objects.
func (l lookup) with(objects []*unstructured.Unstructured) map[string]any {
	if _, isList := l.found["items"]; !isList && len(objects) == 0 {
		return map[string]any{}
	} else if l.Name != "" {
		return objects[0].Object
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int {
		return cmp.Compare(a.GetNamespace()+"/"+a.GetName(), b.GetNamespace()+"/"+b.GetName())
	})
	list, items := maps.Clone(l.found), []any{}
	for _, object := range objects {
		items = append(items, object.Object)
	}
	list["items"] = items
	return list
}

// owns reports whether a live object is the bundle's, or one that the chart rendered before.
func (r *renderer) owns(object *unstructured.Unstructured) bool {
	return r.release.inBundle(object) || r.previous.objects[keyOf(object, r.release.namespace)] != nil
}

// split returns what a revision records of a lookup.
func (l lookup) split(own func(*unstructured.Unstructured) bool) state.Lookup {
	record := state.Lookup{Query: l.Query}
	var outside []any
	for _, item := range itemsOf(runtime.DeepCopyJSON(l.found)) {
		unstructured.RemoveNestedField(item.Object, "metadata", "managedFields")
		if own(item) {
			record.Own = append(record.Own, item.Object)
		} else {
			item.SetResourceVersion("")
			outside = append(outside, item.Object)
		}
	}
	record.Outside = digestOf(outside)
	return record
}

// reads returns what a render read besides its values.
func (r *renderer) reads(out *rendering) state.Reads {
	reads := state.Reads{Files: r.filesDigest, Versions: r.apis.versions(), APIs: out.asked.answers, CRDs: r.apis.declared}
	if out.asked.all {
		reads.AllAPIs = digestOf(r.apis.all())
	}
	own := r.ownsWith(out)
	for _, l := range out.lookups {
		reads.Lookups = append(reads.Lookups, l.split(own))
	}
	return reads
}

// ownsWith is owns for an object that a render may be about to adopt.
func (r *renderer) ownsWith(out *rendering) func(*unstructured.Unstructured) bool {
	return func(object *unstructured.Unstructured) bool {
		key := keyOf(object, r.release.namespace)
		return r.release.inBundle(object) || slices.ContainsFunc(out.documents, func(d *document) bool { return d.is(key, r.release.namespace) })
	}
}

// basis stands for all that a render read, apart from chance and the clock. It is empty if the render read neither.
// Of an object that was looked up, it leaves out what moves by itself.
func (r *renderer) basis(out *rendering, reads state.Reads, rotate bool) string {
	if len(out.calls) == 0 && !out.readClock {
		return ""
	}
	var outside []any
	own := r.ownsWith(out)
	for _, l := range out.lookups {
		for _, item := range slices.DeleteFunc(itemsOf(l.found), own) {
			rest := maps.Clone(item.Object)
			rest["status"], rest["metadata"] = nil, []any{item.GetNamespace(), item.GetName(), item.GetLabels(), item.GetAnnotations()}
			outside = append(outside, rest)
		}
	}
	reads.Lookups = nil
	return digestOf(r.inputDigest, reads, outside, r.setting.revision, r.setting.isInstall, rotate)
}
