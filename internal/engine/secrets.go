package engine

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// lateReadTime bounds a read of stored revisions for a message, which may be that the run's time is over.
const lateReadTime = 5 * time.Second

// Redactor returns one for what is said of the cluster as a whole. When it first
// has text, it reads the revisions of every bundle, as far as the caller may.
func (e *Engine) Redactor(ctx context.Context) *redact.Redactor {
	r := redact.New()
	r.AddLater(withOwnTimeout(ctx, e.Store().AllSecrets))
	return r
}

// withOwnTimeout gives a read its own time. If it fails, the message is masked with what else is known.
func withOwnTimeout(ctx context.Context, read func(context.Context) (redact.Known, error)) func() redact.Known {
	return func() redact.Known {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lateReadTime)
		defer cancel()
		known, _ := read(ctx)
		return known
	}
}

// liveSecrets returns the values of a snapshot's Secrets.
func liveSecrets(snapshot *plan.Snapshot) (known redact.Known) {
	for _, live := range snapshot.Live {
		known.Values = append(known.Values, redact.Values(live)...)
	}
	return known
}

// redactLive adds the values of the live Secrets, and prepares to add those of the stored revisions.
func (j *job) redactLive(snapshot *plan.Snapshot) {
	j.redactor.Add(liveSecrets(snapshot))
	j.storedSecrets = j.stored.store.Secrets(j.stored.Inventory, j.bundle.Objects(), j.input.Secrets)
}

// redactStored adds the values of the stored revisions, which objects that are about to change may hold.
func (j *job) redactStored(ctx context.Context) error {
	known, err := j.storedSecrets(ctx)
	j.redactor.Add(known)
	j.storedSecrets = nil
	return err
}

// redactStoredLater is for a run that changes nothing, and so may never quote the cluster.
func (j *job) redactStoredLater(ctx context.Context) {
	if j.storedSecrets != nil {
		j.redactor.AddLater(withOwnTimeout(ctx, j.storedSecrets))
	}
}
