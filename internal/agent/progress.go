package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	// waitingAfter is how long no step has to end for a run to count as waiting, once a step has said that it waits.
	waitingAfter = time.Second
	// hang is the same for a run that has said nothing. It may only be that the API server is busy.
	hang = 5 * time.Second
	// longHang is how long such a run keeps its place. More runs would only slow a busy server down.
	longHang = 15 * time.Second
	// longWork is how long a run is left alone while it takes over a lock or
	// checks or migrates objects, which would start again from nothing.
	longWork = 30 * time.Second
)

// progress is what a run's events have said so far.
type progress struct {
	began time.Time

	mu               sync.Mutex
	advanced, failed time.Time
	hasPlan          bool
	migrations       int
	// working has the steps that have started, and have neither ended nor begun to wait.
	working map[int]bool
	// held has the steps that wait or have failed, by ID. The run as a whole is 0.
	held    map[int]event.Outcome
	changes map[event.Change]int
}

func (p *progress) begin() {
	p.began, p.advanced = time.Now(), time.Now()
	p.working = map[int]bool{}
	p.held, p.changes = map[int]event.Outcome{}, map[event.Change]int{}
}

func (p *progress) observe(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Type == event.Planned {
		p.hasPlan, p.advanced = true, time.Now()
		clear(p.held)
	}
	step := e.Step
	if step == nil && e.Type == event.Waiting {
		step = &event.Step{}
	} else if step == nil {
		return
	}
	if delete(p.working, step.ID); e.Type == event.Started {
		p.working[step.ID] = true
	}
	if step.Action == event.ActionMigrate || step.Action == event.ActionRoundTrip {
		p.migrations += oneIf(e.Type == event.Started) - oneIf(e.Type == event.Done || e.Type == event.Failed)
	}
	outcome := event.Outcome{Object: event.Object{Kind: "Run"}, State: event.StateWaiting, Message: e.Message, Cause: e.Cause}
	if step.Object != nil {
		outcome.Object = *step.Object
	}
	switch e.Type {
	case event.Waiting:
		p.held[step.ID] = outcome
	case event.Failed:
		if outcome.State = event.StateFailed; awaitsBundle(*e.Cause) {
			p.held[step.ID] = outcome
		} else if e.Cause.ID != event.IDInterrupted {
			p.held[step.ID], p.failed = outcome, time.Now()
		}
	case event.Done:
		p.advanced = time.Now()
		if delete(p.held, step.ID); step.Change != "" && step.Change != event.Unchanged && step.Change != event.Keep {
			p.changes[step.Change]++
		}
	}
}

func (p *progress) waiting() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	quiet := time.Since(p.advanced)
	return quiet >= waitingAfter && len(p.held) > 0 || quiet >= hang
}

// idle reports whether the run can give its place to another.
func (p *progress) idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.working) == 0 && len(p.held) > 0 || time.Since(p.advanced) >= longHang
}

func (p *progress) interruptible() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hasPlan && p.migrations == 0 || time.Since(p.advanced) > longWork
}

func (p *progress) planned() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hasPlan
}

func (p *progress) sinceFailure() (time.Duration, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.failed), !p.failed.IsZero()
}

// rollsOut reports whether the run waits for pods with which nothing is known to be wrong.
func (p *progress) rollsOut() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range p.held {
		if o.Cause == nil && wiring.RunsPods(manifest.IDFrom(o.Object)) {
			return true
		}
	}
	return false
}

// holds returns what the run is held up by, first that which has a known cause.
func (p *progress) holds() []event.Outcome {
	p.mu.Lock()
	defer p.mu.Unlock()
	var outcomes []event.Outcome
	for _, id := range slices.Sorted(maps.Keys(p.held)) {
		outcomes = append(outcomes, p.held[id])
	}
	outcomes = asWaiting(outcomes, awaitsBundle)
	slices.SortStableFunc(outcomes, func(a, b event.Outcome) int { return oneIf(hasCause(b)) - oneIf(hasCause(a)) })
	return outcomes
}

// summary counts the changes, as in "2 create, 1 update".
func (p *progress) summary() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var parts []string
	for _, change := range slices.Sorted(maps.Keys(p.changes)) {
		parts = append(parts, fmt.Sprintf("%d %s", p.changes[change], change))
	}
	return strings.Join(parts, ", ")
}
