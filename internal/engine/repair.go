package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
)

const (
	// maxRounds bounds a repair in which each cure uncovers another cause.
	maxRounds = 4
	// planLife is how long a plan may wait for its approval and still be run as it is.
	planLife = 3 * time.Second
)

// A RepairRequest asks for a repair or an undo.
type RepairRequest struct {
	plan.Consent
	// Backup is the file for the backup, or "" for a new one in the user's state folder.
	Backup string
	// Timeout does not count the time that Approve takes.
	Timeout time.Duration
	Approve func(*event.RepairPlan) error
	OnEvent func(event.Event)
}

// A mender is the state of a repair, across its rounds.
type mender struct {
	RepairRequest
	engine   *Engine
	redactor *redact.Redactor
	deadline time.Time
	journal  *backup.Journal
	result   *event.RepairResult
	// agreed and tried hold the keys of cures.
	agreed, tried []string
}

func (e *Engine) newMender(ctx context.Context, request RepairRequest) *mender {
	return &mender{RepairRequest: request, engine: e, redactor: e.Redactor(ctx), deadline: time.Now().Add(request.Timeout), result: &event.RepairResult{}}
}

// Repair examines the cluster, cures what it may, and does so again until no new
// cure turns up. It takes no lock, which a dead webhook could refuse: each of its
// writes is conditional on what was read. Its result is never nil.
func (e *Engine) Repair(ctx context.Context, request RepairRequest) (*event.RepairResult, error) {
	m := e.newMender(ctx, request)
	err := m.rounds(ctx)
	if m.journal != nil {
		var closing error
		m.result.Backup, closing = m.journal.Close()
		err = errors.Join(err, closing)
	}
	return m.conclude(ctx, err)
}

func (m *mender) conclude(ctx context.Context, err error) (*event.RepairResult, error) {
	m.result.Converged = err == nil && !slices.ContainsFunc(m.result.Objects, func(o event.Outcome) bool { return o.State == event.StateFailed || o.State == event.StateBlocked })
	m.result = m.redactor.RepairResult(m.result)
	if err != nil {
		return m.result, m.redactor.Error(err)
	}
	return m.result, failed(ctx, &m.result.Result)
}

func (m *mender) rounds(ctx context.Context) error {
	for round := 0; ; {
		p, err := m.propose(ctx)
		if err != nil || len(p.Steps) == 0 || round == maxRounds || time.Now().After(m.deadline) {
			return err
		}
		if slices.ContainsFunc(p.Keys, func(key string) bool { return !slices.Contains(m.agreed, key) }) {
			took, err := m.ask(p.Export())
			if m.agreed = append(m.agreed, p.Keys...); err != nil {
				return err
			} else if took > planLife {
				continue // a backend that was gone may be back
			}
		}
		if err := m.openJournal(ctx); err != nil {
			return err
		}
		m.tried, round = append(m.tried, p.Keys...), round+1
		err = m.execute(ctx, p.Plan, func(t *task, ctx context.Context) *event.Cause {
			return (&treatment{t, m, p.Remedies[t.step]}).perform(ctx)
		})
		if err != nil || ctx.Err() != nil {
			m.result.Left, m.result.Withheld = nil, nil // they are no longer known
			return cmp.Or(err, fmt.Errorf("%w: %w", ErrNotConverged, context.Cause(ctx)))
		}
	}
}

func (m *mender) ask(p *event.RepairPlan) (time.Duration, error) {
	if m.Approve == nil {
		return 0, nil
	}
	asked := time.Now()
	err := m.Approve(m.redactor.RepairPlan(p))
	m.deadline = m.deadline.Add(time.Since(asked))
	return time.Since(asked), err
}

func (m *mender) openJournal(ctx context.Context) error {
	if m.journal != nil {
		return nil
	}
	path, err := backup.JournalPath(m.Backup, time.Now())
	if err == nil {
		m.journal, err = backup.CreateJournal(path, m.engine.identity(ctx), time.Now())
	}
	return err
}

// identity tells one cluster from another, or is "" if the caller may not know.
func (e *Engine) identity(ctx context.Context) string {
	if namespace, _ := e.client.Get(ctx, kube.At(kinds.Namespace, "", "kube-system")); namespace != nil {
		return string(namespace.GetUID())
	}
	return ""
}

// execute runs one plan, adds how its objects fared to the result, and lifts its exemptions.
func (m *mender) execute(ctx context.Context, p *plan.Plan, perform func(*task, context.Context) *event.Cause) (err error) {
	ctx, cancel := context.WithDeadline(ctx, m.deadline)
	defer cancel()
	r := m.engine.runOutside(p, m.redactor, m.OnEvent)
	if r.version, err = r.client.Version(ctx); err != nil {
		return err
	}
	r.perform = perform
	var round event.Result
	r.execute(ctx, &round)
	for _, outcome := range round.Objects {
		for _, t := range r.scheduler.tasks {
			if t.progress == succeeded && p.Object(t.step.ID) == outcome.Object {
				t.addChange(&outcome)
			}
		}
		m.record(outcome)
	}
	m.warn(slices.Concat(p.Warnings, r.warnings)...)
	return lastly(ctx, r.liftExemptions)
}

func (t *task) addChange(outcome *event.Outcome) {
	outcome.Change = cmp.Or(t.change, outcome.Change)
	switch {
	case outcome.State != event.StateReady:
	case t.kept != nil:
		outcome.State, outcome.Cause = event.StateKept, t.kept
	case t.change == event.Delete:
		outcome.State = event.StateDeleted
	}
}

// record lets a later round's word on an object replace an earlier one's.
func (m *mender) record(outcome event.Outcome) {
	m.result.Objects = append(slices.DeleteFunc(m.result.Objects, func(o event.Outcome) bool { return o.Object == outcome.Object }), outcome)
}

func (m *mender) warn(causes ...event.Cause) {
	for _, cause := range causes {
		if !slices.ContainsFunc(m.result.Warnings, func(known event.Cause) bool { return known.Message == cause.Message }) {
			m.result.Warnings = append(m.result.Warnings, cause)
		}
	}
}
