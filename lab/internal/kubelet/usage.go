package kubelet

import (
	"fmt"
	"net/http"
	"time"
)

// serveUsage makes up what a kubelet measures: the node uses one core and 1 GiB, and each running container a hundredth of a core and 16 MiB.
func (k *Kubelet) serveUsage(w http.ResponseWriter, _ *http.Request) {
	now := time.Now()
	sample := func(name, labels string, value float64) {
		fmt.Fprintf(w, "%s%s %f %d\n", name, labels, value, now.UnixMilli())
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	sample("node_cpu_usage_seconds_total", "", now.Sub(k.booted).Seconds())
	sample("node_memory_working_set_bytes", "", 1<<30)
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.pods {
		for name, since := range p.runningSince() {
			labels := fmt.Sprintf("{container=%q,namespace=%q,pod=%q}", name, p.object.Namespace, p.object.Name)
			sample("container_cpu_usage_seconds_total", labels, now.Sub(since).Seconds()/100)
			sample("container_memory_working_set_bytes", labels, 16<<20)
			sample("container_start_time_seconds", labels, float64(since.Unix()))
		}
	}
}

// runningSince returns when each running container started.
func (p *pod) runningSince() map[string]time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	since := map[string]time.Time{}
	for _, s := range p.mains {
		if running := s.status.State.Running; running != nil {
			since[s.spec.Name] = running.StartedAt.Time
		}
	}
	return since
}
