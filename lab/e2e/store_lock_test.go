package e2e

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/lab"
)

func (s storeScene) lock(store *inventory.Store) *inventory.Lock {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	lock, err := store.Lock(ctx, "demo", nil)
	s.must(err)
	return lock
}

func (s storeScene) holder() string {
	holder, err := s.store().Holder(s.Context(), "demo")
	s.must(err)
	return holder
}

func storeIsLost(lock *inventory.Lock) bool {
	select {
	case <-lock.Lost():
		return true
	default:
		return false
	}
}

func TestStoreLockCreatesItsNamespaceAndThenTakesTwoRequests(t *testing.T) {
	s, wire := newStoreScene(t), &storeWire{}
	s.must(s.lock(s.store()).Release(t.Context()))
	if s.get(kinds.Namespace, s.namespace).GetLabels()[inventory.StateLabel] == "" {
		t.Error("the namespace is not labelled")
	}
	lock := s.lock(s.storeBehind(wire))
	s.must(errors.Join(lock.Release(t.Context()), lock.Release(t.Context())))
	// On a starved machine a renewal may come between.
	if got := strings.ReplaceAll(wire.sent(), "PUT ", ""); got != "POST DELETE" || s.holder() != "" || storeIsLost(lock) {
		t.Errorf("sent %s; the holder is %q", got, s.holder())
	}
}

func TestStoreLockAdmitsOneRunAtATime(t *testing.T) {
	s := newStoreScene(t)
	ctx, cancel := context.WithTimeout(t.Context(), runLimit)
	defer cancel()
	var inside atomic.Int32
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() {
			lock, err := s.storeBehind(storeLossyWire()).Lock(ctx, "demo", nil)
			if err != nil {
				t.Error(err)
				return
			}
			if inside.Add(1) > 1 {
				t.Error("two runs hold the lock")
			}
			time.Sleep(100 * time.Millisecond)
			inside.Add(-1)
			if err := lock.Release(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestStoreLockOutlivesItsLeaseAndARestartAndNamesItsHolder(t *testing.T) {
	t.Parallel()
	s := storeSceneOn(t, fresh(t, lab.Options{NoNode: true}))
	lock := s.lock(s.storeBehind(storeLossyWire()))
	ctx, cancel := context.WithTimeout(t.Context(), 22*time.Second)
	defer cancel()
	var told []string
	var restarted error
	_, err := s.store().Lock(ctx, "demo", func(holder string) {
		told, restarted = append(told, holder), s.lab.RestartAPIServer(t.Context())
	})
	s.must(restarted)
	held, ok := errors.AsType[*inventory.Held](err)
	if !ok || !errors.Is(err, context.DeadlineExceeded) || held.Holder != s.holder() || len(told) != 1 || told[0] != held.Holder || storeIsLost(lock) {
		t.Errorf("got %v after waiting for %q; lost is %v", err, told, storeIsLost(lock))
	}
	s.must(lock.Release(t.Context()))
}

func TestStoreLockPassesOnOnlyAfterItsHolderHasGivenUp(t *testing.T) {
	s := newStoreScene(t)
	var cut atomic.Bool
	first := s.lock(s.storeBehind(&storeWire{fault: func(_ *http.Request, send func() (*http.Response, error)) (*http.Response, error) {
		if cut.Load() {
			return nil, io.ErrUnexpectedEOF
		}
		return send()
	}}))
	cut.Store(true)
	start := time.Now()
	second := s.lock(s.store())
	t.Logf("took over after %v", time.Since(start))
	if !storeIsLost(first) {
		t.Error("two runs hold the lock")
	}
	cut.Store(false)
	if s.must(first.Release(t.Context())); s.holder() == "" {
		t.Error("the first run released the second's lock")
	}
	s.must(second.Release(t.Context()))
}

func TestStoreLockIsLostWithItsLease(t *testing.T) {
	s := newStoreScene(t)
	lock := s.lock(s.store())
	s.must(s.lab.Client.CoordinationV1().Leases(s.namespace).Delete(t.Context(), "slipway.demo", metav1.DeleteOptions{}))
	select {
	case <-lock.Lost():
	case <-time.After(time.Minute):
		t.Error("the loss went unnoticed")
	}
	if s.must(lock.Release(t.Context())); s.holder() != "" {
		t.Error("the lease came back")
	}
}

func TestStoreLockLeavesNothingWhenInterrupted(t *testing.T) {
	s := newStoreScene(t).withNamespace()
	ctx, store := s.killedAfter(1)
	if _, err := store.Lock(ctx, "demo", nil); err == nil || s.holder() != "" {
		t.Errorf("got %v; the holder is %q", err, s.holder())
	}
}

func TestStoreServesATenantInTheirOwnNamespace(t *testing.T) {
	s := newStoreScene(t).withNamespace()
	tenant, err := s.lab.User(s.namespace)
	s.must(err)
	s.must(s.lab.Apply(t.Context(), []byte(strings.ReplaceAll(`
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: state, namespace: NS},
 rules: [{apiGroups: ["", coordination.k8s.io], resources: [secrets, leases], verbs: [get, list, create, update, delete]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: state, namespace: NS},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: state}, subjects: [{kind: User, name: NS}]}`, "NS", s.namespace))))
	client := doctorClient(s, tenant.Config)
	if _, err := inventory.NewStore(client, "default").Lock(t.Context(), "demo", nil); err == nil || !strings.Contains(err.Error(), advice.StateNamespace.String()) {
		t.Errorf("outside the namespace: %v", err)
	}
	store, inv := inventory.NewStore(client, s.namespace), inventory.New("demo")
	s.must(lab.Eventually(t.Context(), func(ctx context.Context) error {
		_, err := store.List(ctx)
		return err
	}))
	lock := s.lock(store)
	s.revise(inv, "a", 1, 10)
	s.must(errors.Join(store.Save(t.Context(), inv), store.Remove(t.Context(), inv), lock.Release(t.Context())))
}

func TestStoreRetryGetsPastATerminatingNamespace(t *testing.T) {
	s := newStoreScene(t).withNamespace()
	maps := s.lab.Client.CoreV1().ConfigMaps(s.namespace)
	_, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "hold", Finalizers: []string{"example.test/hold"}}}, metav1.CreateOptions{})
	s.must(err)
	s.must(s.lab.Client.CoreV1().Namespaces().Delete(t.Context(), s.namespace, metav1.DeleteOptions{}))
	store := s.store()
	s.must(lab.Eventually(t.Context(), func(ctx context.Context) error {
		lock, err := store.Lock(ctx, "demo", nil)
		if err == nil {
			return errors.Join(errors.New("admission has not seen the deletion"), lock.Release(ctx))
		}
		return nil
	}))
	letGo := sync.OnceFunc(func() {
		_, err := maps.Patch(t.Context(), "hold", types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
		s.must(err)
	})
	store.Retry = func(_ context.Context, ref kube.Ref, err error) bool {
		letGo()
		return ref.Resource == kinds.Lease && kube.Is(err, kube.NamespaceTerminating)
	}
	s.must(s.lock(store).Release(t.Context()))
	if s.get(kinds.Namespace, s.namespace).GetDeletionTimestamp() != nil {
		t.Error("the namespace was not made anew")
	}
}
