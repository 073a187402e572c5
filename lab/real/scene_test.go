package real

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/source"
)

// runLimit ends a run that hangs.
const runLimit = 4 * time.Minute

// A scene is a cluster that ends with its test, and an administrator who uses Slipway on it.
type scene struct {
	*testing.T
	cluster *lab.Cluster
	user    lab.User
	client  *slipway.Client
	// webhooksProbed is when a run last saw the webhooks of a configuration respond.
	webhooksProbed time.Time
}

func newScene(t *testing.T, programs ...lab.Program) *scene {
	t.Helper()
	// Backups stay out of the user's home folder.
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	cluster, err := lab.Start(t.Context(), lab.Options{Programs: programs})
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
			defer cancel()
			t.Logf("the cluster at the end:\n%s", cluster.Describe(ctx))
		}
		check(t, cluster.Stop())
	})
	s := &scene{T: t, cluster: cluster}
	s.user, err = cluster.User("operator", lab.Admins)
	check(t, err)
	s.client, err = slipway.New(s.user.Config, slipway.Options{})
	check(t, err)
	return s
}

// certManager is cert-manager's release manifest.
func certManager(t testing.TB) source.Source {
	t.Helper()
	manifest, err := certchart.Manifest(t.Context(), certchart.Version)
	check(t, err)
	return source.Bytes("cert-manager.yaml", manifest)
}

// A run is one command of Slipway's, such as an apply or a delete.
type run func(context.Context, *slipway.Client, slipway.RunOptions) (*slipway.Result, error)

func applying(bundle slipway.Bundle, options slipway.ApplyOptions) run {
	return func(ctx context.Context, c *slipway.Client, common slipway.RunOptions) (*slipway.Result, error) {
		options.RunOptions = common
		return c.Apply(ctx, bundle, options)
	}
}

func deleting(name string) run {
	return func(ctx context.Context, c *slipway.Client, common slipway.RunOptions) (*slipway.Result, error) {
		return c.Delete(ctx, name, slipway.DeleteOptions{RunOptions: common})
	}
}

// must fails the test unless a run converges.
func (s *scene) must(what string, r run) *slipway.Result {
	s.Helper()
	began := time.Now()
	result, err := r(s.Context(), s.client, slipway.RunOptions{Timeout: runLimit, OnEvent: func(e slipway.Event) {
		if e.Type == slipway.EventDone && e.Step != nil && e.Step.Action == event.ActionProbe && strings.HasSuffix(e.Step.Object.Kind, "WebhookConfiguration") {
			s.webhooksProbed = e.Time
		}
		if *showEvents && e.Step != nil {
			fmt.Printf("%s %s: %s: %s\n", e.Time.Format("15:04:05.000"), e.Type, e.Step.Summary, e.Message)
		}
	}})
	if err != nil {
		s.Fatalf("%s: %v\n%s", what, err, troubleIn(result))
	}
	s.Logf("%s took %s", what, time.Since(began).Round(100*time.Millisecond))
	for _, warning := range result.Warnings {
		s.Logf("%s warns: %s: %s", what, warning.ID, warning)
	}
	return result
}

// apply fails the test unless the bundle converges.
func (s *scene) apply(bundle slipway.Bundle) {
	s.Helper()
	s.must("apply "+bundle.Name, applying(bundle, slipway.ApplyOptions{}))
}

// troubleIn lists a result's refusals, and its objects that failed.
func troubleIn(result *slipway.Result) string {
	var text strings.Builder
	for _, refusal := range result.Refusals {
		fmt.Fprintf(&text, "refused: %s: %s %q\n", refusal.ID, refusal, refusal.Evidence)
	}
	for _, outcome := range result.Objects {
		if outcome.State == slipway.StateFailed {
			fmt.Fprintf(&text, "%s %s: %s: %s %q\n", outcome.State, outcome.Object, outcome.Cause.ID, outcome.Cause, outcome.Cause.Evidence)
		}
	}
	return text.String()
}

// set stores objects as a user would, without Slipway.
func (s *scene) set(manifest string) {
	s.Helper()
	check(s, s.cluster.Apply(s.Context(), []byte(manifest)))
}

// list returns the objects of a resource in all namespaces, which is named as "resource.version.group".
func (s *scene) list(resource string) []unstructured.Unstructured {
	s.Helper()
	gvr, _ := schema.ParseResourceArg(resource)
	list, err := s.cluster.Dynamic.Resource(*gvr).List(s.Context(), metav1.ListOptions{})
	check(s, err)
	return list.Items
}

// eventually fails the test unless a check comes to pass.
func (s *scene) eventually(pass func(context.Context) error) {
	s.Helper()
	check(s, lab.Eventually(s.Context(), pass))
}

// writes returns the writes that the administrator makes during work, but for those of the lock.
func (s *scene) writes(work func()) (writes []lab.Request) {
	s.Helper()
	before, err := s.cluster.Requests(s.user.Name)
	check(s, err)
	work()
	after, err := s.cluster.Requests(s.user.Name)
	check(s, err)
	for _, request := range after[len(before):] {
		if request.Writes() && request.Resource != "leases" {
			writes = append(writes, request)
		}
	}
	return writes
}

// wantNoWrite holds that a run converges and writes only its lock.
func (s *scene) wantNoWrite(r run) {
	s.Helper()
	for _, request := range s.writes(func() { s.must("an identical run", r) }) {
		s.Errorf("a run with nothing to do wrote: %s", request)
	}
}

// wantQuietDoctor holds that doctor finds nothing but advisories, and can check everything.
func (s *scene) wantQuietDoctor() {
	s.Helper()
	report, err := s.client.Doctor(s.Context(), slipway.DoctorOptions{})
	check(s, err)
	for _, finding := range report.Findings {
		if !finding.Advisory {
			s.Errorf("doctor finds the %s %s: %s %q", finding.Severity, finding.ID, finding.Cause, finding.Evidence)
		}
	}
	for _, gap := range report.Unchecked {
		s.Errorf("doctor could not check %s: %s", gap.What, gap.Why)
	}
}
