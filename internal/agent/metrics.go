package agent

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/slipway-k8s/slipway/internal/event"
)

// metrics holds the counters. The gauges are read from the agent at each
// scrape, so that no series outlives what it is about.
type metrics struct {
	agent    *agent
	registry *prometheus.Registry

	runs, corrections, pushes *prometheus.CounterVec
	duration                  prometheus.Histogram
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("slipway_"+name, help, labels, nil)
}

var (
	leaderGauge    = describe("agent_leader", "Whether this replica is the leader.")
	configGauge    = describe("agent_config_valid", "Whether the configuration file can be used.")
	readyGauge     = describe("bundle_ready", "Whether a bundle is ready.", "bundle")
	infoGauge      = describe("bundle_info", "A bundle's state and commit.", "bundle", "state", "commit")
	heldGauge      = describe("bundle_objects_not_ready", "How many of a bundle's objects are failed, blocked or waited for.", "bundle")
	findingsGauge  = describe("doctor_findings", "How many findings of a kind doctor has.", "id", "severity")
	faultsGauge    = describe("doctor_faults", "How many of doctor's findings are faults.")
	uncheckedGauge = describe("doctor_unchecked", "How many things doctor could not check.")
	examinedGauge  = describe("doctor_timestamp_seconds", "When doctor last examined the cluster.")
)

func newMetrics(a *agent) *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "slipway", Name: name, Help: help}, labels)
	}
	m := &metrics{
		agent: a, registry: prometheus.NewRegistry(),
		runs:        counter("bundle_runs_total", "Runs, by how they ended.", "bundle", "result"),
		corrections: counter("bundle_drift_corrections_total", "Objects whose drift was corrected.", "bundle"),
		pushes:      counter("agent_webhook_requests_total", "Requests to the push webhook, by status code.", "code"),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Namespace: "slipway", Name: "run_duration_seconds", Help: "How long runs take.", Buckets: prometheus.ExponentialBuckets(0.1, 3, 9),
		}),
	}
	m.registry.MustRegister(m, m.runs, m.corrections, m.pushes, m.duration,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) forget(bundle string) {
	m.runs.DeletePartialMatch(prometheus.Labels{"bundle": bundle})
	m.corrections.DeleteLabelValues(bundle)
}

// Describe says nothing, which lets the series come and go.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...); err == nil {
			out <- metric
		}
	}
	t := m.agent.leader.Load()
	gauge(leaderGauge, oneIf(t != nil))
	gauge(configGauge, oneIf(m.agent.settings.Load().problems == nil))
	if t == nil {
		return
	}
	for _, b := range t.statusWriter.record().Bundles {
		if b.State != event.SyncRemoved {
			gauge(readyGauge, oneIf(b.State == event.SyncReady), b.Name)
			gauge(infoGauge, 1, b.Name, string(b.State), b.Commit)
			gauge(heldGauge, len(b.Objects), b.Name)
		}
	}
	report := t.doctor.report.Load()
	if report == nil {
		return
	}
	counts := map[[2]string]int{}
	for _, finding := range report.Findings {
		counts[[2]string{finding.ID, string(finding.Severity)}]++
	}
	for labels, n := range counts {
		gauge(findingsGauge, n, labels[:]...)
	}
	gauge(faultsGauge, report.Count(event.Fault))
	gauge(uncheckedGauge, len(report.Unchecked))
	gauge(examinedGauge, int(report.Time.Unix()))
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
