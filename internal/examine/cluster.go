package examine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Diagnosis is the state of a whole cluster.
type Diagnosis struct {
	Report event.Report
	// Findings are those of the report, in its order, with what a repair needs.
	Findings []*diagnose.Finding
}

type findings = []*diagnose.Finding

// A Scope names the namespaces that are the caller's own.
type Scope struct {
	// State holds the bundles' inventories.
	State string
	// Tenant is examined in place of the cluster if the caller may not list the cluster's webhooks.
	Tenant string
}

// Cluster examines every webhook, APIService, CRD, stuck deletion, Helm release
// and bundle, all at once. What the caller may not check, or what is not done
// by the context's deadline, is in the report as unchecked. It fails only if the
// API server cannot be reached or the context is cancelled.
func Cluster(ctx context.Context, c *cluster.Client, scope Scope) (*Diagnosis, error) {
	server, err := c.Version(ctx)
	if err != nil {
		return nil, err
	}
	x := newExaminer(c, &survey{gaps: map[string]string{}})
	x.takeSurvey(ctx)
	x.narrowTo(ctx, scope.Tenant)
	endpoints := slices.DeleteFunc(slices.Clone(x.survey.world.Endpoints()), func(e wiring.Endpoint) bool { return webhook.IsProbeWebhook(e.Name) })
	report := event.Report{Time: time.Now().UTC().Truncate(time.Second), Kubernetes: server.String(), Wiring: make([]event.Chain, len(endpoints))}

	// Where two checks find one cause, the words of the earlier are kept.
	var checks []func() findings
	for i, e := range endpoints {
		checks = append(checks, func() findings {
			endpointReport := runCheck(ctx, x, func(s *diagnose.Snapshot) diagnose.EndpointReport { return diagnose.Check(s, e) })
			report.Wiring[i] = endpointReport.Chain
			return endpointReport.Findings
		})
	}
	for _, rule := range x.survey.rules() {
		checks = append(checks, func() findings { return runCheck(ctx, x, rule) })
	}
	checks = append(checks, func() findings { return x.bundles(ctx, scope.State) })
	results := make([]findings, len(checks))
	each(checks, func(i int, check func() findings) { results[i] = check() })
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, context.Cause(ctx)
	}

	merged := diagnose.Merge(slices.Concat(results...))
	diagnose.Distinguish(merged)
	for _, f := range merged {
		report.Findings = append(report.Findings, f.Export())
	}
	report.Unchecked = x.survey.unchecked()
	return &Diagnosis{Report: report, Findings: merged}, nil
}

// takeSurvey lists the kinds that chains start from.
func (x *examiner) takeSurvey(ctx context.Context) {
	roots := []kinds.Resource{kinds.Mutating, kinds.Validating, kinds.APIService, kinds.CRD, kinds.Namespace}
	questions := []diagnose.Question{diagnose.Kinds{}}
	for _, r := range roots {
		questions = append(questions, diagnose.List{Ref: kube.In(r, "")})
	}
	each(questions, func(_ int, q diagnose.Question) { _, _ = x.answer(ctx, q) })

	var objects []*object
	namespaces := map[string]map[string]string{}
	for _, r := range roots {
		if list, err := x.listAll(ctx, kube.In(r, "")); err == nil {
			objects, x.survey.listed = append(objects, list...), append(x.survey.listed, r)
		}
	}
	for _, o := range objects {
		if wiring.Is(manifest.IDOf(o), kinds.Namespace) && o.GetDeletionTimestamp() == nil {
			namespaces[o.GetName()] = o.GetLabels()
		}
	}
	catalog, _ := answerAs[*kinds.Catalog](ctx, x, diagnose.Kinds{})
	x.survey.world = wiring.New(objects, catalog, namespaces)
	x.survey.prober = probe.NewProber(x.client, x.survey.world, metav1.NamespaceDefault, namespaces)
}

// rules returns every check but those that probe an endpoint.
func (s *survey) rules() []func(*diagnose.Snapshot) findings {
	world, tenant := s.world, s.tenant
	rules := []func(*diagnose.Snapshot) findings{
		diagnose.ColdStart,
		func(s *diagnose.Snapshot) findings { return diagnose.Releases(s, "") },
		func(s *diagnose.Snapshot) findings { return diagnose.Owners(s, world.OfKind(kinds.CRD)) },
	}
	if tenant != "" {
		rules = append(rules, func(s *diagnose.Snapshot) findings { return diagnose.Namespace(s, tenant) })
	}
	homes := map[string]bool{}
	for _, e := range world.Endpoints() {
		homes[cmp.Or(e.Service.Namespace, e.CASource.Namespace)] = true
		if !webhook.IsProbeWebhook(e.Name) {
			rules = append(rules, func(s *diagnose.Snapshot) findings { return diagnose.Drain(s, e) })
		}
	}
	delete(homes, "")
	for _, namespace := range slices.Sorted(maps.Keys(homes)) {
		rules = append(rules, func(s *diagnose.Snapshot) findings { return diagnose.Locks(s, namespace) })
	}
	for _, d := range world.Definitions() {
		rules = append(rules, func(s *diagnose.Snapshot) findings { return diagnose.Versions(s, d) })
	}
	for _, o := range slices.Concat(world.OfKind(kinds.Namespace), world.OfKind(kinds.CRD)) {
		if o.GetDeletionTimestamp() != nil {
			rules = append(rules, func(s *diagnose.Snapshot) findings { return diagnose.Deletion(s, o) })
		}
	}
	for _, o := range slices.Concat(world.OfKind(kinds.Mutating), world.OfKind(kinds.Validating)) {
		rules = append(rules, func(*diagnose.Snapshot) findings { return findings{diagnose.Leftovers(o)} })
	}
	return rules
}

// A survey is what the checks of a whole cluster share. Its methods accept nil.
type survey struct {
	// world holds the registrations, CRDs and namespaces: all of each kind that is listed.
	world  *wiring.World
	listed []kinds.Resource
	prober *probe.Prober
	// tenant is the namespace that is examined in place of the cluster, or "".
	tenant string

	mu   sync.Mutex
	gaps map[string]string
}

// lookup spares a request for an object of a kind that was listed.
func (s *survey) lookup(ref kube.Ref) (o *object, listed bool) {
	if s == nil || !slices.Contains(s.listed, ref.Resource) {
		return nil, false
	}
	return s.world.Object(ref.ID()), true
}

// note records an action that failed, unless its failure is itself a finding.
func (s *survey) note(action string, err error) {
	fault := kube.Classify(err)
	if s == nil || err == nil || fault.Class == kube.ConversionDown {
		return
	}
	if errors.Is(err, context.DeadlineExceeded) {
		fault.Message = "timed out"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The least of the messages is the same in every run.
	s.gaps[action] = min(cmp.Or(s.gaps[action], fault.Message), fault.Message)
}

func (s *survey) unchecked() []event.Gap {
	s.mu.Lock()
	defer s.mu.Unlock()
	var gaps []event.Gap
	for _, action := range slices.Sorted(maps.Keys(s.gaps)) {
		gaps = append(gaps, event.Gap{What: action, Why: s.gaps[action]})
	}
	return gaps
}
