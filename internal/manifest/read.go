package manifest

import (
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// read parses the document and records what it holds.
func (r *parsedDocument) read(aliases *aliasBudget) {
	d := r.document
	if len(d.text) > maxDocumentSize {
		r.problems = Problems{tooLarge(d.origin(1))}
		return
	}
	root, err := d.tree()
	if err != nil {
		r.problems = Problems{syntaxProblem(d, err)}
		return
	}
	// Holding the tree lets every problem be located without another parse.
	defer runtime.KeepAlive(root)
	if p := checkExpansion(d, root, aliases); p != nil {
		r.problems = Problems{*p}
		return
	}
	shared := decoders.Get().(*decoder)
	defer decoders.Put(shared)
	c := converter{document: d, strings: &shared.strings}
	value := c.value(root)
	// A file that is one template action is in doubt, though it has no kind.
	if p, ok := notAManifest(value, d.origin(root.Line)); ok && (c.problems == nil || !startsLikeJSON(d.text)) {
		r.foreign = []Problem{p}
		return
	}
	if r.problems = c.problems; r.problems == nil {
		r.collect(value, root, nil)
	}
}

// collect takes the objects out of value. trail leads from the document's root
// to n, through the items of lists.
func (r *parsedDocument) collect(value any, n *yaml.Node, trail []int) {
	at := r.document.origin(n.Line)
	switch v := value.(type) {
	case nil:
	case []any:
		for i, item := range v {
			r.collect(item, Unalias(n).Content[i], append(slices.Clip(trail), i))
		}
	case map[string]any:
		if p, ok := r.unusable(v, Unalias(n)); ok {
			r.problems = append(r.problems, p)
		} else if isList(v) {
			r.collectItems(v, Unalias(n), trail)
		} else {
			o := &Object{Origin: at, place: place{document: r.document, trail: trail}}
			o.Object = v
			r.addObject(o)
		}
	default:
		r.problems = append(r.problems, notAnObject(v, at))
	}
}

func notAnObject(value any, at Origin) Problem {
	if text, _ := value.(string); strings.HasPrefix(text, lfsPointer) {
		return Problem{Origin: at, Cause: "this is a Git LFS pointer, not the file itself", Fix: LFSFix}
	}
	return Problem{
		Origin: at, Cause: "this is " + typeName(value) + ", where an object is expected",
		Fix: "write apiVersion, kind and metadata, with a space after each colon",
	}
}

// unusable finds the faults that an object and a list can both have.
func (r *parsedDocument) unusable(m map[string]any, n *yaml.Node) (Problem, bool) {
	if isEncrypted(m) {
		return Problem{
			Origin: r.document.origin(n.Line), Cause: "the document is encrypted with SOPS",
			Fix: advice.Pass(advice.SOPS) + " to decrypt it",
		}, true
	}
	if key := secondObject(n); key != nil {
		return Problem{
			Origin: r.document.origin(key.Line), Cause: "a second object starts here, and would replace the one above it",
			Fix: "put a line with --- between them",
		}, true
	}
	return Problem{}, false
}

// secondObject returns the key at which a mapping starts over. Files joined
// without a separator are valid YAML, of which kubectl applies a mixture.
func secondObject(mapping *yaml.Node) *yaml.Node {
	var first *yaml.Node
	count := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		switch key := mapping.Content[i]; key.Value {
		case "apiVersion", "kind", "metadata", "items":
			if count[key.Value]++; count[key.Value] > 1 && first == nil {
				first = key
			}
		}
	}
	if count["kind"] > 1 && count["metadata"]+count["items"] > 1 {
		return first
	}
	return nil
}

// isList spares a custom resource whose kind happens to end in List: it has a
// name, and its items, if any, are not objects.
func isList(m map[string]any) bool {
	kind := StringAt(m, "kind")
	if !strings.HasSuffix(kind, "List") {
		return false
	}
	items, hasItems := m["items"]
	list, _ := items.([]any)
	return kind == "List" || hasItems && StringAt(m, "metadata", "name") == "" || slices.ContainsFunc(list, resemblesObject)
}

func (r *parsedDocument) collectItems(list map[string]any, n *yaml.Node, trail []int) {
	value, present := list["items"]
	items, ok := value.([]any)
	if !present || !ok && value != nil {
		r.problems = append(r.problems, Problem{Origin: r.document.origin(n.Line), Cause: "the List has no list of items", Fix: "put its objects under items, each after a dash"})
		return
	}
	// The API server leaves the type out of the items of a typed list.
	if kind := strings.TrimSuffix(StringAt(list, "kind"), "List"); kind != "" {
		for _, item := range items {
			if m, ok := item.(map[string]any); ok && m["kind"] == nil && m["apiVersion"] == nil {
				m["kind"], m["apiVersion"] = kind, list["apiVersion"]
			}
		}
	}
	r.collect(items, child(n, "items"), trail)
}

// addObject checks and cleans one object.
func (r *parsedDocument) addObject(o *Object) {
	if isLocalConfig(o) {
		r.skipped = append(r.skipped, Problem{Origin: o.Origin, Cause: "the object is marked " + localConfig + ", so it is not for a cluster"})
		return
	}
	nameHook(o)
	problems := checkIdentity(o)
	if len(problems) == 0 {
		dropServerFields(o)
		problems = checkContent(o, r.document.text)
	}
	if len(problems) == 0 {
		problems = normalizeStringMaps(o)
		dropNulls(o)
		dropEmptyMetadata(o)
		problems = append(problems, MergeRepeats(o)...)
		r.objects = append(r.objects, o)
	}
	r.problems = append(r.problems, problems...)
}
