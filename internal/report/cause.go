package report

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/event"
)

// Marks carry the meaning where there is no colour.
var (
	markDone    = green.of("✓ ")
	markFailed  = red.of("✗ ")
	markWarning = yellow.of("! ")
	markWaiting = cyan.of("… ")
	markKept    = cyan.of("= ")
	markUnknown = yellow.of("? ")
)

func markOf(succeeded bool) span {
	if succeeded {
		return markDone
	}
	return markFailed
}

// A causeKey is equal for causes that say the same about the same thing.
type causeKey struct {
	id, message, file string
	line              int
}

func keyOf(cause *event.Cause) causeKey {
	if cause == nil {
		return causeKey{}
	}
	return causeKey{cause.ID, cause.Message, cause.File, cause.Line}
}

// field adds a labelled part of a message, such as its cause or its fix.
func (p *page) field(indent, label, text string) {
	if text != "" {
		p.text(faint.of(fmt.Sprintf("%s%-7s", indent+"  ", label)), plain.of(text))
	}
}

// fields adds several parts under one label.
func (p *page) fields(indent, label string, texts []string) {
	for _, text := range texts {
		p.field(indent, label, text)
		label = ""
	}
}

// cause explains a heading about object, which may be nil.
func (p *page) cause(indent string, cause *event.Cause, object *event.Object) {
	if cause == nil {
		return
	}
	message := cause.Message
	if cause.File != "" && (object == nil || object.File != cause.File || object.Line != cause.Line) {
		message += " (" + position(cause.File, cause.Line) + ")"
	}
	p.field(indent, "cause", message)
	p.support(indent, indent+"         ", *cause)
}

// support adds a cause's evidence and fix.
func (p *page) support(indent, evidenceIndent string, cause event.Cause) {
	if cause.Template != "" {
		p.quote(evidenceIndent, "rendered from "+cause.Template)
	}
	for _, evidence := range cause.Evidence {
		p.quote(evidenceIndent, evidence)
	}
	p.field(indent, "fix", cause.Fix)
}

// notices adds causes that stand alone, such as warnings.
func (p *page) notices(mark span, causes []event.Cause) {
	for _, cause := range causes {
		p.text(mark, plain.of(cause.String()))
		p.support("", "  ", cause)
	}
}

// Cause writes a cause with its evidence and its fix, and no mark.
func (p Printer) Cause(cause event.Cause) error {
	return p.print(func(page *page) { page.notices(span{}, []event.Cause{cause}) })
}

// warningsAndRefusals adds a paragraph of warnings and one of refusals.
func (p *page) warningsAndRefusals(warnings, refusals []event.Cause) {
	p.gap()
	p.notices(markWarning, warnings)
	p.gap()
	p.notices(markFailed, refusals)
	p.gap()
}

// A Failure says why a command could not do its work.
type Failure struct {
	// ID is "usage", "input" or "kubeconfig" with exit code 2, and "not-found", "timeout", "interrupted" or "failed" with exit code 1.
	ID string `json:"id"`
	// Message says what went wrong.
	Message string `json:"message"`
	// Fix says what to do about it.
	Fix string `json:"fix,omitempty"`
	// ExitCode is the code that the command exits with.
	ExitCode int `json:"exitCode"`
	// Problems lists everything that is wrong with the input.
	Problems []event.Cause `json:"problems"`
}

// Failure writes why a command failed.
func (p Printer) Failure(failure Failure) error {
	return p.print(func(page *page) {
		page.notices(markFailed, failure.Problems)
		page.gap()
		page.text(red.of("error: "), plain.of(failure.Message))
		if failure.Fix != "" {
			page.text(plain.of("       "), plain.of(failure.Fix))
		}
	})
}
