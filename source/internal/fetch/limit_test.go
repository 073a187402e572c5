package fetch

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
)

func TestNoWorkStartsOnceTheContextHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		started := false
		_, err := Await(ctx, func() (int, error) { started = true; return 0, nil })
		if synctest.Wait(); started || !errors.Is(err, context.Canceled) {
			t.Errorf("started: %t, with %v", started, err)
		}
	})
}

func TestAStreamOfUnknownSizeStopsAtTheLimit(t *testing.T) {
	if _, err := AtMost(strings.NewReader("abcd"), -1, 3); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
