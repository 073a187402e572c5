package agent

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/slipway-k8s/slipway/internal/agent/statusstore"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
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
		http.Error(w, "cannot reach the API server for leader election", http.StatusServiceUnavailable)
	case a.leader.Load() != nil:
		fmt.Fprintln(w, "ok: leading")
	default:
		fmt.Fprintln(w, "ok: standing by")
	}
}

const (
	// largestPush is the largest payload that GitHub sends.
	largestPush = 25 << 20
	// pushAnnotation, on the agent's ConfigMap, is how a standby passes a push on to the leader.
	pushAnnotation = "slipway.dev/sync-requested"
)

// serveHook takes any genuine push as a reason to ask all sources for news. The
// payload is not read, so it works with any forge and a replay does no harm.
func (a *agent) serveHook(w http.ResponseWriter, r *http.Request) {
	code, text := a.push(w, r)
	a.metrics.pushes.WithLabelValues(strconv.Itoa(code)).Inc()
	http.Error(w, text, code)
}

func (a *agent) push(w http.ResponseWriter, r *http.Request) (code int, text string) {
	secret, err := a.WebhookSecret.Read()
	if err != nil || secret == "" {
		return http.StatusForbidden, "the push webhook is disabled: start the agent with a webhook secret"
	}
	if !authentic(r.Header, http.MaxBytesReader(w, r.Body, largestPush), secret) {
		return http.StatusUnauthorized, "the signature or token is missing or wrong"
	}
	if t := a.leader.Load(); t != nil {
		t.pushed()
	} else if err := a.passOn(r.Context()); err != nil {
		a.log.Warn("cannot pass a push on to the leader", "error", err)
		return http.StatusServiceUnavailable, "cannot forward the push to the leader"
	}
	a.log.Info("push received")
	return http.StatusAccepted, "syncing"
}

// authentic compares digests, so that its time depends neither on the secret nor on its length.
func authentic(header http.Header, body io.Reader, secret string) bool {
	if signature := header.Get("X-Hub-Signature-256"); signature != "" {
		mac := hmac.New(sha256.New, []byte(secret))
		_, unread := io.Copy(mac, body)
		given, err := hex.DecodeString(strings.TrimPrefix(signature, "sha256="))
		return unread == nil && err == nil && hmac.Equal(given, mac.Sum(nil))
	}
	token := header.Get("X-Gitlab-Token")
	if scheme, bearer, _ := strings.Cut(header.Get("Authorization"), " "); token == "" && strings.EqualFold(scheme, "Bearer") {
		token = bearer
	}
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(secret))
	return hmac.Equal(given[:], wanted[:])
}

func (a *agent) passOn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	_, err := a.client.Merge(ctx, statusstore.Ref(a.StateNamespace, a.Name), cluster.Patch{"metadata": map[string]any{
		"annotations": map[string]any{pushAnnotation: fmt.Sprint(time.Now().UTC().Format(time.RFC3339), " ", rand.Text()[:8])},
	}})
	return err
}

// pushed also cuts the back-off short, so that the webhook serves to ask for a retry.
func (t *leader) pushed() {
	t.refresh()
	t.nudge(nil)
}

// A configMapHandler follows the agent's own ConfigMap.
type configMapHandler struct {
	leader *leader
	last   string
}

func (t *leader) followPushes() {
	ref := statusstore.Ref(t.StateNamespace, t.Name)
	t.client.Track(t.ctx, kube.In(ref.Resource, ref.Namespace), kube.Named(ref.Name), &configMapHandler{leader: t})
}

func (m *configMapHandler) Listed(objects []cluster.Metadata, _ string) {
	if len(objects) == 0 {
		m.leader.statusWriter.lost()
	}
	for _, object := range objects {
		m.Changed(object, false)
	}
}

func (m *configMapHandler) Changed(object cluster.Metadata, deleted bool) {
	if deleted {
		m.leader.statusWriter.lost()
		return
	}
	m.leader.setRequests(statusstore.Requests(object.Annotations))
	if push := object.Annotations[pushAnnotation]; push != m.last {
		m.last = push
		m.leader.pushed()
	}
}

func (m *configMapHandler) Lost(error) {}
