// Package event holds what Slipway tells its callers: plans, events and results.
//
// The root package aliases these types and the command line prints them as
// JSON, so a name or a tag here can be added to but never changed. It imports
// no other package of Slipway.
package event

import (
	"strings"
	"time"
)

// An Event reports progress. Events of one run are delivered one at a time, in order.
type Event struct {
	// Time is when it happened.
	Time time.Time `json:"time"`
	// Type says what happened.
	Type Type `json:"type"`
	// Bundle is set in the run of a platform, where Done and Total count the steps of all bundles.
	Bundle string `json:"bundle,omitempty"`
	// Step is the step that the event is about, or nil when it is about the run.
	// Its Needs are left out.
	Step *Step `json:"step,omitempty"`
	// Message says in one line what happened, or what is being waited for.
	Message string `json:"message,omitempty"`
	// Cause says what is wrong, once that is known.
	Cause *Cause `json:"cause,omitempty"`
	// Done and Total count the steps of the run.
	Done  int `json:"done"`
	Total int `json:"total"`
}

// A Type says what an Event reports. Later releases may add types.
type Type string

// The types of event.
const (
	// Planned comes before the first step, once for each bundle, and again before that of a rollback after a failure.
	Planned Type = "planned"
	// Started says that a step's needs are met.
	Started Type = "started"
	// Waiting says what a step, or the run, waits for. It comes again when that changes.
	Waiting Type = "waiting"
	// Done says that a step succeeded.
	Done Type = "done"
	// Failed says that a step was given up.
	Failed Type = "failed"
	// Blocked says that a step will not start, because one of its needs failed.
	Blocked Type = "blocked"
	// Warning reports something that does not stop the run.
	Warning Type = "warning"
)

// WithoutNumbers keeps a counter or a port in a message from making it news.
func WithoutNumbers(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, text)
}
