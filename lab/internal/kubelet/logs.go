package kubelet

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/lab/internal/notify"
)

const maxLogSize = 1 << 20

// logBuffer holds the end of one run's output.
type logBuffer struct {
	mu      sync.Mutex
	data    []byte
	dropped int // bytes that came before data
	ended   bool
	changed notify.Signal
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p...)
	if excess := len(b.data) - maxLogSize; excess > 0 {
		b.data, b.dropped = b.data[excess:], b.dropped+excess
	}
	b.changed.Fire()
	return len(p), nil
}

func (b *logBuffer) end() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
	b.changed.Fire()
}

func (b *logBuffer) since(offset int) (data []byte, next int, ended bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data[max(offset-b.dropped, 0):], b.dropped + len(b.data), b.ended
}

// Handler is the kubelet's own API, of which the lab has the logs and the use of resources.
func (k *Kubelet) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLog)
	mux.HandleFunc("GET /metrics/resource", k.serveUsage)
	return mux
}

func (k *Kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	log, err := k.findLog(r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("container"), query.Get("previous") == "true")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	data, offset, ended := log.since(0)
	if count, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		lines := slices.Collect(bytes.Lines(data))
		data = bytes.Join(lines[max(len(lines)-count, 0):], nil)
	}
	if limit, err := strconv.Atoi(query.Get("limitBytes")); err == nil {
		data, ended = data[:min(limit, len(data))], true
	}
	_, _ = w.Write(data)
	for query.Get("follow") == "true" && !ended {
		changed := log.changed.Next()
		data, offset, ended = log.since(offset)
		_, _ = w.Write(data)
		_ = http.NewResponseController(w).Flush()
		ended = ended || !notify.Wait(r.Context(), changed, time.Hour)
	}
}

func (k *Kubelet) findLog(namespace, name, container string, previous bool) (*logBuffer, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.pods {
		for _, s := range slices.Concat(p.inits, p.mains) {
			if p.object.Namespace == namespace && p.object.Name == name && s.spec.Name == container {
				return s.findLog(previous)
			}
		}
	}
	return nil, fmt.Errorf("container %q in pod %q is not available", container, name)
}

func (s *slot) findLog(previous bool) (*logBuffer, error) {
	s.pod.mu.Lock()
	defer s.pod.mu.Unlock()
	switch {
	case previous && s.previousLog == nil:
		return nil, fmt.Errorf("previous terminated container %q in pod %q not found", s.spec.Name, s.pod.object.Name)
	case previous:
		return s.previousLog, nil
	case s.log == nil:
		return nil, fmt.Errorf("container %q in pod %q is waiting to start: %s", s.spec.Name, s.pod.object.Name, s.status.State.Waiting.Reason)
	}
	return s.log, nil
}
