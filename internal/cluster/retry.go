package cluster

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	// attempts bounds the retries of a passing fault, which take about three
	// seconds. Longer outages are for the caller to wait out and to explain.
	attempts = 7
	// probeAttempts take 150 ms, so that a lasting failure is still a quick answer.
	probeAttempts = 5
	// throttledAttempts is higher because the server has said when to come back.
	throttledAttempts = 30
	// refusedAttempts allows for a new token, which the transport fetches after a refusal.
	refusedAttempts = 3
	// urgentWait is the longest that a lock's renewal stays away, whatever the server asks.
	urgentWait = time.Second
)

// A backoff decides whether and when one request is sent again. Each kind of
// fault has its own allowance, so that one kind does not use up another's.
type backoff struct {
	probe, urgent              bool
	failed, throttled, refused int
}

// next returns the pause before another attempt, or false if there is to be none.
func (b *backoff) next(err error) (time.Duration, bool) {
	fault := kube.Classify(err)
	if fault.Class != kube.Unauthorized {
		b.refused = 0
	}
	switch {
	case fault.Class == kube.Unauthorized:
		b.refused++
		return doubling(50*time.Millisecond, b.refused), b.refused < refusedAttempts
	case fault.Class == kube.Throttled:
		b.throttled++
		wait := max(doubling(50*time.Millisecond, b.throttled), askedDelay(err))
		if b.urgent {
			wait = min(wait, urgentWait)
		}
		return wait, b.throttled < throttledAttempts
	case fault.Class != kube.Transient:
		return 0, false
	case b.probe:
		b.failed++
		return doubling(10*time.Millisecond, b.failed), b.failed < probeAttempts && !answersProbe(err)
	}
	b.failed++
	wait := doubling(50*time.Millisecond, b.failed)
	if apierrors.IsServiceUnavailable(err) {
		wait = max(wait, askedDelay(err))
	}
	return wait, b.failed < attempts
}

func doubling(first time.Duration, attempt int) time.Duration {
	return min(first<<min(attempt-1, 10), 2*time.Second)
}

func askedDelay(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(seconds) * time.Second
}

var beyondServer = regexp.MustCompile(`error trying to reach service|no endpoints available|initializing`)

// answersProbe tells a failure of what lies behind the API server, which is what
// a probe asks about, from one on the way there, which says nothing of it. A 404
// that is left as it came is that of a path, such as a Service's own.
func answersProbe(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) || apierrors.IsNotFound(err) ||
		beyondServer.MatchString(err.Error())
}

func (b backoff) retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil || ctx.Err() != nil {
			return err
		}
		wait, again := b.next(err)
		if !again {
			return err
		}
		resume := func() {}
		if kube.Is(err, kube.Throttled) {
			resume = StopClocks(ctx)
		}
		ended := Pause(ctx, wait)
		if resume(); ended != nil {
			return err
		}
	}
}

// retryAfter reads a header that holds seconds or, from some proxies, a date.
func retryAfter(header string, now time.Time) (seconds int32, ok bool) {
	if n, err := strconv.ParseInt(header, 10, 32); err == nil {
		return int32(n), true
	}
	date, err := http.ParseTime(header)
	return int32(min(max(date.Sub(now), 0), time.Hour)/time.Second) + 1, err == nil
}
