package inventory

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func leaseOf(holder string, renewed time.Time) *lease {
	l := claimed(metav1.ObjectMeta{}, holder)
	l.Spec.RenewTime = &metav1.MicroTime{Time: renewed}
	return l
}

func TestALeaseExpiresByTheWatchersClockAlone(t *testing.T) {
	for _, skew := range []time.Duration{-24 * time.Hour, 0, 24 * time.Hour} {
		var v leaseObserver
		l := leaseOf("other", noon.Add(skew))
		if v.expired(l, noon) || v.expired(l, noon.Add(giveUpAfter)) {
			t.Errorf("skew %v: expired before its holder gives up", skew)
		}
		if !v.expired(l, noon.Add(19*time.Second)) {
			t.Errorf("skew %v: not expired after 19 s", skew)
		}
	}
}

func TestASignOfLifeRestartsTheWait(t *testing.T) {
	for name, next := range map[string]*lease{"a renewal": leaseOf("other", noon.Add(-time.Hour)), "a new holder": leaseOf("third", noon)} {
		var v leaseObserver
		v.expired(leaseOf("other", noon), noon)
		if v.expired(next, noon.Add(time.Minute)) {
			t.Errorf("expired in spite of %s", name)
		}
	}
}

func TestALeaseWithoutAHolderIsFree(t *testing.T) {
	if !new(leaseObserver).expired(&lease{}, noon) {
		t.Error("it has to be waited for")
	}
}
