package e2e

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/bystander"
	"github.com/slipway-k8s/slipway/lab/internal/registry"
	"github.com/slipway-k8s/slipway/lab/internal/stream"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// An upgradeScene is one bundle with names of its own, its state namespace included.
type upgradeScene struct {
	*operator
	addon testaddon.Options
	// state holds Slipway's state, and users what people made with the add-on.
	state, users string

	mu     sync.Mutex
	events []slipway.Event
}

var upgradeScenes atomic.Int64

func newUpgradeScene(t *testing.T, c *lab.Cluster, addon testaddon.Options) *upgradeScene {
	t.Helper()
	addon.Name = fmt.Sprint("upgrade-", upgradeScenes.Add(1))
	s := &upgradeScene{operator: newOperator(t, c), addon: addon.Complete(), state: addon.Name + "-state", users: addon.Name + "-users"}
	s.addon.GuardNamespaces = []string{s.state, s.users}
	var err error
	s.Client, err = slipway.New(s.user.Config, slipway.Options{StateNamespace: s.state})
	labCheck(t, err)
	labCheck(t, c.Apply(t.Context(), fmt.Appendf(nil, "{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", s.users)))
	t.Cleanup(func() {
		if t.Failed() || testing.Verbose() {
			t.Logf("the last events:\n%s", s.journal())
		}
	})
	return s
}

func (s *upgradeScene) options() slipway.ApplyOptions {
	return slipway.ApplyOptions{RunOptions: slipway.RunOptions{Timeout: runLimit, OnEvent: func(e slipway.Event) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.events = append(s.events, e)
	}}}
}

func (s *upgradeScene) journal() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lines []string
	for _, e := range s.events {
		switch stamp := e.Time.Format("15:04:05.000"); {
		case e.Step == nil:
			lines = append(lines, fmt.Sprintf("%s %s %s", stamp, e.Type, e.Message))
		case e.Type != slipway.EventStarted && e.Step.Change != slipway.ChangeUnchanged:
			lines = append(lines, fmt.Sprintf("%s %s %s: %s", stamp, e.Type, e.Step.Summary, e.Message))
		}
	}
	return strings.Join(lines[max(len(lines)-120, 0):], "\n")
}

func (s *upgradeScene) bundle(manifest []byte) slipway.Bundle {
	bundle := bundleOf(s.addon.Name, manifest)
	bundle.Namespace = s.users
	return bundle
}

// move applies a manifest, and fails the test unless that converges and leaves nothing for a second run.
func (s *upgradeScene) move(manifest []byte) *slipway.Result {
	s.t.Helper()
	result := s.apply(s.bundle(manifest), s.options())
	s.settled(s.bundle(manifest), s.options())
	return result
}

// abandon applies a manifest that cannot converge, and interrupts the run once it has named the cause.
func (s *upgradeScene) abandon(manifest []byte, cause string) {
	s.t.Helper()
	ctx, interrupt := context.WithCancel(s.t.Context())
	defer interrupt()
	options := s.options()
	record := options.OnEvent
	options.OnEvent = func(e slipway.Event) {
		if record(e); e.Type == slipway.EventWaiting && e.Cause != nil && strings.Contains(fmt.Sprint(e.Cause.Message, e.Cause.Evidence), cause) {
			interrupt()
		}
	}
	if result, err := s.Apply(ctx, s.bundle(manifest), options); !errors.Is(err, context.Canceled) {
		s.t.Fatalf("got %v, want a run that names %s until it is interrupted\n%s", err, cause, troubleIn(result))
	}
}

func (s *upgradeScene) settled(bundle slipway.Bundle, options slipway.ApplyOptions) {
	s.t.Helper()
	plan, err := s.Plan(s.t.Context(), bundle, options)
	labCheck(s.t, err)
	if plan.Pending {
		s.t.Errorf("a second run would write: %v", upgradeChanges(plan))
	}
}

func upgradeChanges(plan *slipway.Plan) (summaries []string) {
	for _, step := range plan.Steps {
		if step.Change != "" && step.Change != slipway.ChangeUnchanged {
			summaries = append(summaries, step.Summary)
		}
	}
	return summaries
}

func (s *upgradeScene) rollBack(revision int) *slipway.Result {
	s.t.Helper()
	result, err := s.Rollback(s.t.Context(), s.addon.Name, revision, s.options())
	if err != nil {
		s.t.Fatalf("rollback: %v\n%s", err, troubleIn(result))
	}
	return result
}

func (s *upgradeScene) get(resource schema.GroupVersionResource, namespace, name string) *unstructured.Unstructured {
	s.t.Helper()
	object, err := s.cluster.Dynamic.Resource(resource).Namespace(namespace).Get(s.t.Context(), name, metav1.GetOptions{})
	labCheck(s.t, err)
	return object
}

