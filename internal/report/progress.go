package report

import (
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

// frameInterval is how often progress is written. Events only change memory, so
// a slow terminal or a burst of steps costs the run nothing.
const frameInterval = 100 * time.Millisecond

// A Progress shows a run as it goes: a log of what has happened and, on a
// terminal, a live view under it of what is happening. It is safe for concurrent use.
type Progress struct {
	printer Printer
	stop    func()
	// Only the goroutine that writes frames uses these.
	screen screen
	wrote  bool

	mu       sync.Mutex
	taskList taskList
	log      journal
	bundles  map[string]*bundleProgress
}

// Progress starts to show a run. The caller must call Stop.
func (p Printer) Progress() *Progress {
	now := time.Now()
	progress := &Progress{
		printer:  p,
		bundles:  map[string]*bundleProgress{},
		taskList: taskList{began: now, tasks: map[taskKey]*task{}, undeleted: map[event.Object]bool{}},
		log:      journal{page: p.page(), began: now, live: p.Size != nil, shown: map[causeKey]bool{}},
	}
	quit := make(chan struct{})
	var frames sync.WaitGroup
	frames.Go(func() { progress.animate(quit) })
	progress.stop = sync.OnceFunc(func() {
		close(quit)
		frames.Wait()
	})
	return progress
}

// Observe takes an event of the run.
func (p *Progress) Observe(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if e.Bundle != "" {
		p.observeBundle(e, now)
	} else {
		p.log.record(e, p.taskList.observe(e, now), now)
	}
}

// Note adds a remark to the log. Written past the Progress, it would tear the live view.
func (p *Progress) Note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log.entry(time.Now(), markWarning, text)
}

// Stop writes the rest of the log and clears the live view.
func (p *Progress) Stop() { p.stop() }

// Result stops the progress and writes how the run ended, without the warnings
// that the log has shown.
func (p *Progress) Result(result *event.Result, verb Verb) error {
	end := p.end(verb)
	return p.printer.print(func(page *page) {
		if p.wrote {
			page.line()
		}
		page.result(p.unshown(result), end)
	})
}

// end stops the progress, and leaves the objects' latest failures to the result.
func (p *Progress) end(verb Verb) ending {
	p.mu.Lock()
	p.log.failures = slices.DeleteFunc(p.log.failures, func(e event.Event) bool { return e.Step.Object != nil })
	p.mu.Unlock()
	p.Stop()
	return ending{verb, time.Since(p.taskList.began), p.taskList.undeleted}
}

// unshown returns a result without the warnings that the log has shown.
func (p *Progress) unshown(result *event.Result) *event.Result {
	rest := *result
	rest.Warnings = slices.DeleteFunc(slices.Clone(result.Warnings), func(c event.Cause) bool { return p.log.shown[keyOf(&c)] })
	return &rest
}

func (p *Progress) animate(quit <-chan struct{}) {
	ticker := time.NewTicker(frameInterval)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-quit:
			last = true
		}
		if frame := p.frame(last); frame != "" {
			// A reader that went away must not stop a run that is changing a cluster.
			_, _ = io.WriteString(p.printer.Out, frame)
		}
	}
}

// frame returns what to write now.
func (p *Progress) frame(last bool) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if last {
		p.log.logFailures(now)
	} else {
		p.log.logFailures(now.Add(-failureDelay))
	}
	if !p.log.live && !last {
		p.log.remind(p.taskList.running(now, patience), now)
	}
	log := p.log.page.lines
	p.log.page = p.printer.page()
	p.wrote = p.wrote || len(log) > 0
	if !p.log.live {
		return strings.Join(append(log, ""), "\n")
	}
	width, height := p.printer.Size()
	// The last column stays free, since terminals differ on what filling it does.
	view := &page{color: p.printer.Color, width: width - 1}
	if !last {
		view.live(&p.taskList, now, height)
	}
	return p.screen.draw(log, view.lines, width)
}

// Waited stops the progress and writes how a wait for an API ended. Its log has shown the warnings.
func (p *Progress) Waited(result *event.Result) error {
	p.Stop()
	took := elapsed(time.Since(p.taskList.began))
	return p.printer.print(func(page *page) {
		if p.wrote {
			page.line()
		}
		for _, outcome := range result.Objects {
			switch subject := awaited(outcome.Object); {
			case outcome.State == event.StateBlocked:
			case !succeeded(outcome.State):
				page.text(markFailed, bold.of(subject+" is not ready after "+took))
				page.cause("", outcome.Cause, nil)
			case outcome.State == event.StateUnverified:
				page.text(markUnknown, bold.of(subject+" looks ready after "+took+", but not all of it could be tested"))
			default:
				page.text(markDone, bold.of(joined(subject+" is ready after "+took, outcome.Message)))
			}
		}
	})
}

func awaited(object event.Object) string {
	switch {
	case object.Namespace != "":
		return "A sample " + object.Kind
	case object.Kind == "Bundle":
		return "The API of bundle " + object.Name
	}
	return "The API " + object.Name
}
