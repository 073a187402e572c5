package agent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/agent/statusstore"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// statusWriteDelay gathers the changes of many bundles into one write.
const statusWriteDelay = 200 * time.Millisecond

// A statusWriter holds what the leader says about itself and its bundles. It writes in
// the background, so that a status which cannot be written holds nothing up.
type statusWriter struct {
	*agent
	dirty   signal
	notices chan notice

	mu      sync.Mutex
	own     event.Agent
	bundles map[string]event.Sync
	// written is what the ConfigMap with this uid holds or is being sent, or "" if that is unknown.
	written string
	uid     types.UID
}

// loadRecord returns what the last leader said, and what users have asked for. It does not go on without
// them while the API server is away, since it would then apply a bundle that is suspended.
func (a *agent) loadRecord(ctx context.Context) statusstore.Record {
	stored, err := statusstore.Load(ctx, a.client, a.StateNamespace, a.Name)
	for kube.Is(err, kube.Transient, kube.Throttled) && cluster.Pause(ctx, time.Second) == nil {
		stored, err = statusstore.Load(ctx, a.client, a.StateNamespace, a.Name)
	}
	return stored
}

// newStatusWriter goes on from the last leader's record, which knows the bundles that have left the file.
func newStatusWriter(a *agent, stored statusstore.Record) *statusWriter {
	w := &statusWriter{agent: a, dirty: newSignal(), notices: make(chan notice, 256), own: event.Agent{Name: a.Name}, bundles: map[string]event.Sync{}}
	for _, s := range stored.Bundles {
		w.bundles[s.Name] = s
	}
	return w
}

func (w *statusWriter) get(name string) event.Sync {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.bundles[name]
}

// post replaces what is said about a bundle, and announces what is new in it.
func (w *statusWriter) post(now event.Sync) {
	now.Problems, now.Warnings, now.Objects = each(now.Problems, w.mask.cause), each(now.Warnings, w.mask.cause), each(now.Objects, w.mask.outcome)
	w.mu.Lock()
	before := w.bundles[now.Name]
	now.Since, now.Commit, now.ReadyCommit = before.Since, cmp.Or(now.Commit, before.Commit), before.ReadyCommit
	now.SourcesDigest = cmp.Or(now.SourcesDigest, before.SourcesDigest)
	if now.State != before.State {
		now.Since = time.Now().UTC().Truncate(time.Second)
	}
	if now.State == event.SyncReady {
		now.ReadyCommit = now.Commit
	}
	w.bundles[now.Name] = now
	w.mu.Unlock()
	w.dirty.raise()
	for _, n := range news(before, now) {
		w.announce(n)
	}
}

func (w *statusWriter) postSettings(s *settings) {
	w.mu.Lock()
	w.own.Problems, w.own.Warnings = each(s.problems, w.mask.cause), each(s.Warnings, w.mask.cause)
	w.mu.Unlock()
	w.dirty.raise()
	if len(s.problems) > 0 {
		w.enqueue(notice{reason: "InvalidConfiguration", text: "the last valid configuration is still used, and nothing is pruned", cause: &s.problems[0]})
	}
}

func (w *statusWriter) erase(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.bundles, name)
	w.dirty.raise()
}

// lost has the status written again after someone has deleted it.
func (w *statusWriter) lost() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written = ""
	w.dirty.raise()
}

func (w *statusWriter) record() statusstore.Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	return statusstore.Record{Agent: w.own, Bundles: slices.SortedFunc(maps.Values(w.bundles), func(x, y event.Sync) int { return cmp.Compare(x.Name, y.Name) })}
}

func (w *statusWriter) keepWriting(ctx context.Context) {
	for failures, pause := 0, never; w.dirty.await(ctx, pause); {
		if err := w.write(ctx); err == nil {
			failures, pause = 0, never
		} else if failures++; ctx.Err() == nil {
			if pause = min(backOff(failures), 10*time.Second); failures == 1 {
				w.log.Warn("cannot write the status", "error", err)
			}
		}
		_ = cluster.Pause(ctx, statusWriteDelay) // the loop's condition sees the end
	}
}

// write notes the text ahead of the request, so that a loss meanwhile is not overlooked.
func (w *statusWriter) write(ctx context.Context) error {
	encoded := w.record().Encode()
	w.mu.Lock()
	current := encoded == w.written
	w.written = encoded
	w.mu.Unlock()
	if current {
		return nil
	}
	stored, err := statusstore.Save(ctx, w.client, w.StateNamespace, w.Name, encoded)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.written = "" // it may have arrived all the same
		return err
	}
	w.uid = stored.GetUID()
	return nil
}
