package agent

import (
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	// doctorDelay lets a change run its course, and doctorMinInterval bounds the cost on a restless cluster.
	doctorDelay       = 2 * time.Second
	doctorMinInterval = 10 * time.Second
	// faultRecheck is for a fault that clears unseen, as when a firewall is opened.
	faultRecheck = time.Minute
)

// A doctor examines the cluster when its wiring changes. On a timer alone it
// would be late, and would make an idle agent read what has not changed.
type doctor struct {
	due    signal
	report atomic.Pointer[event.Report]
	// omitted is true if the report leaves out findings about first installs.
	omitted atomic.Bool
}

// examine has a client of its own, so that no run queues behind a probe that hangs.
func (t *leader) examine() {
	library, _ := t.newLibrary(t.connection) // the agent has made one from the same connection
	for t.doctor.due.raise(); t.doctor.due.await(t.ctx, t.doctor.patience(t.DoctorInterval)) && cluster.Pause(t.ctx, doctorDelay) == nil; {
		t.doctor.due.clear() // this examination sees what has changed during the delay
		installs := t.firstInstalls()
		if report, err := library.Doctor(t.ctx, slipway.DoctorOptions{}); err == nil {
			t.omitInstalls(report, installs)
			t.noteFindings(t.doctor.report.Swap(report), report)
		} else {
			t.doctor.due.raise()
		}
		_ = cluster.Pause(t.ctx, min(doctorMinInterval, t.DoctorInterval)) // the loop's condition sees the end
	}
}

// omitInstalls drops the findings which say only that a first install was under way, at the start of an examination or at its end.
func (t *leader) omitInstalls(report *event.Report, atStart map[string]*desired) {
	found, atEnd := len(report.Findings), t.firstInstalls()
	report.Findings = slices.DeleteFunc(report.Findings, func(f event.Finding) bool { return aboutInstall(f, atStart) || aboutInstall(f, atEnd) })
	omitted := len(report.Findings) < found
	if t.doctor.omitted.Store(omitted); omitted && len(atEnd) < len(atStart) {
		t.doctor.due.raise()
	}
}

func (d *doctor) patience(interval time.Duration) time.Duration {
	if report := d.report.Load(); report != nil && report.Count(event.Fault) > 0 || d.omitted.Load() {
		return min(interval, faultRecheck)
	}
	return interval
}

func (t *leader) noteFindings(before, now *event.Report) {
	for _, finding := range now.Findings {
		same := func(f event.Finding) bool { return f.ID == finding.ID && f.Message == finding.Message }
		if before == nil || !slices.ContainsFunc(before.Findings, same) {
			level := slog.LevelWarn
			if finding.Advisory {
				level = slog.LevelInfo
			}
			t.log.Log(t.ctx, level, "doctor has a finding", append(causeAttributes(finding.Cause), "severity", string(finding.Severity))...)
		}
	}
}

// recheckRuns is called when a run has ended, to look again at what was only under way.
func (d *doctor) recheckRuns(failed bool) {
	unfinished := func(f event.Finding) bool { return diagnose.ID(f.ID) == diagnose.RunUnfinished }
	if report := d.report.Load(); d.omitted.Load() || !failed && report != nil && slices.ContainsFunc(report.Findings, unfinished) {
		d.due.raise()
	}
}

// serves reports whether a Service is behind a webhook or an aggregated API.
func (d *doctor) serves(namespace, name string) bool {
	report := d.report.Load()
	return report != nil && slices.ContainsFunc(report.Wiring, func(chain event.Chain) bool {
		return slices.ContainsFunc(chain.Links, func(link event.Link) bool {
			return link.Part == event.PartService && link.Object.Namespace == namespace && link.Object.Name == name
		})
	})
}

// A changeHandler calls its function for each change in a collection.
type changeHandler struct {
	notify func(cluster.Metadata)
	// version is how far it has seen, or "" before the first list.
	version string
}

// Listed makes up for what was written while the watch was broken.
func (h *changeHandler) Listed(objects []cluster.Metadata, version string) {
	for _, object := range objects {
		if older(h.version, object.ResourceVersion) {
			h.notify(object)
		}
	}
	h.version = version
}

func (h *changeHandler) Changed(object cluster.Metadata, _ bool) {
	h.version = object.ResourceVersion
	h.notify(object)
}

func (h *changeHandler) Lost(error) {}

// followWiring also serves the bundles that wait for an API which someone else installs.
func (t *leader) followWiring() {
	follow := func(r kinds.Resource, notify func(cluster.Metadata)) {
		t.workers.Go(func() { t.client.Track(t.ctx, kube.In(r, ""), kube.Filter{}, &changeHandler{notify: notify}) })
	}
	for _, r := range []kinds.Resource{kinds.CRD, kinds.APIService} {
		follow(r, func(cluster.Metadata) { t.doctor.due.raise(); t.apisChanged() })
	}
	if t.DoctorInterval <= 0 {
		return
	}
	for _, r := range []kinds.Resource{kinds.Mutating, kinds.Validating} {
		follow(r, func(cluster.Metadata) { t.doctor.due.raise() })
	}
	follow(kinds.EndpointSlice, func(slice cluster.Metadata) {
		if t.doctor.serves(slice.Namespace, slice.Labels[discoveryv1.LabelServiceName]) {
			t.doctor.due.raise()
			t.nudge(nil)
		}
	})
	t.workers.Go(t.examine)
}
