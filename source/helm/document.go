package helm

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// A document is one object of a template's output.
type document struct {
	yamltext.Document
	template string
	parsed   *unstructured.Unstructured
	// generated names its entries that are generated, as source.File does.
	generated []string
}

// An objectKey tells the objects of a release apart. The release's own namespace is left out.
type objectKey struct{ kind, namespace, name string }

func keyOf(o *unstructured.Unstructured, namespace string) objectKey {
	if o.GetNamespace() == namespace {
		return objectKey{o.GetKind(), "", o.GetName()}
	}
	return objectKey{o.GetKind(), o.GetNamespace(), o.GetName()}
}

func (k objectKey) String() string { return k.kind + "/" + k.namespace + "/" + k.name }

func (d *document) key(namespace string) objectKey { return keyOf(d.object(), namespace) }

// is and isCRD go by the text first, which spares parsing a chart's CRDs.
func (d *document) is(key objectKey, namespace string) bool {
	return strings.Contains(d.Text, key.name) && d.isCRD() == (key.kind == kinds.CRD.Kind) && d.key(namespace) == key
}

func (d *document) isCRD() bool {
	const line = "kind: CustomResourceDefinition\n"
	return strings.HasPrefix(d.Text, line) || strings.Contains(d.Text, "\n"+line)
}

func isNotes(template string) bool { return strings.HasSuffix(template, "NOTES.txt") }

// documents cuts up a render as Helm does. lines is by template, and may be nil.
func documents(output map[string]string, lines map[string][]int) (all []*document) {
	for _, template := range slices.Sorted(maps.Keys(output)) {
		if isNotes(template) {
			continue
		}
		for _, part := range yamltext.Split(output[template], lines[template]) {
			d := &document{Document: part, template: template}
			d.trimStart()
			all = append(all, d)
		}
	}
	return all
}

func byTemplate(all []*document) map[string][]*document {
	groups := map[string][]*document{}
	for _, d := range all {
		groups[d.template] = append(groups[d.template], d)
	}
	return groups
}

var unindented = regexp.MustCompile(`\n[^\s#]`)

// trimStart forgives what Helm does: a first line that a template left indented.
func (d *document) trimStart() {
	if text := strings.TrimLeft(d.Text, " \t"); text != d.Text && unindented.MatchString(text) {
		d.Text = text
	}
}

// object is empty for a document that is not one, which the bundle's parser reports.
func (d *document) object() *unstructured.Unstructured {
	if d.parsed == nil {
		d.parsed = &unstructured.Unstructured{}
		if utilyaml.Unmarshal([]byte(d.Text), &d.parsed.Object) != nil {
			d.parsed.Object = nil
		}
	}
	return d.parsed
}

// rewrite brings the text in step with the object, after a change to that.
func (d *document) rewrite() error {
	text, err := yaml.Marshal(d.object().Object)
	d.Document = d.Derive(string(text), d.Tree())
	return err
}

// isUnusedHook holds for tests, and for hooks such as Helm 2's crd-install,
// which Helm skips too.
func (d *document) isUnusedHook() bool {
	if !strings.Contains(d.Text, hookAnnotation) {
		return false
	}
	value, isHook := manifest.MapAt(d.object().Object, "metadata", "annotations")[hookAnnotation]
	if !isHook {
		return false
	}
	events, _ := value.(string)
	runs := false
	for event := range strings.SplitSeq(strings.ToLower(events), ",") {
		switch strings.TrimSpace(event) {
		case "pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "pre-delete", "post-delete":
			runs = true
		case "test", "test-success":
		default:
			return true
		}
	}
	return !runs
}

// layers returns a value, and what lies under each layer of base64 around it.
func layers(value string) []string {
	all := []string{value}
	for len(all) < 3 {
		decoded, err := base64.StdEncoding.DecodeString(value)
		if err != nil || len(decoded) == 0 {
			break
		}
		value = string(decoded)
		all = append(all, value)
	}
	return all
}
