package diagnose

import (
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Unattended says why no controller works on a custom resource. Its controllers
// are the workloads whose roles name its status.
func Unattended(s *Snapshot, ref kube.Ref) *Finding {
	status := ref.Resource
	status.Plural += "/status"
	controllers, _ := s.entitled(ref.Namespace, func(account *wiring.Workload) bool {
		return account.May(status, ref.Namespace, "", "update", "patch") == wiring.ByName
	})
	return controllersDown(s, controllers)
}