// write applies a Widget as its owner does, without force.
func (s *upgradeScene) write(manager, version, name string, size int64) {
	s.t.Helper()
	_, err := s.cluster.Dynamic.Resource(s.addon.Widgets(version)).Namespace(s.users).
		Apply(s.t.Context(), name, s.addon.Widget(version, s.users, name, size), metav1.ApplyOptions{FieldManager: manager})
	labCheck(s.t, err)
}

// whole checks a Widget's size, and that its manager can still change it.
func (s *upgradeScene) whole(manager, version, name string, size int64) {
	s.t.Helper()
	widget := s.get(s.addon.Widgets(version), s.users, name)
	if got, _ := testaddon.Size(widget); got != size {
		s.t.Errorf("%s has the spec %v, want the size %d", name, widget.Object["spec"], size)
	}
	s.write(manager, version, name, size+1)
}

func (s *upgradeScene) storesOnly(crd, version string) {
	s.t.Helper()
	stored, _, _ := unstructured.NestedStringSlice(s.get(registry.CRDs, "", crd).Object, "status", "storedVersions")
	if !slices.Equal(stored, []string{version}) {
		s.t.Errorf("%s stores %v, want only %s", crd, stored, version)
	}
}

// upgradeTraffic allows one bystander for each core. They do not slow down, so more would only queue up.
var upgradeTraffic = make(chan struct{}, runtime.GOMAXPROCS(0))

// unnoticed runs change while one client uses Widgets in a version, and another tries to get a bad one admitted.
func (s *upgradeScene) unnoticed(version string, change func()) {
	s.t.Helper()
	upgradeTraffic <- struct{}{}
	defer func() { <-upgradeTraffic }()
	other, err := bystander.Start(s.t.Context(), s.cluster.Config, s.addon.Traffic(version, s.users))
	labCheck(s.t, err)
	defer other.Stop()
	stop := s.trespass(version)
	defer stop()
	labTraffic(s.t, other, 2*bystander.Objects)
	change()
	labTraffic(s.t, other, bystander.Rate/2)
	report := other.Stop()
	if err := report.Err(); err != nil {
		s.t.Error(err)
	}
	for key, sent := range report.Written {
		size, _ := testaddon.Size(sent)
		s.whole(bystander.FieldManager, version, key.Name, size)
	}
}

// trespass fails the test whenever a Widget of a negative size is not denied.
func (s *upgradeScene) trespass(version string) (stop func()) {
	widgets, bad := s.cluster.Dynamic.Resource(s.addon.Widgets(version)).Namespace(s.users), s.addon.Widget(version, s.users, "negative", -1)
	return upgradeMeanwhile(s.t, func(ctx context.Context) error {
		_, err := widgets.Apply(ctx, bad.GetName(), bad, metav1.ApplyOptions{FieldManager: "careless", DryRun: []string{metav1.DryRunAll}})
		if err == nil || !strings.Contains(err.Error(), "must not be negative") {
			return fmt.Errorf("a negative size got %q, want a denial", fmt.Sprint(err))
		}
		return nil
	})
}

// upgradeMeanwhile repeats a check until stop is called, and fails the test at its first error.
func upgradeMeanwhile(t testing.TB, check func(context.Context) error) (stop func()) {
	ticking, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	group.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ticking.Err() == nil; <-ticks {
			if err := check(t.Context()); err != nil {
				t.Errorf("%s %v", time.Now().Format("15:04:05.000"), err)
				return
			}
		}
	})
	return func() { cancel(); group.Wait() }
}

func upgradeObjects(t testing.TB, manifest string) []*unstructured.Unstructured {
	t.Helper()
	objects, err := stream.Decode([]byte(manifest))
	labCheck(t, err)
	return objects
}

// upgradeFind returns the object of a kind whose name ends in suffix, the first if there are several.
func upgradeFind(objects []*unstructured.Unstructured, kind, suffix string) *unstructured.Unstructured {
	return objects[slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == kind && strings.HasSuffix(o.GetName(), suffix)
	})]
}

// upgradeFirstWebhook returns a configuration's first webhook, not a copy.
func upgradeFirstWebhook(config *unstructured.Unstructured) map[string]any {
	return config.Object["webhooks"].([]any)[0].(map[string]any)
}

func upgradeCause(causes []slipway.Cause, id string) *slipway.Cause {
	if i := slices.IndexFunc(causes, func(c slipway.Cause) bool { return c.ID == id }); i >= 0 {
		return &causes[i]
	}
	return nil
}
