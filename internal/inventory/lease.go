package inventory

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// Each side measures these on its own clock, so clocks need not agree. A holder
// gives up before anyone may take over.
const (
	leaseDuration = 15 * time.Second
	renewEvery    = 2 * time.Second
	// giveUpAfter lets an outage last a whole lease, whenever it starts.
	giveUpAfter = renewEvery + leaseDuration
	// takeOverMargin is how long past its duration a lease must stand still.
	takeOverMargin = renewEvery + time.Second
	pollEvery      = 250 * time.Millisecond
)

type lease = coordinationv1.Lease

func (s *Store) leaseRef(bundle string) kube.Ref {
	return kube.At(kinds.Lease, s.namespace, Prefix+bundle)
}

func asLease(u *unstructured.Unstructured, err error) (*lease, error) {
	if u == nil || err != nil {
		return nil, err
	}
	l := &lease{}
	return l, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, l)
}

// claimed returns a lease with the given metadata that holder has just taken.
func claimed(metadata metav1.ObjectMeta, holder string) *lease {
	now := metav1.NowMicro()
	return &lease{
		TypeMeta: metav1.TypeMeta{APIVersion: coordinationv1.SchemeGroupVersion.String(), Kind: "Lease"}, ObjectMeta: metadata,
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, LeaseDurationSeconds: new(int32(leaseDuration / time.Second)), AcquireTime: &now, RenewTime: &now,
		},
	}
}

// agentIdentity starts the holderIdentity of the agent's locks.
const agentIdentity = "slipway-agent@"

// newIdentity tells a person where to look, and tells apart two runs in one process.
func newIdentity(agent bool) string {
	host, _ := os.Hostname()
	user := cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"), "slipway")
	if user += "@"; agent {
		user = agentIdentity
	}
	return fmt.Sprintf("%s%s (process %d, run %s)", user, cmp.Or(host, "unknown"), os.Getpid(), randomName())
}

func holderOf(l *lease) string {
	if l == nil || l.Spec.HolderIdentity == nil {
		return ""
	}
	return *l.Spec.HolderIdentity
}

// printable keeps a name from the cluster on one line, free of control characters.
func printable(name string) string {
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

// A leaseObserver watches another run's lease for signs of life.
type leaseObserver struct {
	last  *lease
	since time.Time
}

// expired takes note of l, and reports whether it has stood still for too long.
func (v *leaseObserver) expired(l *lease, now time.Time) bool {
	if v.last == nil || v.last.UID != l.UID || holderOf(v.last) != holderOf(l) || !v.last.Spec.RenewTime.Equal(l.Spec.RenewTime) {
		v.last, v.since = l, now
	}
	duration := leaseDuration
	if seconds := l.Spec.LeaseDurationSeconds; seconds != nil {
		duration = time.Duration(*seconds) * time.Second
	}
	return holderOf(l) == "" || now.Sub(v.since) >= duration+takeOverMargin
}

// Holder names the run that holds a bundle's lock, or returns "". A killed run
// is named until the next one takes over.
func (s *Store) Holder(ctx context.Context, bundle string) (string, error) {
	if err := s.checkNames(bundle); err != nil {
		return "", err
	}
	l, err := asLease(s.client.Get(ctx, s.leaseRef(bundle)))
	if err != nil {
		return "", failed("read the lock of", bundle, err)
	}
	return printable(holderOf(l)), nil
}

// HasLease reports whether a bundle is known to have a Lease, held or not.
func (s *Store) HasLease(ctx context.Context, bundle string) bool {
	live, _ := s.client.Get(ctx, s.leaseRef(bundle))
	return live != nil
}
