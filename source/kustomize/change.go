package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/filters/patchstrategicmerge"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A change is one strategic merge patch or one JSON 6902 patch, with the objects that it is for.
type change struct {
	at manifest.Origin
	// merge is nil for a JSON patch, whose operations are then in JSON.
	merge      *kyaml.RNode
	operations string
	options    PatchOptions

	target              Target
	ids                 *types.SelectorRegex
	kinds               *regexp.Regexp
	labels, annotations labels.Selector
}

func newChange(patch Patch, d patchDocument) (change, error) {
	c := change{at: d.at(1), options: patch.Options}
	node, err := kyaml.Parse(d.Text)
	if err == nil {
		err = node.DeAnchor()
	}
	switch {
	case err == nil && node.YNode().Kind == kyaml.MappingNode && (patch.Target != nil || node.GetKind() != "" && node.GetName() != ""):
		c.merge = node
	case err == nil && node.YNode().Kind == kyaml.MappingNode:
		return c, faultAt(c.at, "the patch does not say which object it is for", "give it a kind and a metadata.name, or a target")
	case err != nil || node.YNode().Kind != kyaml.SequenceNode || len(node.Content()) == 0:
		return c, faultAt(c.at, "this is neither a strategic merge patch nor a JSON 6902 patch", "write a part of an object, or a list of operations")
	case patch.Target == nil:
		return c, faultAt(c.at, "a JSON 6902 patch needs a target", "list it under patches, as in a kustomization: - {path: FILE, target: {kind: KIND, name: NAME}}")
	default:
		operations, _ := yaml.YAMLToJSON([]byte(d.Text)) // the filter reports what is missing
		c.operations = string(operations)
	}
	if err := c.choose(cmp.Or(patch.Target, namedBy(c.merge))); err != nil {
		return c, faultAt(c.at, "the patch's target is not valid: "+err.Error(), "")
	}
	return c, nil
}

// namedBy returns the target that a strategic merge patch names, or nil for none.
func namedBy(merge *kyaml.RNode) *Target {
	if merge == nil {
		return nil
	}
	group, version := resid.ParseGroupVersion(merge.GetApiVersion())
	exactly := regexp.QuoteMeta
	return &Target{Group: exactly(group), Version: exactly(version), Kind: exactly(merge.GetKind()), Name: exactly(merge.GetName()), Namespace: exactly(merge.GetNamespace())}
}

func (c *change) choose(t *Target) error {
	var errs [4]error
	id := resid.ResId{Gvk: resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}, Name: t.Name, Namespace: t.Namespace}
	c.target = *t
	c.ids, errs[0] = types.NewSelectorRegex(&types.Selector{ResId: id})
	c.kinds, errs[1] = regexp.Compile("^(?:" + cmp.Or(t.Kind, ".*") + ")$")
	c.labels, errs[2] = labels.Parse(t.LabelSelector)
	c.annotations, errs[3] = labels.Parse(t.AnnotationSelector)
	return cmp.Or(errs[:]...)
}

// matches goes by the name that an object has or had. One without a namespace is in the bundle's.
func (c change) matches(o *object, namespace string) bool {
	named := func(id resid.ResId) bool {
		inNamespace := c.ids.MatchNamespace(id.EffectiveNamespace()) || id.Namespace == "" && !id.IsClusterScoped() && c.ids.MatchNamespace(namespace)
		return c.ids.MatchGvk(id.Gvk) && c.ids.MatchName(id.Name) && inNamespace
	}
	return o.node != nil && (named(o.declared) || named(idOf(o.node))) &&
		c.labels.Matches(labels.Set(o.node.GetLabels())) && c.annotations.Matches(labels.Set(o.node.GetAnnotations()))
}

func idOf(node *kyaml.RNode) resid.ResId {
	return resid.NewResIdWithNamespace(resid.GvkFromNode(node), node.GetName(), node.GetNamespace())
}

