package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/slipway-k8s/slipway/internal/agent/statusstore"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 12 * time.Second
	retryPeriod   = 2 * time.Second
	// leaseWriteTimeout leaves time, within renewDeadline, to find that a webhook hangs.
	leaseWriteTimeout = 4 * time.Second
)

// campaign stands for election until ctx ends. A replica that loses the Lease stands again.
func (a *agent) campaign(ctx context.Context) error {
	connection := rest.CopyConfig(a.connection)
	connection.WarningHandler = rest.NoWarnings{}
	client, err := coordination.NewForConfig(connection)
	if err != nil {
		return err
	}
	host, _ := os.Hostname()
	lock := &lease{agent: a, LeaseLock: resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: a.StateNamespace, Name: statusstore.ObjectName(a.Name)}, Client: client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: fmt.Sprintf("%s_%s", host, strings.ToLower(rand.Text()[:8]))},
	}}
	for ctx.Err() == nil {
		if err := a.runElection(ctx, lock); err != nil {
			return err
		}
	}
	lock.release(context.WithoutCancel(ctx))
	return nil
}

// runElection goes on renewing the Lease until the leader's runs have stopped.
func (a *agent) runElection(ctx context.Context, lock *lease) error {
	elected, over := make(chan context.Context, 1), make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { elected <- leading },
			OnStoppedLeading: func() { close(over) },
		},
	})
	if err != nil {
		return err
	}
	candidacy, withdraw := context.WithCancel(context.WithoutCancel(ctx))
	defer func() { withdraw(); <-over }()
	go elector.Run(candidacy)
	select {
	case <-ctx.Done():
	case leading := <-elected:
		leading, resign := context.WithCancel(leading)
		defer resign()
		defer context.AfterFunc(ctx, resign)()
		a.log.Info("leading", "identity", lock.Identity())
		a.lead(leading)
		a.log.Info("no longer leading")
	}
	return nil
}

// A lease is a lock that a dead admission webhook cannot take away. While such
// a webhook refuses every replica's write, each that finds the Lease expired
// acts as leader, since one has to apply the fix. The bundles' own locks keep
// their runs apart, and the first real write settles who leads.
type lease struct {
	resourcelock.LeaseLock
	agent *agent
	// trouble is what was last logged.
	trouble string
}

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseWriteTimeout)
	defer cancel()
	record, raw, err := l.LeaseLock.Get(ctx)
	if err == nil || kube.Absent(err) {
		l.agent.contact.Store(new(time.Now()))
	} else {
		l.complain(err)
	}
	return record, raw, err
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, func(ctx context.Context) error {
		err := l.LeaseLock.Create(ctx, record)
		if !kube.Is(err, kube.NamespaceMissing) {
			return err
		}
		_, err = l.agent.client.Create(ctx, kube.In(kinds.Namespace, ""), &corev1.Namespace{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: kinds.Namespace.Kind},
			ObjectMeta: metav1.ObjectMeta{Name: l.LeaseMeta.Namespace, Labels: map[string]string{inventory.StateLabel: "true"}},
		})
		if err != nil && !kube.Is(err, kube.Exists) {
			return err
		}
		return l.LeaseLock.Create(ctx, record)
	})
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, func(ctx context.Context) error { return l.LeaseLock.Update(ctx, record) })
}

func (l *lease) write(ctx context.Context, write func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, leaseWriteTimeout)
	defer cancel()
	before := l.LeaseLock
	err := write(bounded)
	if err != nil {
		l.LeaseLock = before // a failed write empties the lock's copy of the Lease
	}
	switch class := kube.Classify(err).Class; {
	case err == nil:
		l.agent.contact.Store(new(time.Now()))
		l.trouble = ""
	case class == kube.WebhookDown, errors.Is(err, context.DeadlineExceeded) && l.writesHang(ctx):
		l.agent.contact.Store(new(time.Now()))
		l.complain(fmt.Errorf("an admission webhook blocks every write, so this replica acts as leader without the Lease: %w", err))
		return nil
	case class != kube.Conflict && class != kube.Exists && ctx.Err() == nil:
		l.complain(err)
	}
	return err
}

// writesHang tells a hanging webhook, past which reads still work, from a
// server that is gone. It is false if another replica does get its writes through.
func (l *lease) writesHang(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, leaseWriteTimeout)
	defer cancel()
	fresh := l.LeaseLock
	record, _, err := fresh.Get(ctx)
	return kube.Absent(err) ||
		err == nil && (record.HolderIdentity == l.Identity() || record.HolderIdentity == "" || time.Since(record.RenewTime.Time) > leaseDuration)
}

func (l *lease) complain(err error) {
	if err.Error() != l.trouble && !errors.Is(err, context.Canceled) {
		l.trouble = err.Error()
		l.agent.log.Warn("cannot read or renew the Lease for leader election", "lease", l.Describe(), "error", err)
	}
}

// release lets another replica take over at once. If it fails, the Lease expires.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaseWriteTimeout)
	defer cancel()
	if record, _, err := l.LeaseLock.Get(ctx); err == nil && record.HolderIdentity == l.Identity() {
		record.HolderIdentity, record.LeaseDurationSeconds, record.RenewTime = "", 1, metav1.Now()
		if err := l.LeaseLock.Update(ctx, *record); err != nil {
			l.complain(err)
		}
	}
}
