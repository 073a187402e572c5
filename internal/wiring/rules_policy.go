package wiring

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A policy engine's webhook answers as soon as it runs, and allows everything until it has loaded
// the custom resources that tell it what to do. So an object waits for those, as well as for the webhook.

// A policy is a custom resource that tells an admission webhook what to do with other objects.
type policy struct {
	id manifest.ID
	// kinds are those that its spec lists under match. Without any, it may be about every kind.
	kinds sets.Set[string]
	// webhooks take every resource, and their backends watch the policy's kind.
	webhooks []Endpoint
	// controllers are the workloads that watch its kind.
	controllers []*Workload
}

// A policyIndex holds a world's policies, and the templates that their kinds come from.
type policyIndex struct {
	policies []policy
	// templates holds the custom resources that define a kind, by its name.
	templates map[string][]manifest.ID
	members   sets.Set[manifest.ID]
}

// IsPolicy reports whether an object is a policy of an admission webhook, or a template that defines a kind.
func (w *World) IsPolicy(id manifest.ID) bool { return w.policies().members.Has(id) }

// NamesKinds reports whether an object lists the kinds that it is a policy for, or is a template that defines one.
func NamesKinds(object *unstructured.Unstructured) bool {
	return len(definedKinds(object)) > 0 || len(matchedKinds(object.Object["spec"], false, nil)) > 0
}

// HasTemplate reports whether a custom resource of the world defines a kind.
func (w *World) HasTemplate(kind string) bool { return len(w.policies().templates[kind]) > 0 }

// TakesEverything reports whether a webhook's rules name neither API groups nor resources, as a policy engine's do.
func (e Endpoint) TakesEverything() bool {
	return slices.ContainsFunc(e.Rules, func(r admissionv1.RuleWithOperations) bool {
		return slices.Contains(r.APIGroups, "*") && (slices.Contains(r.Resources, "*") || slices.Contains(r.Resources, "*/*")) &&
			(slices.Contains(r.Operations, admissionv1.Create) || slices.Contains(r.Operations, admissionv1.OperationAll))
	})
}

func (w *World) indexPolicies() policyIndex {
	index := policyIndex{templates: map[string][]manifest.ID{}, members: sets.New[manifest.ID]()}
	general, byKind := filter(w.endpoints, Endpoint.TakesEverything), map[schema.GroupKind]policy{}
	for _, object := range w.objects {
		id := manifest.IDOf(object)
		if kinds.Builtin(id.Group) {
			continue
		}
		if defined := definedKinds(object); len(defined) > 0 {
			for _, kind := range defined {
				index.templates[kind] = append(index.templates[kind], id)
			}
			index.members.Insert(id)
			continue
		}
		p, known := byKind[id.GroupKind()]
		if !known {
			p = w.readersOf(object.GroupVersionKind(), general)
			byKind[id.GroupKind()] = p
		}
		if p.id, p.kinds = id, matchedKinds(object.Object["spec"], false, nil); len(p.kinds) > 0 || len(p.webhooks) > 0 {
			index.policies = append(index.policies, p)
			index.members.Insert(id)
		}
	}
	return index
}

// readersOf returns a policy that has only the controllers of a kind, and those of the webhooks that they serve.
func (w *World) readersOf(gvk schema.GroupVersionKind, webhooks []Endpoint) policy {
	r, served := w.catalog.Find(gvk)
	if !served {
		r = kinds.Guess(gvk)
	}
	controllers := filter(w.Controllers(r), func(c *Workload) bool { return !c.Finishes() })
	return policy{controllers: controllers, webhooks: filter(webhooks, func(e Endpoint) bool {
		return slices.ContainsFunc(w.Backends(e), func(b *Workload) bool { return slices.Contains(controllers, b) })
	})}
}

// definedKinds returns the kinds that a custom resource names in the way of a CRD, itself or in one that it embeds.
func definedKinds(object *unstructured.Unstructured) (defined []string) {
	for _, path := range [][]string{{"spec", "names", "kind"}, {"spec", "claimNames", "kind"}, {"spec", "crd", "spec", "names", "kind"}} {
		if kind := manifest.Field[string](object.Object, path...); kind != "" {
			defined = append(defined, kind)
		}
	}
	return defined
}

// matchedKinds adds what the lists named kinds hold, anywhere below a field named match.
func matchedKinds(value any, inMatch bool, found sets.Set[string]) sets.Set[string] {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = matchedKinds(item, inMatch, found)
		}
	case map[string]any:
		for key, field := range value {
			found = matchedKinds(field, inMatch || key == "match", found)
		}
		for _, kind := range manifest.Items[string](value, "kinds") {
			if inMatch && kind != "" {
				// A kind may come with its group and version before it, and a subresource after it.
				found = found.Union(sets.New(strings.Split(kind, "/")...))
			}
		}
	}
	return found
}

// needTemplate holds an object whose kind has no CRD here until the custom resource that defines the kind is ready.
func needTemplate(w *World, add func(Need)) {
	templates := w.policies().templates
	if len(templates) == 0 {
		return
	}
	for _, object := range w.objects {
		if id := manifest.IDOf(object); !kinds.Builtin(id.Group) && w.definitions[id.GroupKind()] == nil {
			for _, template := range templates[id.Kind] {
				add(preferred(id, Node{template, Ready}, "which defines its kind"))
			}
		}
	}
}

// needPolicies holds an object until each policy that may be about it is in force.
func needPolicies(w *World, add func(Need)) {
	index := w.policies()
	taken := map[string][]manifest.ID{}
	for _, p := range index.policies {
		for _, controller := range p.controllers {
			add(Need{From: Node{p.id, Ready}, To: Node{controller.ID, Ready}, Tier: Hint})
		}
		to := Node{p.id, Ready}
		// Only its webhook suggests that this is a policy. Its readiness may as well depend on the other objects.
		if d := w.definitions[p.id.GroupKind()]; len(p.kinds) == 0 && d != nil && len(d.ReadyConditions(d.Storage())) > 0 {
			to.State = Exists
		}
		reason := p.id.String() + ", a policy that may apply to it"
		for _, id := range w.subjects(p, taken) {
			// An engine may need anything in its own namespace, and any kind that it watches, in order to load a policy.
			own := slices.ContainsFunc(p.controllers, func(c *Workload) bool { return c.ID.Namespace == id.Namespace || w.mayWatch(c, id) })
			if !own && !index.members.Has(id) && id.Group != admissionv1.GroupName {
				add(Need{From: Node{id, Exists}, To: to, Tier: Policy, Reason: reason})
			}
		}
	}
}

// subjects returns the objects that a policy may be about. Taken remembers what each webhook matches.
func (w *World) subjects(p policy, taken map[string][]manifest.ID) (ids []manifest.ID) {
	lists := func(id manifest.ID) bool {
		return len(p.kinds) == 0 || p.kinds.HasAny(id.Kind, "*") || p.kinds.Has(kinds.Pod.Kind) && RunsPods(id)
	}
	if len(p.webhooks) == 0 {
		for _, object := range w.objects {
			ids = append(ids, manifest.IDOf(object))
		}
	}
	for _, e := range p.webhooks {
		key := e.Owner.String() + " " + e.Name
		if _, known := taken[key]; !known {
			taken[key] = nil
			for _, match := range w.Matches(e) {
				taken[key] = append(taken[key], match.ID)
			}
		}
		ids = append(ids, taken[key]...)
	}
	return filter(ids, lists)
}
