package wiring

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// needAdmission holds an object until each webhook that matches it, or its pods, answers.
func needAdmission(w *World, add func(Need)) {
	for _, e := range w.endpoints {
		if !e.Admits() {
			continue
		}
		backends, suppliers := w.Backends(e), w.suppliers(e)
		for _, match := range w.Matches(e) {
			need := Need{From: Node{match.ID, Exists}, To: Node{e.Owner, Answers}, Tier: BuiltinAdmission, Reason: match.Reason}
			if !kinds.Builtin(match.ID.Group) {
				need.Tier = CustomAdmission
			}
			need.Unless = IDs(filter(backends, func(b *Workload) bool { return reads(b, match.ID) || w.mayWatch(b, match.ID) || suppliers[match.ID] }))
			add(need)
		}
	}
}

// suppliers returns every workload that could give an endpoint a missing CA or
// key. The likely ones go ahead of it anyway; the rest if it stalls without them.
func (w *World) suppliers(e Endpoint) map[manifest.ID]bool {
	could := map[manifest.ID]bool{}
	injected, secrets := len(w.Injectors(e)) > 0, w.missingSecrets(w.Backends(e)...)
	for _, c := range w.workloads {
		could[c.ID] = injected && c.patches(e) != NoRight || slices.ContainsFunc(secrets, c.writes)
	}
	return could
}

// reads finds settings without which a backend may refuse to start.
func reads(w *Workload, id manifest.ID) bool {
	return Is(id, kinds.ConfigMap, kinds.Secret) && id.Namespace == w.ID.Namespace &&
		w.May(kinds.Guess(id.GroupKind().WithVersion("v1")), id.Namespace, id.Name, "get", "list") == ByName
}

// mayWatch finds a CRD without which a backend may never become ready.
func (w *World) mayWatch(backend *Workload, id manifest.ID) bool {
	return Is(id, kinds.CRD) && slices.ContainsFunc(w.crds, func(d *crd.Definition) bool {
		return d.Name == id.Name && backend.May(d.Resource(d.Storage()), "", "", "watch") != NoRight
	})
}

// A Match is an object that a webhook would be asked about.
type Match struct {
	ID     manifest.ID
	Reason string
}

// Matches returns the world's objects that a webhook takes, directly or through
// their pods. The webhook need not be in the world.
func (w *World) Matches(e Endpoint) []Match {
	var matches []Match
	covered := map[schema.GroupVersionKind]bool{}
	reason := e.String() + ", which matches it"
	if len(e.Rules) == 0 {
		reason = e.String() + ", whose rules the add-on sets at run time"
	}
	for _, object := range w.Objects() {
		gvk := object.GroupVersionKind()
		if _, known := covered[gvk]; !known {
			covered[gvk] = w.covers(e, gvk)
		}
		if covered[gvk] && !sparedByBlankRules(e, object) && e.Selects(object.GetLabels(), w.labelsAround(object)) {
			matches = append(matches, Match{manifest.IDOf(object), reason})
		}
	}
	if e.Covers(kinds.Pod, w.catalog, admission.Create) {
		for _, workload := range w.Workloads() {
			if e.Selects(workload.Labels, w.NamespaceLabels(workload.ID.Namespace)) {
				matches = append(matches, Match{workload.ID, e.String() + ", which matches its pods"})
			}
		}
	}
	return matches
}

func (w *World) covers(e Endpoint, gvk schema.GroupVersionKind) bool {
	if len(e.Rules) == 0 {
		return true
	}
	if r, ok := w.catalog.Find(gvk); ok {
		return e.Covers(r, w.catalog, admission.Create, admission.Update)
	}
	// The plural of a kind that nobody serves yet is only a guess.
	return e.Covers(kinds.Guess(gvk), w.catalog, admission.Create, admission.Update) || !kinds.Builtin(gvk.Group) && e.Names(gvk.Group)
}

// sparedByBlankRules takes a webhook with no rules yet to match everything but the add-on's own fittings.
func sparedByBlankRules(e Endpoint, object *unstructured.Unstructured) bool {
	return len(e.Rules) == 0 && kinds.Builtin(object.GroupVersionKind().Group) &&
		(object.GetNamespace() == "" || object.GetNamespace() == e.Service.Namespace)
}

func (w *World) labelsAround(object *unstructured.Unstructured) labels.Set {
	switch id := manifest.IDOf(object); {
	case Is(id, kinds.Namespace):
		return w.NamespaceLabels(id.Name)
	case id.Namespace != "":
		return w.NamespaceLabels(id.Namespace)
	}
	return nil
}

// needRuntimeWebhooks holds custom resources until a controller that registers its own webhooks is up.
func needRuntimeWebhooks(w *World, add func(Need)) {
	registrars := filter(w.workloads, func(c *Workload) bool { return w.mayAdd(c, kinds.Validating) || w.mayAdd(c, kinds.Mutating) })
	for _, d := range w.crds {
		for _, controller := range w.Controllers(d.Resource(d.Storage())) {
			if controller.Finishes() || !slices.Contains(registrars, controller) {
				continue
			}
			for _, object := range w.byKind[d.GroupKind()] {
				add(Need{
					From: Node{manifest.IDOf(object), Exists}, To: Node{controller.ID, Ready}, Tier: CustomAdmission,
					Reason: controller.ID.String() + ", which may register webhooks for it", Unless: []manifest.ID{controller.ID},
				})
			}
		}
	}
}
