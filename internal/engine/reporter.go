package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// maxServerWarnings keeps a warning that names each object from burying the rest.
const maxServerWarnings = 20

// A reporter delivers a run's events one at a time, masked.
type reporter struct {
	sink   func(event.Event)
	redact *redact.Redactor

	order          sync.Mutex
	done, total    int
	warnings       []event.Cause
	serverWarnings int
}

func (r *reporter) emit(e event.Event) {
	r.order.Lock()
	defer r.order.Unlock()
	r.deliver(e)
}

func (r *reporter) deliver(e event.Event) {
	if e.Type == event.Done || e.Type == event.Failed || e.Type == event.Blocked {
		r.done++
	}
	if r.sink == nil {
		return
	}
	e.Time, e.Done, e.Total = time.Now(), r.done, r.total
	r.sink(r.redact.Event(e))
}

func (r *reporter) planned(steps int) {
	r.order.Lock()
	defer r.order.Unlock()
	r.total = steps
	r.deliver(event.Event{Type: event.Planned})
}

// warn says each thing once.
func (r *reporter) warn(cause event.Cause) {
	r.order.Lock()
	defer r.order.Unlock()
	r.addWarning(cause)
}

func (r *reporter) addWarning(cause event.Cause) bool {
	safe := r.redact.Cause(&cause)
	if slices.ContainsFunc(r.warnings, func(w event.Cause) bool { return w.Message == safe.Message && w.File == safe.File }) {
		return false
	}
	r.warnings = append(r.warnings, *safe)
	r.deliver(event.Event{Type: event.Warning, Message: cause.Message, Cause: &cause})
	return true
}

func (r *run) serverWarning(ref kube.Ref, text string) {
	r.order.Lock()
	defer r.order.Unlock()
	if r.serverWarnings < maxServerWarnings && r.addWarning(*r.plan.Cause("server-warning", ref.ID(), "the API server warns: "+text, "")) {
		r.serverWarnings++
	}
}
