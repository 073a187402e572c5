// Package memo lets concurrent callers share the answer to one question.
package memo

import (
	"math"
	"sync"
	"time"
)

// Forever is an age that no answer reaches.
const Forever time.Duration = math.MaxInt64

// failureAge is how long a failure is shared, so that a crowd does not repeat it one by one.
const failureAge = 250 * time.Millisecond

// A Map holds an answer for each key. The zero value is ready for use.
type Map[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
}

type entry[V any] struct {
	mu    sync.Mutex
	value V
	err   error
	at    time.Time
}

// Get returns the answer for a key. It asks again once that is older than maxAge, and soon after a failure.
func (m *Map[K, V]) Get(key K, maxAge time.Duration, ask func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.entries == nil {
		m.entries = map[K]*entry[V]{}
	}
	if m.entries[key] == nil {
		m.entries[key] = &entry[V]{}
	}
	e := m.entries[key]
	m.mu.Unlock()

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.err != nil {
		maxAge = min(maxAge, failureAge)
	}
	if e.at.IsZero() || time.Since(e.at) > maxAge {
		e.value, e.err = ask()
		e.at = time.Now()
	}
	return e.value, e.err
}

// Start runs work in the background, and returns a function that waits for its result.
// It waits on a channel, and not in a sync.Once, so that the clock of testing/synctest moves meanwhile.
func Start[V any](work func() (V, error)) func() (V, error) {
	var value V
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = work()
	}()
	return func() (V, error) {
		<-done
		return value, err
	}
}
