package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

type lease struct {
	name, holder string
	expires      time.Time
}

// podSuffix matches what controllers add to a workload's name to name its pods:
// an ordinal, or one or two words from an alphabet without vowels.
var podSuffix = regexp.MustCompile(`^-(\d+|([b-df-hj-np-tv-xz2-9]{5,10}-)?[b-df-hj-np-tv-xz2-9]{5})([-_.]|$)`)

// ownLeases returns the Leases that a pod of the workload holds or held. A holder's identity starts with its pod's name.
func ownLeases(s *Snapshot, e election) []lease {
	all, _ := s.list(kinds.Lease, e.namespace, "")
	var own []lease
	for _, o := range all {
		spec := as[coordinationv1.Lease](o).Spec
		holder := ptr.Deref(spec.HolderIdentity, "")
		if suffix, ok := strings.CutPrefix(holder, e.ID.Name); ok && podSuffix.MatchString(suffix) && spec.RenewTime != nil {
			duration := time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0)) * time.Second
			own = append(own, lease{o.GetName(), holder, spec.RenewTime.Add(duration)})
		}
	}
	return own
}

func (l lease) heldByOneOf(pods []*corev1.Pod) bool {
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return strings.HasPrefix(l.holder, pod.Name) })
}

// leads reports whether a pod of the workload holds a lock now, which outweighs any sign that it could not.
func leads(s *Snapshot, e election) bool {
	pods, _ := s.pods(e.Workload)
	return slices.ContainsFunc(ownLeases(s, e), func(l lease) bool { return l.expires.After(s.Now) && l.heldByOneOf(pods) })
}

// lockHeld passes by itself, so outside a run it counts only if that takes unusually long.
func lockHeld(s *Snapshot, e election) *Finding {
	pods, known := s.pods(e.Workload)
	for _, l := range ownLeases(s, e) {
		left := l.expires.Sub(s.Now)
		if known && !l.heldByOneOf(pods) && left > 0 && (!s.NoRunActive || left > resync) {
			id := wiring.IDOf(kinds.Lease, e.namespace, l.name)
			return found(LockHeld, e.ID, "%s waits for %s, which a pod that is gone still holds", e.ID, id).
				because("its holder is "+l.holder).
				fix("wait until it expires at %s, or run: %s", date(l.expires), kubectl("delete", id))
		}
	}
	return nil
}

func date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
