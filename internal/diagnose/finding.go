package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Forever is the patience for a cause that only the run's time-out ends.
const Forever time.Duration = math.MaxInt64

// A Finding is a root cause.
type Finding struct {
	event.Cause
	Severity event.Severity
	// Advisory is true for a risk that comes from how an add-on is set up. See [event.Finding].
	Advisory bool
	// Bundle is set if the finding is about a bundle, for which no object stands.
	Bundle string
	// Patience is how long a run waits for the cause to clear, once nothing else makes progress.
	Patience time.Duration
	// Webhook is set when this admission webhook does not answer for the pods of
	// a workload or the contents of a namespace, so that exempting them would help.
	Webhook string
	Blocks  []event.Effect
	// Endpoints are those that it keeps from answering, or threatens.
	Endpoints []wiring.Endpoint
	// Held are the namespaces whose deletion it holds up.
	Held []string
	// AutoFixes are what a program can do about it, the least drastic first.
	AutoFixes []AutoFix

	suggestion suggestion
	// part is where in a chain it lies.
	part event.Part
	// root is equal for findings of one ID that are the same cause, if their objects do not tell.
	root string
	// denied is the resource that a controller is not allowed to use, if that is the cause.
	denied kinds.Resource
	// ambiguous is true if another finding has the same ID and name.
	ambiguous bool
}

// found starts a finding about an object. The message is formatted as by Sprintf.
func found(id ID, about manifest.ID, format string, args ...any) *Finding {
	return &Finding{
		Cause:    event.Cause{ID: string(id), Object: new(about.Object()), Message: fmt.Sprintf(format, args...)},
		Severity: id.Severity(), Patience: patience[id],
	}
}

// Is reports whether the finding, which may be nil, has one of the IDs.
func (f *Finding) Is(ids ...ID) bool { return f != nil && slices.Contains(ids, ID(f.ID)) }

// Subject returns the identity of the object where the cause lies.
func (f *Finding) Subject() manifest.ID { return manifest.IDFrom(*f.Object) }

// The methods that add to a finding pass nil through, so that a rule can dress what another may have found.

func (f *Finding) with(change func()) *Finding {
	if f != nil {
		change()
	}
	return f
}

// A suggestion is what a finding's Fix is made of.
type suggestion struct {
	// command, if any, follows the words.
	words, command string
	// repairs is true if the command is the finding's RepairCommand.
	repairs bool
}

func (f *Finding) suggest(s suggestion) *Finding {
	return f.with(func() {
		if f.suggestion, f.Fix = s, s.words; s.command != "" {
			f.Fix += ": " + s.command
		}
	})
}

func (f *Finding) fix(format string, args ...any) *Finding {
	return f.suggest(suggestion{words: fmt.Sprintf(format, args...)})
}

// run ends the fix with a command line.
func (f *Finding) run(command string) *Finding {
	return f.with(func() { f.suggest(suggestion{words: f.suggestion.words, command: command}) })
}

// runRepair ends the fix with the command line that repairs the finding.
func (f *Finding) runRepair() *Finding {
	return f.with(func() { f.suggest(suggestion{f.suggestion.words, f.RepairCommand(), true}) })
}

func (f *Finding) because(lines ...string) *Finding {
	return f.with(func() {
		for _, line := range lines {
			if line != "" {
				f.Evidence = append(f.Evidence, shorten(line))
			}
		}
	})
}

func (f *Finding) blocks(id manifest.ID, format string, args ...any) *Finding {
	return f.with(func() {
		f.Blocks = union(f.Blocks, event.Effect{Object: id.Object(), Message: fmt.Sprintf(format, args...)})
	})
}

func (f *Finding) autoFix(c AutoFix) *Finding {
	return f.with(func() { f.AutoFixes = union(f.AutoFixes, c) })
}

func (f *Finding) at(part event.Part) *Finding { return f.with(func() { f.part = part }) }

func (f *Finding) rootedIn(root string) *Finding { return f.with(func() { f.root = root }) }

func (f *Finding) asRisk() *Finding { return f.with(func() { f.Severity = event.Risk }) }

func (f *Finding) advisory() *Finding { return f.asRisk().with(func() { f.Advisory = true }) }

func (f *Finding) ofBundle(name string) *Finding {
	return f.rootedIn(name).with(func() { f.Bundle = name })
}

func (f *Finding) key() string {
	return f.ID + " " + cmp.Or(f.root, f.Object.Group+" "+f.Object.String())
}

// maxLine keeps a log line or an error that quotes a whole page readable.
const maxLine = 600

func shorten(line string) string {
	if len(line) <= maxLine {
		return line
	}
	// The end of a chain of errors is its cause.
	return strings.ToValidUTF8(line[:maxLine/2]+" … "+line[len(line)-maxLine/2:], "")
}

// few lists the first items, and counts the rest.
func few[T any](items []T) string { return event.Some(items, 5) }

// Merge returns each root cause once, with all that it holds up: faults first, and advisories last.
// It skips nil, and does not change the findings.
func Merge(findings []*Finding) []*Finding {
	var merged []*Finding
	byKey := map[string]*Finding{}
	for _, f := range findings {
		if f == nil {
			continue
		}
		if known := byKey[f.key()]; known != nil {
			known.absorb(f)
			continue
		}
		byKey[f.key()] = new(*f)
		merged = append(merged, byKey[f.key()])
	}
	slices.SortStableFunc(merged, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.key(), b.key()))
	})
	return merged
}

func (f *Finding) rank() int {
	switch {
	case f.Severity == event.Fault:
		return 0
	case !f.Advisory:
		return 1
	}
	return 2
}

func (f *Finding) absorb(other *Finding) {
	if len(other.Evidence) > len(f.Evidence) && other.Message == f.Message {
		f.Evidence = other.Evidence
	}
	if f.Severity == event.Risk && other.Severity == event.Fault {
		f.Cause, f.suggestion, f.Severity = other.Cause, other.suggestion, event.Fault
	}
	f.Webhook = cmp.Or(f.Webhook, other.Webhook)
	f.Blocks = union(f.Blocks, other.Blocks...)
	f.Endpoints = union(f.Endpoints, other.Endpoints...)
	f.Held = union(f.Held, other.Held...)
	f.AutoFixes = union(f.AutoFixes, other.AutoFixes...)
}

// union never writes to the array behind items, which another finding may share.
func union[T any](items []T, more ...T) []T {
	items = slices.Clip(items)
	for _, item := range more {
		if !slices.ContainsFunc(items, func(known T) bool { return reflect.DeepEqual(known, item) }) {
			items = append(items, item)
		}
	}
	return items
}
