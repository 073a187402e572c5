package helm

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

const hookAnnotation = "helm.sh/hook"

// distinguishHooks gives each hook an identity of its own. Helm creates a hook
// anew for each phase, so charts reuse names, and a bundle has one object to a name.
func distinguishHooks(all []*document, namespace string) ([]*document, error) {
	all = slices.Clone(all)
	changed := map[*document]bool{}
	for _, d := range slices.Clone(all) {
		if second := d.splitPhases(); second != nil {
			all, changed[d], changed[second] = append(all, second), true, true
		}
	}
	for _, d := range slices.Clone(all) {
		switch duplicate := d.duplicateIn(all, namespace); {
		case duplicate == nil, reflect.DeepEqual(d.object(), duplicate.object()):
		case d.runs():
			d.rename(d.events()[0])
			changed[d] = true
		case d.foldInto(duplicate):
			all, changed[duplicate] = slices.DeleteFunc(all, func(other *document) bool { return other == d }), true
		}
	}
	for d := range changed {
		if err := d.rewrite(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// events is empty for an ordinary object.
func (d *document) events() []string {
	if !strings.Contains(d.Text, hookAnnotation) {
		return nil
	}
	return strings.FieldsFunc(strings.ToLower(d.object().GetAnnotations()[hookAnnotation]), func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

func (d *document) setEvents(events []string) {
	_ = unstructured.SetNestedField(d.object().Object, strings.Join(events, ","), "metadata", "annotations", hookAnnotation) // it has that annotation
}

// runs holds for the kinds that nothing refers to by name.
func (d *document) runs() bool { return d.object().GetKind() == "Job" || d.object().GetKind() == "Pod" }

func (d *document) rename(suffix string) {
	name := d.object().GetName()
	if name == "" {
		return // it has a generateName, and is named when it is parsed
	}
	name = name[:min(len(name), validation.DNS1123LabelMaxLength-len(suffix)-1)]
	d.object().SetName(strings.TrimRight(name, "-.") + "-" + suffix)
}

// splitPhases moves the second run of a hook that runs twice in one operation to a copy.
func (d *document) splitPhases() *document {
	var first, second []string
	for _, event := range d.events() {
		if operation, after := strings.CutPrefix(event, "post-"); after && slices.Contains(d.events(), "pre-"+operation) {
			second = append(second, event)
		} else {
			first = append(first, event)
		}
	}
	if second == nil || !d.runs() {
		return nil
	}
	again := &document{Document: d.Document, template: d.template, parsed: d.object().DeepCopy()}
	d.setEvents(first)
	again.setEvents(second)
	again.rename("post")
	return again
}

// duplicateIn returns the ordinary object or the earlier hook that has a hook's identity, or nil.
func (d *document) duplicateIn(all []*document, namespace string) *document {
	if len(d.events()) == 0 || d.object().GetName() == "" {
		return nil
	}
	earlier := true
	for _, other := range all {
		// Searching the text first spares parsing a chart's CRDs.
		if earlier = earlier && other != d; (earlier || len(other.events()) == 0) && strings.Contains(other.Text, d.object().GetName()) && other.key(namespace) == d.key(namespace) {
			return other
		}
	}
	return nil
}

// foldInto lets a duplicate with the same content stand for a hook. An ordinary one
// is written before the hooks that need it, but is gone after a delete.
func (d *document) foldInto(duplicate *document) bool {
	ordinary := len(duplicate.events()) == 0
	if !reflect.DeepEqual(withoutHookMarks(d), withoutHookMarks(duplicate)) || ordinary && slices.Contains(d.events(), "post-delete") {
		return false
	}
	if !ordinary {
		duplicate.setEvents(slices.Compact(slices.Sorted(slices.Values(slices.Concat(duplicate.events(), d.events())))))
	}
	return true
}

func withoutHookMarks(d *document) *unstructured.Unstructured {
	object := d.object().DeepCopy()
	kept := map[string]string{}
	maps.Copy(kept, object.GetAnnotations())
	maps.DeleteFunc(kept, func(key, _ string) bool { return strings.HasPrefix(key, hookAnnotation) })
	object.SetAnnotations(kept)
	object.SetNamespace("")
	return object
}
