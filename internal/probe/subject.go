package probe

import (
	"cmp"
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// probeName is the name of every object that a probe pretends to create.
const probeName = "slipway-probe"

// maxResources bounds how many kinds are tried on one webhook.
const maxResources = 3

// A subject is an object to try a webhook with.
type subject struct {
	ref    kube.Ref
	object *unstructured.Unstructured
	// update is true where the object exists, and the probe pretends to relabel it.
	update bool
	// had holds the labels of the object that exists.
	had labels.Set
	// direct is true when the webhook itself is sure to be asked about the object.
	direct bool
}

// emptySubject returns an object that has nothing but a name.
func emptySubject(r kinds.Resource, namespace string) *subject {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(r.GroupVersion().WithKind(r.Kind))
	object.SetNamespace(namespace)
	object.SetName(probeName)
	return &subject{ref: kube.At(r, namespace, probeName), object: object}
}

// DryRunEmpty tries to create an empty object in a collection, with a dry-run, and returns the API server's error.
func DryRunEmpty(ctx context.Context, client *cluster.Client, collection kube.Ref) error {
	s := emptySubject(collection.Resource, collection.Namespace)
	_, err := client.DryRun(ctx, s.ref, s.object)
	return err
}

// A maker returns a subject, or nil. Most are never called.
type maker func(context.Context) *subject

// makers lists the ways to probe a webhook, the likeliest to pass validation first.
func (p *Prober) makers(e wiring.Endpoint) []maker {
	var examples, others []maker
	for _, r := range p.resources(e) {
		examples = append(examples, func(ctx context.Context) *subject { return p.creation(ctx, e, r, p.example(r)) })
		others = append(others,
			func(ctx context.Context) *subject { return p.creation(ctx, e, r, p.sample(ctx, r)) },
			func(ctx context.Context) *subject { return p.existing(ctx, e, r) })
	}
	return slices.Concat(examples, others)
}

// resources returns the resources that a webhook takes, in a version that is served.
func (p *Prober) resources(e wiring.Endpoint) []kinds.Resource {
	var found []kinds.Resource
	catalog := p.world.Catalog()
	exact := e
	exact.Equivalent = false
	for _, preferred := range catalog.All() {
		versions := catalog.Versions(preferred.GroupKind())
		at := slices.IndexFunc(versions, func(r kinds.Resource) bool { return exact.Covers(r, catalog, admission.Create, admission.Update) })
		if at >= 0 && !preferred.ReadOnly {
			found = append(found, versions[at])
		}
	}
	rank := func(r kinds.Resource) int {
		return slices.Index([]bool{
			r.GroupKind() == kinds.ConfigMap.GroupKind(), p.example(r) != nil && !kinds.Builtin(r.Group),
			builtinSample(r) != nil, p.example(r) != nil, !kinds.Builtin(r.Group), true,
		}, true)
	}
	slices.SortStableFunc(found, func(a, b kinds.Resource) int { return cmp.Compare(rank(a), rank(b)) })
	return found[:min(len(found), maxResources)]
}

// example returns an object of the world, for a resource that has no built-in sample.
// So it never returns a Secret, whose values have no business in a probe.
func (p *Prober) example(r kinds.Resource) *unstructured.Unstructured {
	for _, object := range p.world.OfKind(r) {
		if object.GroupVersionKind().Version == r.Version && builtinSample(r) == nil {
			return object
		}
	}
	return nil
}

func (p *Prober) sample(ctx context.Context, r kinds.Resource) *unstructured.Unstructured {
	content := builtinSample(r)
	if definition, _ := p.Definition(ctx, r); definition != nil {
		content = definition.Sample(r.Version)
	}
	if content == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: content}
}

// creation dresses a copy of model so that the webhook's selectors take it.
func (p *Prober) creation(ctx context.Context, e wiring.Endpoint, r kinds.Resource, model *unstructured.Unstructured) *subject {
	if model == nil {
		return nil
	}
	object := &unstructured.Unstructured{Object: maps.Clone(model.Object)}
	object.Object["metadata"] = map[string]any{"name": probeName}
	delete(object.Object, "status")
	object.SetGroupVersionKind(r.GroupVersion().WithKind(r.Kind))
	set, around := satisfy(model.GetLabels(), e.ObjectSelector), labels.Set(nil)
	switch {
	case r.GroupKind() == kinds.Namespace.GroupKind():
		set = satisfy(set, e.NamespaceSelector)
		delete(set, "kubernetes.io/metadata.name")
		around = labels.Merge(set, labels.Set{"kubernetes.io/metadata.name": probeName})
	case r.Namespaced:
		namespace := p.namespaceFor(ctx, e, model.GetNamespace())
		object.SetNamespace(namespace)
		around = p.namespaceLabels(ctx, namespace)
	}
	object.SetLabels(set)
	return &subject{
		ref: kube.At(r, object.GetNamespace(), probeName), object: object,
		direct: certain(e) && e.Covers(r, p.world.Catalog(), admission.Create) && e.Selects(set, around),
	}
}

