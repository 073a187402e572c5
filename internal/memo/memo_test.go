package memo

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestConcurrentCallersShareOneAnswer(t *testing.T) {
	var m Map[int, int64]
	var asked [2]atomic.Int64
	var group sync.WaitGroup
	for i := range 100 {
		group.Go(func() {
			if got, err := m.Get(i%2, Forever, func() (int64, error) { return asked[i%2].Add(1), nil }); got != 1 || err != nil {
				t.Errorf("got answer %d, %v", got, err)
			}
		})
	}
	group.Wait()
}

func TestAQuestionDoesNotHoldUpAnotherKey(t *testing.T) {
	var m Map[string, string]
	got, _ := m.Get("outer", Forever, func() (string, error) {
		return m.Get("inner", Forever, func() (string, error) { return "answer", nil })
	})
	if got != "answer" {
		t.Errorf("got %q", got)
	}
}

func TestWhenAQuestionIsAskedAgain(t *testing.T) {
	failure := errors.New("no answer")
	for name, test := range map[string]struct {
		err                  error
		takes, maxAge, after time.Duration
		again                bool
	}{
		"a young answer":               {maxAge: time.Second, after: time.Second},
		"an old one":                   {maxAge: time.Second, after: time.Second + 1, again: true},
		"one that was slow to come":    {takes: time.Minute, maxAge: time.Second, after: time.Second},
		"one that is kept":             {maxAge: Forever, after: 1000 * time.Hour},
		"a failure just now":           {err: failure, maxAge: Forever, after: failureAge},
		"a failure a moment ago":       {err: failure, maxAge: Forever, after: failureAge + 1, again: true},
		"a failure older than allowed": {err: failure, maxAge: time.Millisecond, after: 2 * time.Millisecond, again: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var m Map[string, int]
				_, _ = m.Get("key", test.maxAge, func() (int, error) { time.Sleep(test.takes); return 1, test.err })
				time.Sleep(test.after)
				want, wantErr := 1, test.err
				if test.again {
					want, wantErr = 2, nil
				}
				if got, err := m.Get("key", test.maxAge, func() (int, error) { return 2, nil }); got != want || !errors.Is(err, wantErr) {
					t.Errorf("got %d, %v, want %d, %v", got, err, want, wantErr)
				}
			})
		})
	}
}
