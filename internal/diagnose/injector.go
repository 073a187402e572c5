package diagnose

import (
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// injectors returns the live workloads whose job it may be to write an
// endpoint's CA. Many controllers may update registrations, so an injector also
// has to be the add-on's own, or to work on the API group that the annotation names.
func (s *Snapshot) injectors(e wiring.Endpoint) (workloads []*object, known bool) {
	registration, issued := kube.V1(e.Owner).Resource, kinds.Resource{Group: s.injectionGroup(e), Plural: "certificates"}
	return s.authorized("", func(account *wiring.Workload) bool {
		right := account.May(registration, "", e.Owner.Name, "update", "patch")
		if e.Injected {
			return right == wiring.ByName && account.May(issued, "", "", "watch") == wiring.ByName ||
				right == wiring.ByWildcard && strings.Contains(account.ID.Name, "inject")
		}
		return right != wiring.NoRight && account.ID.Namespace == e.Service.Namespace
	})
}

// injectionGroup returns the prefix of the annotation that asks for a CA from a source.
func (s *Snapshot) injectionGroup(e wiring.Endpoint) string {
	if owner, _ := s.get(e.Owner); owner != nil && e.Injected {
		for _, key := range slices.Sorted(maps.Keys(owner.GetAnnotations())) {
			if group, request, _ := strings.Cut(key, "/"); strings.HasPrefix(request, "inject-ca-from") || request == "inject-apiserver-ca" {
				return group
			}
		}
	}
	return ""
}

func injectorTrouble(s *Snapshot, c call) *Finding {
	injectors, known := s.injectors(c.Endpoint)
	if len(injectors) > 0 || !known {
		return controllersDown(s, injectors).at(event.PartInjector)
	}
	return first(s, c, injectorUnbound, injectorMissing).at(event.PartInjector)
}

// injectorUnbound finds a workload of the add-on that would inject, had it the right to.
func injectorUnbound(s *Snapshot, c call) *Finding {
	if c.URL != "" {
		return nil
	}
	workloads, _ := s.workloads(c.Service.Namespace)
	return among(s, workloads[:min(len(workloads), maxLogsRead)], func(s *Snapshot, live *object) *Finding {
		f := permissionDenied(s, wiring.ReadWorkload(live))
		if f == nil || s.hasClusterBinding(live) && f.denied.Plural != kube.V1(c.Owner).Plural {
			return nil
		}
		return f
	})
}

// maxLogsRead bounds the logs that are read in a namespace that many add-ons share.
const maxLogsRead = 6

// hasClusterBinding reports whether some cluster-wide binding names the workload's account.
func (s *Snapshot) hasClusterBinding(live *object) bool {
	rights, err := ask(s, Rights{})
	return err != nil || rights.Object(wiring.IDOf(kinds.Pod, live.GetNamespace(), accountOf(live))) != nil
}

func injectorMissing(s *Snapshot, c call) *Finding {
	group := s.injectionGroup(c.Endpoint)
	if group == "" {
		return nil
	}
	return found(InjectorMissing, c.Owner, "%s expects its CA from the injector of %s, but no workload has the permissions of that injector", c.Owner, group).
		rootedIn(group).fix("install the CA injector of %s, or check that its ClusterRoleBinding has the right ServiceAccount and namespace", group)
}

// aboutToBeInjected gives a healthy injector the time that it usually needs.
func aboutToBeInjected(s *Snapshot, c call) bool {
	injectors, _ := s.injectors(c.Endpoint)
	return slices.ContainsFunc(injectors, func(o *object) bool {
		return !running(o) || s.age(o) < startUp
	}) || s.justCreated(c.Owner)
}

// injectorsDown reports only what time will not fix, while an add-on is starting.
func injectorsDown(s *Snapshot, c call) *Finding {
	if caMissing(s, c) == nil {
		return nil
	}
	injectors, _ := s.injectors(c.Endpoint)
	return controllersDown(s, injectors).at(event.PartInjector)
}
