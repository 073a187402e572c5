package await

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	// firstReportTime is how long a policy may stay without a status, and loadTime how long every pod gets to load it.
	firstReportTime = 10 * time.Second
	loadTime        = 30 * time.Second
	// podsAge is how long the steps share what was read about the pods of policy engines.
	podsAge = 2 * time.Second
	// admissionPolicyLoadTime is twice the interval at which an API server loads its admission policies.
	admissionPolicyLoadTime = 2 * time.Second
)

// admissionPolicyLoaded gives the API servers time to load an admission policy or binding that the run has written.
// No status shows that, and a dry-run that passes cannot tell a policy which allows it from one that is not loaded.
func admissionPolicyLoaded(ctx context.Context, t *task.Task) *event.Cause {
	if !wiring.IsAdmissionPolicy(t.Step.ID) || !t.Find(t.Step.ID, event.ActionApply).Writes() {
		return nil
	}
	written := time.Now()
	return t.Until(ctx, func() *task.Blocker {
		if time.Since(written) < admissionPolicyLoadTime {
			return t.Waiting("the API server may not have loaded it yet")
		}
		return nil
	})
}

// loaded waits until a policy that has no conditions is in force: each pod behind the webhook has to say so in its
// status. A policy whose status does not come to show that is unverified, since an engine need not report at all.
func (w *watcher) loaded(ctx context.Context) *event.Cause {
	t := w.task
	if !w.planner.World.IsPolicy(t.Step.ID) || w.planner.Health.Has(t.Step.ID) {
		return nil
	}
	if record := w.planner.Record(t.Step.ID); record != nil && record.Ready && w.unchanged() {
		return nil
	}
	began := time.Now()
	return t.Until(ctx, func() *task.Blocker {
		live, err := w.client.Get(ctx, w.ref)
		if err != nil || live == nil {
			return t.Failed(err)
		}
		w.live = live
		reports := slices.DeleteFunc(ready.PodReports(live), func(r ready.PodReport) bool { return !r.Current })
		if i := slices.IndexFunc(reports, func(r ready.PodReport) bool { return r.Error != "" }); i >= 0 {
			cause := t.Cause("stalled", t.Step.ID.String()+" is not enforced: pod "+reports[i].Pod+" reports: "+reports[i].Error, "correct it")
			return &task.Blocker{Cause: cause, Patience: stalledPatience}
		}
		lacking, limit, verifiable := w.unloaded(ctx, reports)
		switch {
		case lacking == "":
		case time.Since(began) < limit:
			return t.Waiting(lacking)
		case verifiable:
			t.Result.Unverified, t.Result.Message = true, lacking
			t.Warn(t.Cause("not-loaded", t.Step.ID.String()+" may not be enforced yet: "+lacking,
				"check that all of its add-on's pods run; objects that were written meanwhile may not have been checked against it"))
		}
		return nil
	})
}

// unchanged reports whether the run has left the object's spec as it found it.
func (w *watcher) unchanged() bool {
	before := w.planner.Snapshot.Live[w.task.Step.ID]
	return before != nil && before.GetUID() == w.written.GetUID() && before.GetGeneration() == w.written.GetGeneration()
}

// unloaded says what is missing for a policy to count as loaded, or "", and how long to wait for that.
// Verifiable is false where nothing can show it, so that the engine only gets a moment.
func (w *watcher) unloaded(ctx context.Context, current []ready.PodReport) (lacking string, limit time.Duration, verifiable bool) {
	const moment = "giving its controller a moment to load it"
	if len(ready.PodReports(w.live)) == 0 {
		definition, _ := w.prober.Definition(ctx, w.ref.Resource) // without it, no status is expected
		switch {
		case ready.HasConditions(w.live):
			return "", 0, true
		case ready.Blank(w.live) && definition != nil && definition.HasStatus(w.ref.Version):
			return "no controller has written its status", firstReportTime, true
		}
		return moment, reactionTime, false
	}
	engines, reporting := w.enginePods(ctx), sets.New[string]()
	for _, report := range current {
		reporting.Insert(report.Pod)
	}
	switch {
	case len(engines) == 0 && len(current) > 0:
		return moment, reactionTime, false
	case slices.ContainsFunc(engines, func(pods []string) bool { return reporting.HasAll(pods...) }):
		return "", 0, true
	}
	return "not every pod of its webhook has loaded it", loadTime, true
}

// enginePods returns, for each Service behind a webhook that takes every resource, the names of
// its ready pods. The engine need not be of this bundle. It does without what the caller may not read.
func (w *Waiter) enginePods(ctx context.Context) [][]string {
	engines, _ := w.engines.Get(struct{}{}, podsAge, func() (engines [][]string, _ error) {
		asked := map[kube.Ref]bool{}
		configurations, _ := observe.Kinds(ctx, w.client, kinds.Validating, kinds.Mutating)
		for _, configuration := range configurations {
			for _, e := range wiring.Endpoints(configuration) {
				if service := kube.V1(e.Service); e.TakesEverything() && e.URL == "" && !asked[service] {
					asked[service], engines = true, append(engines, w.readyPods(ctx, service))
				}
			}
		}
		return slices.DeleteFunc(engines, func(pods []string) bool { return len(pods) == 0 }), nil
	})
	return engines
}

func (w *Waiter) readyPods(ctx context.Context, ref kube.Ref) (names []string) {
	if !wiring.ValidName(ref.Name) || !wiring.ValidName(ref.Namespace) {
		return nil
	}
	services, _ := cluster.ListAs[corev1.Service](ctx, w.client, kube.In(kinds.Service, ref.Namespace), kube.Named(ref.Name))
	if len(services) == 0 || len(services[0].Spec.Selector) == 0 {
		return nil
	}
	pods, _ := cluster.ListAs[corev1.Pod](ctx, w.client, kube.In(kinds.Pod, ref.Namespace), kube.Filter{Labels: labels.FormatLabels(services[0].Spec.Selector)})
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil && plan.PodReady(pod) {
			names = append(names, pod.Name)
		}
	}
	return names
}
