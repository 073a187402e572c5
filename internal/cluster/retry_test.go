package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func refusal(code, retryAfter int32, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: message, Details: &metav1.StatusDetails{RetryAfterSeconds: retryAfter}}}
}

func TestWhenARequestIsSentAgain(t *testing.T) {
	const never = time.Duration(-1)
	busy, refused := refusal(500, 0, "busy"), refusal(401, 0, "")
	for name, test := range map[string]struct {
		backoff backoff
		errs    []error
		want    time.Duration
	}{
		"as late as a 429 asks":                 {errs: []error{refusal(429, 45, "")}, want: 45 * time.Second},
		"as late as a 503 asks":                 {errs: []error{refusal(503, 5, "")}, want: 5 * time.Second},
		"a lock's renewal before it expires":    {backoff{urgent: true}, []error{refusal(429, 32, "")}, time.Second},
		"a proxy's 408":                         {errs: []error{refusal(408, 0, "")}, want: 50 * time.Millisecond},
		"an expired token after other faults":   {errs: []error{refused, busy, refused, busy, refused}, want: 50 * time.Millisecond},
		"a failure after much throttling":       {errs: append(slices.Repeat([]error{refusal(429, 0, "")}, 10), busy), want: 50 * time.Millisecond},
		"a failure that lasts":                  {errs: slices.Repeat([]error{busy}, attempts), want: never},
		"a probe that was lost on its way":      {backoff{probe: true}, []error{io.ErrUnexpectedEOF}, 10 * time.Millisecond},
		"a probe whose backend does not answer": {backoff{probe: true}, []error{refusal(503, 0, "error trying to reach service")}, never},
	} {
		var got time.Duration
		for _, err := range test.errs {
			var again bool
			if got, again = test.backoff.next(err); !again {
				got = never
			}
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestRetryAfterMayBeADate(t *testing.T) {
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	if got, ok := retryAfter(now.Add(9*time.Second).Format(http.TimeFormat), now); !ok || got != 10 {
		t.Errorf("got %d, %v", got, ok)
	}
	if _, ok := retryAfter("", now); ok {
		t.Error("an absent header counts")
	}
}

func TestThrottlingIsNotTakenForAHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outer, cancel := Within(t.Context(), 5*time.Second)
		defer cancel()
		inner, cancel := Within(outer, 3*time.Second)
		defer cancel()
		began, replies := time.Now(), []error{refusal(429, 20, ""), nil}
		err := backoff{}.retry(inner, func() (err error) { err, replies = replies[0], replies[1:]; return err })
		if err != nil || outer.Err() != nil {
			t.Fatalf("got %v and %v", err, outer.Err())
		}
		child, cancel := context.WithCancel(inner)
		defer cancel()
		if <-child.Done(); time.Since(began) != 23*time.Second || !errors.Is(context.Cause(child), context.DeadlineExceeded) {
			t.Errorf("it ended after %s with %v", time.Since(began), context.Cause(child))
		}
	})
}

func TestALimitEndsWithItsParentsCause(t *testing.T) {
	parent, end := context.WithCancelCause(t.Context())
	ctx, cancel := Within(parent, time.Hour)
	defer cancel()
	end(io.EOF)
	if <-ctx.Done(); !errors.Is(ctx.Err(), context.Canceled) || !errors.Is(context.Cause(ctx), io.EOF) {
		t.Errorf("got %v and %v", ctx.Err(), context.Cause(ctx))
	}
}

func TestTheWindowNarrowsWhenThrottledAndWidensAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newLimiter()
		for range 2 * InFlight {
			if err := w.enter(t.Context()); err != nil {
				t.Fatal(err)
			}
			w.leave(true)
		}
		narrow := InFlight - len(w.slots)
		time.Sleep(InFlight * widenEvery)
		if narrow != fewestInFlight || len(w.slots) > 0 {
			t.Errorf("it went down to %d, and then back to %d", narrow, InFlight-len(w.slots))
		}
	})
}

func TestAgreementGrowsWithTheServers(t *testing.T) {
	for servers, want := range []int{0, 0, 14, 23, 32, 32} {
		if got := Agreement(servers); got != want {
			t.Errorf("%d servers: got %d, want %d", servers, got, want)
		}
	}
}
