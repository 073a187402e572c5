package diagnose

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// NoController says why no controller works on a custom resource. Its controllers
// are the workloads whose roles name its status.
func NoController(s *Snapshot, ref kube.Ref) *Finding {
	status := ref.Resource
	status.Plural += "/status"
	controllers, _ := s.authorized(ref.Namespace, func(account *wiring.Workload) bool {
		return account.May(status, ref.Namespace, "", "update", "patch") == wiring.ByName
	})
	if f := controllersDown(s, controllers); f != nil || len(controllers) == 0 || slices.ContainsFunc(controllers, running) {
		return f
	}
	id := manifest.IDOf(controllers[0])
	return found(NotReady, id, "%s, the controller of %s, has no ready pod", id, ref.Resource).fix("see why with").run(kubectl("describe", id))
}