// existing takes an object from the cluster: as it is, if the webhook takes updates, or else as a model.
func (p *Prober) existing(ctx context.Context, e wiring.Endpoint, r kinds.Resource) *subject {
	if r.GroupKind() == kinds.Secret.GroupKind() {
		return nil
	}
	object, _ := p.client.First(ctx, kube.In(r, ""), kube.Filter{})
	if !usable(object) {
		return nil
	}
	set := satisfy(object.GetLabels(), e.ObjectSelector)
	around := p.namespaceLabels(ctx, object.GetNamespace())
	if r.GroupKind() == kinds.Namespace.GroupKind() {
		around = set
	}
	// Without its namespace's labels, nothing shows that the webhook takes it.
	if r.Namespaced && around == nil || !e.FailClosed || !certain(e) || !e.Covers(r, p.world.Catalog(), admission.Update) || !e.Selects(set, around) {
		return p.creation(ctx, e, r, object)
	}
	had := object.GetLabels()
	object.SetLabels(set)
	return &subject{ref: kube.At(r, object.GetNamespace(), object.GetName()), object: object, update: true, had: had, direct: true}
}

// certain reports whether a webhook gets every dry-run that its rules and selectors match.
func certain(e wiring.Endpoint) bool { return !e.Conditional && !e.SideEffects }

// namespaceFor returns a namespace that the webhook takes, or failing that, home.
func (p *Prober) namespaceFor(ctx context.Context, e wiring.Endpoint, preferred string) string {
	e.ObjectSelector = nil
	for _, name := range []string{preferred, p.home, metav1.NamespaceDefault} {
		if set := p.namespaceLabels(ctx, name); set != nil && e.Selects(nil, set) {
			return name
		}
	}
	if selector, err := metav1.LabelSelectorAsSelector(e.NamespaceSelector); err == nil && e.NamespaceSelector != nil {
		filter := kube.Filter{Labels: selector.String(), Fields: "status.phase=Active"}
		if namespace, _ := p.client.First(ctx, kube.In(kinds.Namespace, ""), filter); namespace != nil {
			return namespace.GetName()
		}
	}
	return p.home
}

// satisfy returns set, changed so that the selector takes it.
func satisfy(set labels.Set, selector *metav1.LabelSelector) labels.Set {
	selector = cmp.Or(selector, &metav1.LabelSelector{})
	set = labels.Merge(labels.Merge(set, labels.Set{webhook.ProbeLabel: "any"}), selector.MatchLabels)
	delete(set, manifest.BundleLabel) // it may be exempt
	for _, r := range selector.MatchExpressions {
		switch {
		case r.Operator == metav1.LabelSelectorOpIn && len(r.Values) > 0:
			if !set.Has(r.Key) || !slices.Contains(r.Values, set[r.Key]) {
				set[r.Key] = r.Values[0]
			}
		case r.Operator == metav1.LabelSelectorOpExists:
			set[r.Key] = cmp.Or(set[r.Key], "true")
		case r.Operator == metav1.LabelSelectorOpDoesNotExist, slices.Contains(r.Values, set[r.Key]):
			delete(set, r.Key)
		}
	}
	return set
}

// send makes the dry-run. A token sends it to one of Slipway's probe webhooks.
func (p *Prober) send(ctx context.Context, s *subject, token string) (*unstructured.Unstructured, error) {
	set := s.object.GetLabels()
	if token != "" {
		set = labels.Merge(set, labels.Set{webhook.ProbeLabel: token})
	}
	if s.update {
		return p.client.DryMerge(ctx, s.ref, relabel(s.had, set))
	}
	object := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(s.object.Object)}
	object.SetLabels(set)
	return p.client.DryRun(ctx, s.ref, object)
}

// relabel names the labels that have to go, since a merge patch keeps what it leaves out.
func relabel(from, to labels.Set) cluster.Patch {
	changes := map[string]any{}
	for key := range from {
		changes[key] = nil
	}
	for key, value := range to {
		changes[key] = value
	}
	return cluster.Patch{"metadata": map[string]any{"labels": changes}}
}
