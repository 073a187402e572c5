package diagnose

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A hold is one finalizer, on objects of one kind that are being deleted.
type hold struct {
	finalizer string
	resource  kinds.Resource
	objects   []*object
}

// heldByFinalizers takes objects of one kind.
func heldByFinalizers(s *Snapshot, objects []*object) (holders []*Finding) {
	byFinalizer := map[string][]*object{}
	for _, o := range objects {
		for _, finalizer := range filter(o.GetFinalizers(), ofAddOn) {
			byFinalizer[finalizer] = append(byFinalizer[finalizer], o)
		}
	}
	if len(byFinalizer) == 0 {
		return nil
	}
	resource, ok := s.resourceOf(objects[0].GroupVersionKind())
	if !ok {
		return nil
	}
	for _, finalizer := range slices.Sorted(maps.Keys(byFinalizer)) {
		h := hold{finalizer, resource, byFinalizer[finalizer]}
		holders = append(holders, releaseRefused(s, h), controllerAbsent(s, h))
	}
	return holders
}

// ofAddOn is false for the finalizers of Kubernetes and of cloud providers, whose controllers run out of sight.
func ofAddOn(finalizer string) bool {
	domain, _, _ := strings.Cut(finalizer, "/")
	return !slices.Contains([]string{
		"orphan", "foregroundDeletion", "kubernetes", "kubernetes.io", "batch.kubernetes.io", "service.kubernetes.io",
		"customresourcecleanup.apiextensions.k8s.io", "networking.k8s.io", "resource.kubernetes.io", "networking.gke.io",
	}, domain) && !strings.HasSuffix(domain, ".networking.gke.io")
}

func (s *Snapshot) resourceOf(gvk schema.GroupVersionKind) (kinds.Resource, bool) {
	if kinds.Builtin(gvk.Group) {
		return kinds.Guess(gvk), true
	}
	return s.catalog().Find(gvk)
}

func (h hold) ref(o *object) kube.Ref {
	return kube.At(h.resource, o.GetNamespace(), o.GetName())
}

// releaseRefused finds admission that stands between a controller and the removal of its finalizer.
func releaseRefused(s *Snapshot, h hold) *Finding {
	fault, _ := ask(s, TryRelease{Ref: h.ref(h.objects[0])})
	if fault.Class == kube.Denied {
		return denied(s, manifest.IDOf(h.objects[0]), "the removal of finalizer "+h.finalizer+" from", fault)
	}
	f := Failure(s, fault)
	if f != nil && fault.Class == kube.WebhookDown {
		f.Webhook = fault.Webhook
		if e, ok := s.webhookOf(fault); ok {
			f.takesDown(e)
		}
	}
	return f
}

// controllerAbsent tells a controller that is down, which can come back, from one that is gone.
func controllerAbsent(s *Snapshot, h hold) *Finding {
	namespace := h.objects[0].GetNamespace()
	if controllers, known := h.controllers(s, namespace); len(controllers) > 0 || !known {
		return controllersDown(s, controllers)
	}
	h.objects = h.orphans(s)
	f := found(FinalizerOrphaned, manifest.IDOf(h.objects[0]), "finalizer %s blocks the deletion of %s, and its controller was not found in the cluster", h.finalizer, h.resource).
		rootedIn(h.finalizer).because("stuck terminating: " + few(idsOf(h.objects)))
	f.fix("install the controller again. Or skip its clean-up, and remove this finalizer with").runRepair()
	admins, _ := s.authorized(namespace, func(account *wiring.Workload) bool {
		return account.May(h.resource, namespace, "", "update", "patch") != wiring.NoRight
	})
	if len(admins) > 0 {
		f.because("these workloads are allowed to update the objects, but do not look like the controller: " + few(idsOf(admins)))
	}
	for _, o := range h.objects {
		f.AutoFixes = append(f.AutoFixes, RemoveFinalizer{h.ref(o), o.GetUID(), h.finalizer})
	}
	return f
}

func (h hold) controllers(s *Snapshot, namespace string) (workloads []*object, known bool) {
	workloads, known = s.authorized(namespace, func(account *wiring.Workload) bool { return h.ownedBy(account, namespace) })
	return filter(workloads, func(o *object) bool { return o.GetDeletionTimestamp() == nil && o.GetKind() != kinds.Job.Kind }), known
}

// orphans looks at each namespace, since a Role may give one a controller that the others lack.
func (h hold) orphans(s *Snapshot) []*object {
	uncontrolled := map[string]bool{}
	return filter(h.objects, func(o *object) bool {
		if _, seen := uncontrolled[o.GetNamespace()]; !seen {
			controllers, known := h.controllers(s, o.GetNamespace())
			uncontrolled[o.GetNamespace()] = known && len(controllers) == 0
		}
		return uncontrolled[o.GetNamespace()]
	})
}

// ownedBy guesses whose finalizer it is. Many may update a kind, so something
// must also tie the account to this finalizer.
func (h hold) ownedBy(account *wiring.Workload, namespace string) bool {
	right := account.May(h.resource, namespace, "", "update", "patch")
	domain, _, _ := strings.Cut(h.finalizer, "/")
	writer, reports := h.writer()
	switch {
	case right == wiring.NoRight:
		return false
	case account.NamesGroup(func(group string) bool { return !kinds.Builtin(group) && Related(group, domain) }):
		return true
	case right == wiring.ByName && !kinds.Builtin(h.resource.Group) && (reports || !strings.Contains(domain, ".")):
		return true
	}
	// "manager" is what a controller's program is called unless its author renames it.
	return writer != "" && writer != "manager" && (strings.Contains(account.ID.Name, writer) || account.ID.Namespace == writer)
}

// writer returns the field manager that added the finalizer, and whether that
// also writes the status, as the kind's own controller does.
func (h hold) writer() (manager string, reports bool) {
	entries := h.objects[0].GetManagedFields()
	finalizer := fieldpath.MakePathOrDie("metadata", "finalizers", value.NewValueInterface(h.finalizer))
	for _, entry := range entries {
		if claim.FieldsOf(entry).Has(finalizer) {
			manager = entry.Manager
		}
	}
	return manager, slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		fields, status := claim.FieldsOf(entry), fieldpath.FieldNameElement("status")
		return entry.Manager == manager && (fields.Members.Has(status) || !fields.WithPrefix(status).Empty())
	})
}

// Related reports whether two names share their last two labels, as finalizers.example.com and app.example.com do.
func Related(a, b string) bool {
	site := func(name string) string {
		labels := strings.Split(name, ".")
		return strings.Join(labels[max(len(labels)-2, 0):], ".")
	}
	return site(a) == site(b)
}
