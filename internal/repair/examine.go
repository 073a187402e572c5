package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// examinationTime leaves room for the slowest webhook that Kubernetes allows.
const examinationTime = time.Minute

// propose examines the cluster, notes in the result what it finds, and plans the fixes.
func (m *repairer) propose(ctx context.Context) (*plan.Repair, error) {
	diagnosis, err := m.examine(ctx)
	if err != nil {
		return nil, err
	}
	if !m.resolved {
		var problems manifest.Problems
		if m.Consent, problems = m.Resolve(diagnosis.Findings); len(problems) > 0 {
			return nil, problems
		}
		m.resolved = true
	}
	ctx, cancel := cluster.WithTimeout(ctx, examinationTime)
	defer cancel()
	c := &plan.RepairSnapshot{Findings: diagnosis.Findings, Wiring: diagnosis.Report.Wiring}
	if slices.ContainsFunc(c.Findings, func(f *diagnose.Finding) bool { return len(f.AutoFixes) > 0 }) {
		if err := m.gather(ctx, c); err != nil {
			return nil, err
		}
	}
	p := c.Repair(m.Consent, m.tried)
	p.Plan, m.result.Withheld, m.bundles = p.With(m.reconcilers(ctx, p, c), nil), p.Withheld, c.Bundles
	m.noteRecurrences(p)
	return p, nil
}

// examine has its own time, so that a repair that ran out of it still says what is left.
func (m *repairer) examine(ctx context.Context) (*examine.Diagnosis, error) {
	ctx, cancel := cluster.WithTimeout(ctx, min(examinationTime, max(time.Until(m.deadline), cluster.CleanupTimeout)))
	defer cancel()
	diagnosis, err := examine.Cluster(ctx, m.Client, m.Scope)
	if err == nil {
		m.result.Left, m.result.Unchecked = diagnosis.Report.Findings, diagnosis.Report.Unchecked
	}
	return diagnosis, err
}

// noteRecurrences takes back the success of a step whose finding is still there.
func (m *repairer) noteRecurrences(p *plan.Repair) {
	planner := plan.NoBundle(nil)
	for id, f := range p.Recurred {
		at := slices.IndexFunc(m.result.Objects, func(o event.Outcome) bool { return o.Object == planner.Object(id) })
		if at >= 0 && !unsuccessful(m.result.Objects[at]) {
			m.result.Objects[at].State = event.StateFailed
			m.result.Objects[at].Cause = planner.Cause("repair-ineffective", id, "the problem is still there after the repair: "+f.Message, "if a controller, Flux or Argo CD undoes the change, suspend it and repair again")
		}
	}
}

// gather reads what the choice of a fix depends on.
func (m *repairer) gather(ctx context.Context, c *plan.RepairSnapshot) error {
	all, err := observe.Kinds(ctx, m.Client, kinds.Mutating, kinds.Validating, kinds.APIService)
	// A tenant may not list them, and has no finding about them.
	if err != nil && (len(c.Wiring) > 0 || !kube.Is(err, kube.Forbidden)) {
		return fmt.Errorf("cannot list the webhook configurations and APIServices: %w", err)
	}
	c.Registrations = map[manifest.ID]*unstructured.Unstructured{}
	for _, live := range all {
		c.Registrations[manifest.IDOf(live)] = live
	}
	for _, f := range c.Findings {
		ids := []manifest.ID{f.Subject()}
		for _, e := range f.Endpoints {
			ids = append(ids, e.Owner)
		}
		for _, id := range ids {
			if wiring.Is(id, kinds.CRD) && len(f.AutoFixes) > 0 {
				if c.Registrations[id], err = m.Client.Get(ctx, kube.At(kinds.CRD, "", id.Name)); err != nil {
					return fmt.Errorf("cannot read %s: %w", id, err)
				}
			}
		}
	}
	// Without the inventories, a backend that could be restored would count as gone.
	if c.Bundles, err = m.installed(ctx); err != nil {
		return fmt.Errorf("cannot read the state of the bundles in namespace %s (use %s if it is elsewhere): %w", m.Scope.State, advice.StateNamespace, err)
	}
	c.Runs, err = m.liveRuns(ctx, c)
	return err
}

// installed passes over an inventory that is damaged, which is a finding of its own.
func (c Cluster) installed(ctx context.Context) (bundles []plan.Installed, _ error) {
	summaries, err := c.Store.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, summary := range summaries {
		if summary.Cause != nil {
			continue
		}
		inv, err := c.Store.Load(ctx, summary.Name)
		if err != nil {
			return nil, err
		} else if inv == nil || inv.Latest() == nil {
			continue
		}
		holder, err := c.Store.Holder(ctx, summary.Name)
		if err != nil {
			return nil, err
		}
		locked := holder != ""
		owns := make([]manifest.ID, len(inv.Records))
		for i, record := range inv.Records {
			owns[i] = record.ID
		}
		bundles = append(bundles, plan.Installed{Name: summary.Name, Revision: inv.Latest().Number, Owns: plan.Recorded(inv.Records, kinds.Service), Objects: owns, Locked: locked, Prunes: locked && c.wouldPrune(ctx, inv)})
	}
	return bundles, nil
}

// wouldPrune reports whether an inventory records an object that its latest revision
// does not declare. A revision that cannot be read counts as declaring nothing.
func (c Cluster) wouldPrune(ctx context.Context, inv *inventory.Inventory) bool {
	objects, _ := c.Store.Manifests(ctx, inv, inv.Latest().Number)
	declared := map[manifest.ID]bool{}
	for _, object := range objects {
		// Its scope is not known here, so it counts with a namespace and without.
		id := object.ID()
		for _, id.Namespace = range []string{cmp.Or(id.Namespace, inv.Namespace), ""} {
			declared[id] = true
		}
	}
	return slices.ContainsFunc(inv.Records, func(r state.Record) bool { return !r.Orphan && !r.Hook && !declared[r.ID] })
}

// reconcilers names those that would undo a step, each once.
func (m *repairer) reconcilers(ctx context.Context, p *plan.Repair, c *plan.RepairSnapshot) (warnings []event.Cause) {
	var claims []claim.Claim
	changed := map[claim.Claim][]string{}
	for _, step := range p.Steps {
		if live := c.Registrations[step.ID]; live != nil && step.Writes() {
			for _, one := range claim.Of(live, nil) {
				if changed[one] = append(changed[one], step.Summary); len(changed[one]) == 1 {
					claims = append(claims, one)
				}
			}
		}
	}
	for _, one := range claims {
		cause, err := claim.Active(ctx, m.Client, one)
		if err != nil {
			cause = &event.Cause{ID: "reconciler-unknown", Message: err.Error()}
		}
		if cause != nil {
			cause.Evidence = append(cause.Evidence, changed[one]...)
			warnings = append(warnings, *cause)
		}
	}
	return warnings
}
