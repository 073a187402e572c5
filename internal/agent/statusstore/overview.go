package statusstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// silence is far above a lease's duration, since the reader's clock may differ from the leader's.
const silence = time.Minute

// Agents returns the record of every agent in a namespace, each with its
// leader. To a caller who may not read ConfigMaps there are none.
func Agents(ctx context.Context, client *cluster.Client, namespace string) ([]Record, error) {
	stored, err := cluster.ListAs[corev1.ConfigMap](ctx, client, kube.In(kinds.ConfigMap, namespace), kube.Filter{Labels: Label})
	if kube.Is(err, kube.Forbidden) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot list the agents in namespace %s: %w", namespace, err)
	}
	var records []Record
	for _, object := range stored {
		r, err := decode(&object)
		if err != nil {
			r.Agent = event.Agent{Name: object.Labels[Label], Problems: []event.Cause{{ID: "status-unreadable", Message: err.Error()}}}
		}
		advice.FromContext(ctx).Fill(&r)
		lease, err := cluster.GetAs[coordinationv1.Lease](ctx, client, kube.At(kinds.Lease, namespace, object.Name))
		if err != nil {
			return nil, fmt.Errorf("cannot read the Lease of agent %s: %w", r.Agent.Name, err)
		}
		if lease != nil && lease.Spec.HolderIdentity != nil && lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < silence {
			r.Agent.Leader = *lease.Spec.HolderIdentity
		}
		records = append(records, r)
	}
	return records, nil
}

// Combine lays what the agents say over what the inventories do.
func Combine(records []Record, summaries []event.Summary) *event.Overview {
	bundles := map[string]event.Sync{}
	for _, s := range summaries {
		bundles[s.Name] = byHand(s)
	}
	overview := &event.Overview{Healthy: true}
	for _, r := range records {
		atWork := false
		for _, b := range r.Bundles {
			if r.Agent.Leader == "" && b.State != event.SyncRemoved && b.Hold != event.HoldFile {
				b = asRequested(b, r.Requests[b.Name])
			}
			known, stored := bundles[b.Name]
			if b.State != event.SyncRemoved || stored && known.Agent == "" {
				b.Agent, b.Revision, b.Namespace, b.Charts = r.Agent.Name, known.Revision, known.Namespace, known.Charts
				bundles[b.Name], atWork = b, atWork || b.State != event.SyncRemoved
			}
		}
		overview.Agents = append(overview.Agents, r.Agent)
		overview.Healthy = overview.Healthy && len(r.Agent.Problems) == 0 && (r.Agent.Leader != "" || !atWork)
	}
	overview.Bundles = slices.SortedFunc(maps.Values(bundles), func(a, b event.Sync) int { return cmp.Compare(a.Name, b.Name) })
	overview.Healthy = overview.Healthy && !slices.ContainsFunc(overview.Bundles, func(b event.Sync) bool { return b.State.HeldUp() })
	return overview
}

// asRequested returns a bundle's status with the request that the next leader will find.
func asRequested(b event.Sync, r Request) event.Sync {
	switch {
	case r.Suspend:
		b.State, b.Hold = event.SyncSuspended, event.HoldSuspend
	case r.Rollback.Done:
		b.Hold = event.HoldRollback
	case b.Hold != "" && !r.Rollback.Running:
		b.State, b.Hold = event.SyncProgressing, ""
	}
	return b
}

func byHand(s event.Summary) event.Sync {
	b := event.Sync{Name: s.Name, State: event.SyncFailing, Since: s.Latest.Time, Revision: s.Latest.Number, Namespace: s.Namespace, Charts: s.Latest.Charts}
	if s.Cause != nil {
		b.Problems = []event.Cause{*s.Cause}
	} else if s.Latest.Converged {
		b.State = event.SyncReady
	}
	return b
}
