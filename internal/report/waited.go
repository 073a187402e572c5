package report

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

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
				page.text(markUnknown, bold.of(subject+" looks ready after "+took+", but not all of it could be proven"))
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
