package diagnose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// lockKinds are the kinds that hold leader locks. Older controllers use the last two.
var lockKinds = []kinds.Resource{kinds.Lease, kinds.ConfigMap, {Version: "v1", Kind: "Endpoints", Plural: "endpoints", Namespaced: true}}

// Controller says why a workload whose pods run does nothing: it cannot take
// its leader lock, or lacks a permission. It returns nil if it can work.
func Controller(s *Snapshot, w *wiring.Workload) *Finding {
	return s.follow("controller "+w.ID.String(), func() *Finding { return first(s, w, lockTrouble, permissionDenied) })
}

func lockTrouble(s *Snapshot, w *wiring.Workload) *Finding {
	e, ok := declaredElection(w)
	if !ok {
		e, ok = loggedElection(w, s.controllerLog(w))
	}
	if !ok {
		return nil
	}
	return electionTrouble(s, e)
}

func electionTrouble(s *Snapshot, e election) *Finding {
	if leads(s, e) {
		return nil
	}
	return first(s, e, lockNamespaceMissing, lockForbidden, lockHeld).
		blocks(e.ID, "%s does no work until it becomes leader", e.ID)
}

// controllerLog returns the log of each running container of one pod.
func (s *Snapshot) controllerLog(w *wiring.Workload) (lines []string) {
	pods, _ := s.pods(w)
	for _, pod := range pods[:min(len(pods), 1)] {
		for _, status := range pod.Status.ContainerStatuses {
			if status.State.Running != nil {
				lines = append(lines, s.log(pod, status.Name, false)...)
			}
		}
	}
	return lines
}

func lockNamespaceMissing(s *Snapshot, e election) *Finding {
	if !s.absent(wiring.IDOf(kinds.Namespace, "", e.namespace)) {
		return nil
	}
	return e.cannot(LockNoNamespace, kinds.Lease, "that namespace does not exist").fix("%s, or create the namespace and a Role in it", e.move())
}

// lockForbidden asks the authorizers first, and then admission, which only a dry-run reaches.
func lockForbidden(s *Snapshot, e election) *Finding {
	for _, kind := range lockKinds {
		for _, verb := range []string{"create", "update"} {
			access, err := ask(s, Access{Account: e.Account(), Verb: verb, Ref: kube.In(kind, e.namespace)})
			switch {
			case s.waiting():
				return nil
			case access.Denied:
				return e.refused(kind, access.Reason)
			case access.Allowed:
				return lockNotAdmitted(s, e, kind)
			case err != nil:
				return first(s, e, lockRefusedToCaller, lockDeniedInLog)
			}
		}
	}
	if mayByName(s, e) {
		return nil
	}
	return e.noRole()
}

// mayByName finds a role that lists a lock which exists already. It passes no review without that name.
func mayByName(s *Snapshot, e election) bool {
	rights, err := ask(s, Rights{Namespace: e.namespace})
	if err != nil {
		return false
	}
	leases, _ := s.list(kinds.Lease, e.namespace, "")
	return slices.ContainsFunc(rights.Workloads(), func(w *wiring.Workload) bool {
		return w.Account() == e.Account() && slices.ContainsFunc(leases, func(lease *object) bool {
			return w.May(kinds.Lease, e.namespace, lease.GetName(), "update") != wiring.NoRight
		})
	})
}

// lockRefusedToCaller serves where the caller may not review: a platform that
// keeps the caller out of a namespace keeps out what the caller installs.
func lockRefusedToCaller(s *Snapshot, e election) *Finding {
	fault, _ := ask(s, TryCreate{Ref: kube.In(kinds.Lease, e.namespace)})
	if fault.Class == kube.Forbidden && managed.MatchString(fault.Message) && e.namespace != e.ID.Namespace {
		return e.refused(kinds.Lease, fault.Message)
	}
	return lockNotAdmitted(s, e, kinds.Lease)
}

// lockKind returns the kind of lock that a workload's roles let it write.
func lockKind(w *wiring.Workload, namespace string) (kinds.Resource, bool) {
	for _, kind := range lockKinds {
		if w.May(kind, namespace, "", "create", "update") != wiring.NoRight {
			return kind, true
		}
	}
	return kinds.Lease, false
}

var managed = regexp.MustCompile(`namespace "[^"]+" is managed|managed-namespaces`)

func lockNotAdmitted(s *Snapshot, e election, kind kinds.Resource) *Finding {
	fault, _ := ask(s, TryCreate{Ref: kube.In(kind, e.namespace)})
	switch {
	case fault.Class == kube.WebhookDown && fault.Unreached():
		return Failure(s, fault)
	case fault.Class == kube.Denied && !policySpares(s, fault, e.Account()):
		return e.refused(kind, fault.Message)
	case fault.Class == kube.Denied:
		return lockDeniedInLog(s, e)
	case fault.Class == kube.Forbidden:
		// The caller may send no dry-run. Of the log, only what admission said is taken.
		if f := lockDeniedInLog(s, e); f.Is(LockRefused) {
			return f
		}
	}
	return nil
}

var lockError = regexp.MustCompile(`(?i)(leader.?election|resource lock|lease lock|update (lock|lease)).*(forbidden|denied)`)

// lockDeniedInLog serves where the caller cannot ask in the controller's place.
func lockDeniedInLog(s *Snapshot, e election) *Finding {
	for _, line := range slices.Backward(tail(s.controllerLog(e.Workload))) {
		switch {
		case !lockError.MatchString(line):
		case strings.Contains(line, "denied"):
			return e.refused(kinds.Lease, line)
		default:
			return e.noRole().because(line)
		}
	}
	return nil
}

// cannot gives the controllers of one add-on the same root, as one change fixes them all.
func (e election) cannot(id ID, kind kinds.Resource, why string) *Finding {
	return found(id, e.ID, "%s cannot run leader election with a %s in %s: %s", e.ID, kind.Kind, e.namespace, why).
		rootedIn(e.ID.Namespace + " " + e.namespace)
}

func (e election) refused(kind kinds.Resource, reason string) *Finding {
	why := "the cluster denies writing it there"
	if managed.MatchString(reason) {
		why = "the platform manages that namespace"
	}
	return e.cannot(LockRefused, kind, why).because(reason).fix("%s, and move their Roles for leader election with it%s", e.move(), advice.MoveLocksOf(e.ID.Name))
}

func (e election) noRole() *Finding {
	f := e.cannot(LockNoRole, kinds.Lease, "no Role there allows "+e.Account().String()+" to write it")
	grant := "bind the ServiceAccount to a Role in " + e.namespace + " that allows get, create and update on leases"
	if e.namespace == e.ID.Namespace {
		return f.fix("%s", grant)
	}
	return f.fix("%s, if its Role for leader election is in that namespace; otherwise %s", e.move(), grant)
}
