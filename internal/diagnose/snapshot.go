// Package diagnose leads from a symptom to its root cause, and says what would fix it.
//
// A rule is a function of a [Snapshot], which holds answers to questions about a
// cluster. What a rule asks depends on what it has learnt, so the snapshot notes
// the questions that it cannot answer yet. The caller records their answers and
// runs the rule again, until none is open; only that last result counts. So one
// set of rules serves a whole cluster and a single stalled step, and neither
// reads more than its chains lead to.
//
// The package is pure. It may import crd, event, kinds, manifest, webhook and
// wiring, and of cluster the addresses and the classes of error.
package diagnose

import (
	"errors"
	"slices"
	"time"
)

// A Snapshot is what is known of a cluster. It is not safe for concurrent use.
type Snapshot struct {
	Now time.Time
	// NoRunActive is true when no run is at work on the cluster. What is merely on
	// its way is then a finding too, and endpoints are probed.
	NoRunActive bool

	answers map[Question]answer
	open    []Question
	// following holds the links that lead to the rule now running, since chains can loop.
	following []string
}

type answer struct {
	value any
	err   error
}

// errOpen is the answer to a question that has none yet.
var errOpen = errors.New("not yet asked")

// Record notes the answer to a question. The value is of the type that the question states.
func (s *Snapshot) Record(q Question, value any, err error) {
	if s.answers == nil {
		s.answers = map[Question]answer{}
	}
	s.answers[q] = answer{value, err}
}

// Open returns the questions that rules have asked in vain since the last call.
func (s *Snapshot) Open() []Question {
	open := s.open
	s.open = nil
	return open
}

// ask returns an answer. With an error the fact is unknown, and no rule may conclude anything from it.
func ask[T any](s *Snapshot, q asking[T]) (T, error) {
	a, ok := s.answers[q]
	if !ok {
		if a.err = errOpen; !slices.Contains(s.open, Question(q)) {
			s.open = append(s.open, q)
		}
	}
	value, _ := a.value.(T)
	return value, a.err
}

// waiting reports whether this pass will be repeated, so that asking more could be wasted.
func (s *Snapshot) waiting() bool { return len(s.open) > 0 }

// A rule looks for one cause.
type rule[T any] func(*Snapshot, T) *Finding

// first returns the finding of the first rule that has one.
func first[T any](s *Snapshot, subject T, rules ...rule[T]) *Finding {
	for _, r := range rules {
		if s.waiting() {
			return nil
		}
		if f := r(s, subject); f != nil {
			return f
		}
	}
	return nil
}

// among returns the first finding of a rule on any of the subjects.
func among[T any](s *Snapshot, subjects []T, r rule[T]) *Finding {
	for _, subject := range subjects {
		if f := first(s, subject, r); f != nil {
			return f
		}
	}
	return nil
}

// follow runs next, unless the chain has come back to a link that it passed before.
func (s *Snapshot) follow(link string, next func() *Finding) *Finding {
	if slices.Contains(s.following, link) {
		return nil
	}
	s.following = append(s.following, link)
	defer func() { s.following = s.following[:len(s.following)-1] }()
	return next()
}