// applyTo changes the objects that match, and returns a problem if none does or one cannot be changed.
func (c change) applyTo(objects []*object, namespace string) *manifest.Problem {
	matching := slices.DeleteFunc(slices.Clone(objects), func(o *object) bool { return !c.matches(o, namespace) })
	if len(matching) == 0 {
		return &manifest.Problem{Origin: c.at, Cause: "the patch matches no object with " + c.target.describe(), Fix: c.suggest(objects)}
	}
	for _, o := range matching {
		patched, err := c.patch(o.node.Copy())
		if err != nil {
			cause := fmt.Sprintf("cannot patch %s %s (%s): %s", o.declared.Kind, o.declared.Name, o.at, withoutContent(err.Error()))
			return &manifest.Problem{Origin: c.at, Cause: cause}
		}
		o.node, o.changed = patched, true
	}
	return nil
}

// patch returns the changed object, or nil if the patch deletes it.
func (c change) patch(node *kyaml.RNode) (*kyaml.RNode, error) {
	if c.merge == nil {
		return c.operateOn(node)
	}
	merge, metadata := c.merge.Copy(), kyaml.LookupCreate(kyaml.MappingNode, kyaml.MetadataField)
	// The patch may stand for many objects, which keep their identity.
	errs := []error{merge.PipeE(kyaml.Clear(kyaml.APIVersionField)), merge.PipeE(metadata, kyaml.Clear(kyaml.NamespaceField))}
	if !c.options.AllowKindChange {
		errs = append(errs, merge.PipeE(kyaml.Clear(kyaml.KindField)))
	}
	if !c.options.AllowNameChange {
		errs = append(errs, merge.PipeE(metadata, kyaml.Clear(kyaml.NameField)))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	id := idOf(node)
	merged, err := patchstrategicmerge.Filter{Patch: merge}.Filter([]*kyaml.RNode{node})
	if err != nil || len(merged) == 0 || merged[0].IsNilOrEmpty() {
		return nil, err
	}
	return merged[0], restoreIdentity(merged[0], id)
}

// restoreIdentity puts back what "$patch: replace" has taken.
func restoreIdentity(node *kyaml.RNode, id resid.ResId) (err error) {
	node.SetApiVersion(id.ApiVersion())
	node.SetKind(cmp.Or(node.GetKind(), id.Kind))
	if node.GetName() == "" && id.Name != "" {
		err = node.SetName(id.Name)
	}
	return errors.Join(err, node.SetNamespace(id.Namespace))
}

// operateOn lets an operation add an annotation to an object that has none, as it can under kustomize.
func (c change) operateOn(node *kyaml.RNode) (*kyaml.RNode, error) {
	if len(node.GetAnnotations()) == 0 {
		if err := node.SetMapField(kyaml.NewMapRNode(nil), kyaml.MetadataField, kyaml.AnnotationsField); err != nil {
			return nil, err
		}
	}
	if _, err := (patchjson6902.Filter{Patch: c.operations}).Filter([]*kyaml.RNode{node}); err != nil {
		return nil, err
	}
	return node, kyaml.ClearEmptyAnnotations(node)
}

func (t Target) describe() string {
	var given []string
	for _, field := range [][2]string{
		{"group", t.Group}, {"version", t.Version}, {"kind", t.Kind}, {"name", t.Name}, {"namespace", t.Namespace},
		{"labels", t.LabelSelector}, {"annotations", t.AnnotationSelector},
	} {
		if field[1] != "" {
			given = append(given, field[0]+" "+strings.ReplaceAll(field[1], `\.`, "."))
		}
	}
	return cmp.Or(strings.Join(given, ", "), "any name")
}

// suggest names a few objects of the kind that the patch is for.
func (c change) suggest(objects []*object) string {
	const most = 5
	var names []string
	for _, o := range objects {
		if c.target.Kind != "" && c.kinds.MatchString(o.declared.Kind) && len(names) < most {
			names = append(names, strings.TrimPrefix(o.declared.Namespace+"/"+o.declared.Name, "/")+" ("+o.declared.ApiVersion()+")")
		}
	}
	if names == nil {
		return "correct it, or remove it"
	}
	return "correct it, or remove it: objects of that kind include " + strings.Join(names, ", ")
}
