// Package repair examines a cluster, and runs the fixes that package plan chooses for its findings.
//
// It takes no lock, which a dead webhook could refuse: each write is conditional on what was read.
package repair

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/write"
)

// maxRounds bounds a repair in which each fix uncovers another cause.
const maxRounds = 4

// A Request asks for a repair or an undo.
type Request struct {
	plan.Consent
	// Backup is the file for the backup, or "" for a new one in the user's state folder.
	Backup string
	// Timeout does not count the time that Approve takes.
	Timeout time.Duration
	Approve func(*event.RepairPlan) error
	OnEvent func(event.Event)
}

// A Cluster is what a repair works on.
type Cluster struct {
	Client   *cluster.Client
	Store    *inventory.Store
	Scope    examine.Scope
	Redactor *redact.Redactor
	// Reapply runs a bundle's latest revision again, unless that is no longer the one of this number.
	Reapply func(ctx context.Context, name string, revision int, options plan.Options) (*event.Result, error)
}

// A repairer is the state of a repair, across its rounds.
type repairer struct {
	Cluster
	Request
	deadline time.Time
	journal  *backup.Journal
	result   *event.RepairResult
	// bundles are as the latest plan saw them.
	bundles []plan.Installed
	// agreed holds the terms that the user has approved, and tried the keys of the fixes that were run.
	agreed, tried []string
	// resolved is true once the selectors have been tied to findings.
	resolved bool
	locks    inventory.LockWatcher
}

func (c Cluster) newRepairer(request Request) *repairer {
	return &repairer{Cluster: c, Request: request, deadline: time.Now().Add(request.Timeout), result: &event.RepairResult{}}
}

// Repair fixes what it may, and does so again until no new fix turns up. Its result is never nil.
func (c Cluster) Repair(ctx context.Context, request Request) (*event.RepairResult, error) {
	m := c.newRepairer(request)
	err := m.rounds(ctx)
	if m.journal != nil {
		var closing error
		m.result.Backup, closing = m.journal.Close()
		err = errors.Join(err, closing)
	}
	return m.conclude(ctx, err)
}

func (m *repairer) conclude(ctx context.Context, err error) (*event.RepairResult, error) {
	m.result.Converged = err == nil && !slices.ContainsFunc(m.result.Objects, unsuccessful)
	return m.Redactor.RepairResult(m.result), cmp.Or(m.Redactor.Error(err), task.Err(ctx, m.result.Converged))
}

func unsuccessful(o event.Outcome) bool {
	return o.State == event.StateFailed || o.State == event.StateBlocked
}

func (m *repairer) rounds(ctx context.Context) error {
	for round := 0; ; {
		p, err := m.propose(ctx)
		if err == nil && len(p.Steps) == 0 {
			m.warn(p.Warnings...)
		}
		if err != nil || len(p.Steps) == 0 || round == maxRounds || time.Now().After(m.deadline) {
			return err
		}
		if slices.ContainsFunc(p.Terms, func(term string) bool { return !slices.Contains(m.agreed, term) }) {
			if err := m.ask(p.Export()); err != nil {
				return err
			}
			if m.agreed = append(m.agreed, p.Terms...); m.Approve != nil {
				continue // look again: while the question was open, a backend may have come back or a run begun
			}
		}
		if err := m.openJournal(ctx); err != nil {
			return err
		}
		m.tried, round = append(m.tried, p.Keys...), round+1
		err = m.execute(ctx, p.Plan, func(ctx context.Context, s *step) *event.Cause { return s.run(ctx, p.Inputs[s.task.Step.Index]) })
		if err != nil || ctx.Err() != nil {
			m.result.Left, m.result.Withheld = nil, nil // they are no longer known
			return cmp.Or(err, task.Err(ctx, false))
		}
	}
}

func (m *repairer) ask(p *event.RepairPlan) error {
	if m.Approve == nil {
		return nil
	}
	asked := time.Now()
	err := m.Approve(m.Redactor.RepairPlan(p))
	m.deadline = m.deadline.Add(time.Since(asked))
	return err
}

func (m *repairer) openJournal(ctx context.Context) error {
	if m.journal != nil {
		return nil
	}
	path, err := backup.JournalPath(m.Backup, time.Now())
	if err == nil {
		id, _ := observe.ClusterID(ctx, m.Client) // without it, an undo cannot check that the cluster is the same
		m.journal, err = backup.CreateJournal(path, id, time.Now())
	}
	return err
}

// record lets a later round's word on an object replace an earlier one's.
func (m *repairer) record(outcome event.Outcome) {
	m.result.Objects = append(slices.DeleteFunc(m.result.Objects, func(o event.Outcome) bool { return o.Object == outcome.Object }), outcome)
}

func (m *repairer) warn(causes ...event.Cause) {
	for _, cause := range causes {
		if !slices.ContainsFunc(m.result.Warnings, func(known event.Cause) bool { return known.Message == cause.Message }) {
			m.result.Warnings = append(m.result.Warnings, cause)
		}
	}
}

// execute runs one plan, adds how its objects fared to the result, and lifts its exemptions.
func (m *repairer) execute(ctx context.Context, p *plan.Plan, perform func(context.Context, *step) *event.Cause) error {
	ctx, cancel := cluster.WithTimeout(ctx, time.Until(m.deadline))
	defer cancel()
	server, err := m.Client.Version(ctx)
	if err != nil {
		return err
	}
	planner, events := plan.NoBundle(server), task.NewEvents(m.OnEvent, m.Redactor)
	bypass := write.NewBypass(m.Client, server, events)
	writer := write.New(m.Client, planner, bypass)
	summary := writer.Run(p, events).Execute(ctx, func(ctx context.Context, t *task.Task) *event.Cause {
		return perform(ctx, &step{repairer: m, task: t, plan: p, planner: planner, writer: writer, bypass: bypass})
	})
	for _, outcome := range summary.Outcomes {
		m.record(outcome)
	}
	m.warn(slices.Concat(p.Warnings, events.Warnings())...)
	return bypass.Lift(ctx)
}
