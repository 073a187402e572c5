package diagnose

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func serviceMissing(s *Snapshot, c call) *Finding {
	if c.URL != "" || !s.absent(c.Service) {
		return nil
	}
	f := first(s, c, serviceElsewhere, backendGone)
	if f == nil {
		f = c.about(ServiceMissing, "%s does not exist", c.Service).autoFix(Restore{c.Service}).
			fix("apply the add-on again, or correct the Service's name in %s", c.Owner)
		if !s.NoRunActive && mayBeMade(s, c.Service) {
			f.Patience = handover
		}
	}
	return f.at(event.PartService)
}

// mayBeMade reports whether an operator beside a Service may be about to create it.
func mayBeMade(s *Snapshot, service manifest.ID) bool {
	operators, _ := s.authorized(service.Namespace, func(account *wiring.Workload) bool {
		return account.ID.Namespace == service.Namespace && account.May(kinds.Service, service.Namespace, "", "create") != wiring.NoRight
	})
	return len(operators) > 0
}

// serviceElsewhere finds an add-on that was moved to another namespace, apart from this reference.
func serviceElsewhere(s *Snapshot, c call) *Finding {
	others := filter(s.inOtherNamespaces(c.Service), func(other manifest.ID) bool { return couldServe(s, other, c.Endpoint) })
	if len(others) != 1 {
		return nil
	}
	f := c.about(WrongNamespace, "%s does not exist: the add-on's Service is in namespace %s", c.Service, others[0].Namespace).
		autoFix(Repoint{c.Endpoint, c.Service, others[0]}).
		fix("set the Service's namespace to %s in each webhook configuration, CRD and APIService that refers to it, and in their manifests", others[0].Namespace)
	// Whatever missed the one reference has likely missed the other.
	if source := sourceMissing(s, c); source.Is(WrongNamespace) {
		f.because(source.Message).AutoFixes = union(f.AutoFixes, source.AutoFixes...)
	}
	return f
}

// couldServe keeps a common name, such as webhook-service, from passing another
// add-on's Service off as this one's: it must work on the same API group, or
// have no other caller.
func couldServe(s *Snapshot, service manifest.ID, e wiring.Endpoint) bool {
	all, err := ask(s, Registered{})
	callers := filter(all, func(other wiring.Endpoint) bool { return other.Service == service })
	return err == nil && (len(callers) == 0 || slices.ContainsFunc(callers, func(other wiring.Endpoint) bool {
		return slices.ContainsFunc(groupsOf(e), other.Names)
	}))
}

// groupsOf returns the API groups of the add-on that an endpoint belongs to.
func groupsOf(e wiring.Endpoint) []string {
	if !e.Admits() {
		_, group, _ := strings.Cut(e.Owner.Name, ".")
		return []string{group}
	}
	return filter(e.Groups(), func(group string) bool { return group != "*" && !kinds.Builtin(group) })
}

// backendGone allows a registration to be removed, so it wants proof that nothing is left to come back.
func backendGone(s *Snapshot, c call) *Finding {
	why := whyGone(s, c.Service.Namespace)
	if why == "" {
		return nil
	}
	f := found(BackendGone, c.Service, "the server behind %s is gone: %s", c.Service, why).autoFix(Restore{c.Service})
	if c.Role == wiring.Conversion {
		return f.fix("install the add-on again").
			because("its CRDs need their conversion webhook: setting their conversion strategy to None corrupts objects if the versions differ")
	}
	return f.autoFix(Unregister{c.Endpoint}).
		fix("install the add-on again. If it was uninstalled on purpose, remove the webhooks and APIServices that still point to it with").runRepair()
}

func whyGone(s *Snapshot, name string) string {
	switch namespace, known := s.get(wiring.IDOf(kinds.Namespace, "", name)); {
	case !known:
		return ""
	case namespace == nil:
		return "namespace " + name + " does not exist"
	case namespace.GetDeletionTimestamp() != nil:
		return "namespace " + name + " is being deleted"
	}
	workloads, known := s.workloads(name)
	if !known || slices.ContainsFunc(workloads, func(o *object) bool { return o.GetKind() != kinds.Job.Kind }) {
		return ""
	}
	pods, known := s.list(kinds.Pod, name, "")
	if !known || slices.ContainsFunc(livePods(pods), func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodSucceeded }) {
		return ""
	}
	return "nothing runs in namespace " + name
}
