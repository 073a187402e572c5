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
	b := &statusWriter{agent: a, dirty: newSignal(), notices: make(chan notice, 256), own: event.Agent{Name: a.Name}, bundles: map[string]event.Sync{}}
	for _, s := range stored.Bundles {
		b.bundles[s.Name] = s
	}
	return b
}

func (b *statusWriter) get(name string) event.Sync {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bundles[name]
}

// post replaces what is said about a bundle, and announces what is new in it.
func (b *statusWriter) post(now event.Sync) {
	now.Problems, now.Warnings, now.Objects = each(now.Problems, b.mask.cause), each(now.Warnings, b.mask.cause), each(now.Objects, b.mask.outcome)
	b.mu.Lock()
	before := b.bundles[now.Name]
	now.Since, now.Commit, now.ReadyCommit = before.Since, cmp.Or(now.Commit, before.Commit), before.ReadyCommit
	now.SourcesDigest = cmp.Or(now.SourcesDigest, before.SourcesDigest)
	if now.State != before.State {
		now.Since = time.Now().UTC().Truncate(time.Second)
	}
	if now.State == event.SyncReady {
		now.ReadyCommit = now.Commit
	}
	b.bundles[now.Name] = now
	b.mu.Unlock()
	b.dirty.raise()
	for _, n := range news(before, now) {
		b.announce(n)
	}
}

func (b *statusWriter) postSettings(s *settings) {
	b.mu.Lock()
	b.own.Problems, b.own.Warnings = each(s.problems, b.mask.cause), each(s.Warnings, b.mask.cause)
	b.mu.Unlock()
	b.dirty.raise()
	if len(s.problems) > 0 {
		b.enqueue(notice{reason: "InvalidConfiguration", text: "the last valid configuration is still used, and nothing is pruned", cause: &s.problems[0]})
	}
}

func (b *statusWriter) erase(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.bundles, name)
	b.dirty.raise()
}

// lost has the status written again after someone has deleted it.
func (b *statusWriter) lost() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.written = ""
	b.dirty.raise()
}

func (b *statusWriter) record() statusstore.Record {
	b.mu.Lock()
	defer b.mu.Unlock()
	return statusstore.Record{Agent: b.own, Bundles: slices.SortedFunc(maps.Values(b.bundles), func(x, y event.Sync) int { return cmp.Compare(x.Name, y.Name) })}
}

func (b *statusWriter) keepWriting(ctx context.Context) {
	for failures, pause := 0, never; b.dirty.await(ctx, pause); {
		if err := b.write(ctx); err == nil {
			failures, pause = 0, never
		} else if failures++; ctx.Err() == nil {
			if pause = min(backOff(failures), 10*time.Second); failures == 1 {
				b.log.Warn("cannot write the status", "error", err)
			}
		}
		_ = cluster.Pause(ctx, statusWriteDelay) // the loop's condition sees the end
	}
}

// write notes the text ahead of the request, so that a loss meanwhile is not overlooked.
func (b *statusWriter) write(ctx context.Context) error {
	encoded := b.record().Encode()
	b.mu.Lock()
	current := encoded == b.written
	b.written = encoded
	b.mu.Unlock()
	if current {
		return nil
	}
	stored, err := statusstore.Save(ctx, b.client, b.StateNamespace, b.Name, encoded)
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		b.written = "" // it may have arrived all the same
		return err
	}
	b.uid = stored.GetUID()
	return nil
}
