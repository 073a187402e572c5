package diagnose

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Namespace checks one namespace, for a caller who may not see the cluster: its
// workloads and volume claims, their leader election, its Helm releases and its own deletion.
func Namespace(s *Snapshot, name string) []*Finding {
	findings := slices.Concat(Locks(s, name), Releases(s, name))
	if live, _ := s.get(wiring.IDOf(kinds.Namespace, "", name)); live != nil && live.GetDeletionTimestamp() != nil {
		return append(findings, Deletion(s, live)...)
	}
	workloads, _ := s.workloads(name)
	pods, _ := s.list(kinds.Pod, name, "")
	claims, _ := s.list(kinds.VolumeClaim, name, "")
	for _, live := range slices.Concat(workloads, filter(pods, standsAlone), claims) {
		// A CronJob keeps its failed Jobs as history, and a hook is reported with its release or bundle.
		if live.GetKind() == kinds.Job.Kind && !standsAlone(live) || wiring.HookOf(live) != nil {
			continue
		}
		f := Object(s, live)
		if running(live) {
			f.asRisk() // some of its pods still serve
		}
		findings = append(findings, f)
	}
	return findings
}

func standsAlone(o *object) bool { return metav1.GetControllerOf(o) == nil }
