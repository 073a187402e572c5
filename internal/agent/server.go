package agent

import (
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// outOfTouch is how long the API server may be silent before a replica is not ready.
const outOfTouch = 2 * leaseDuration

func (a *agent) server() *http.Server {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", a.serveReadiness)
	routes.Handle("GET /metrics", promhttp.HandlerFor(a.metrics.registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("POST /hook", a.serveHook)
	return &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
}

// serveReadiness calls a standby ready, since it takes pushes and can take over.
// A bundle's trouble is none of the replica's: it must not stop a rollout or a push.
func (a *agent) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	switch contact := a.contact.Load(); {
	case contact == nil || time.Since(*contact) > outOfTouch:
		http.Error(w, "the API server does not answer about the Lease", http.StatusServiceUnavailable)
	case a.leader.Load() != nil:
		fmt.Fprintln(w, "ok: leading")
	default:
		fmt.Fprintln(w, "ok: standing by")
	}
}
