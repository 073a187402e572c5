package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Undo puts back what the repair that wrote a backup changed, where nobody has
// changed it since, and then examines the cluster. Its result is never nil.
func (e *Engine) Undo(ctx context.Context, path string, request RepairRequest) (*event.RepairResult, error) {
	m := e.newMender(ctx, request)
	return m.conclude(ctx, m.undo(ctx, path))
}

func (m *mender) undo(ctx context.Context, path string) error {
	heading, entries, err := readJournal(path)
	if err != nil {
		return err
	}
	reading, cancel := context.WithDeadline(ctx, m.deadline)
	defer cancel()
	if here := m.engine.identity(reading); here != "" && heading.Cluster != "" && here != heading.Cluster {
		cause := fmt.Sprintf("the backup, of %s, is of another cluster", heading.Time.Format(time.DateTime))
		return manifest.Problems{{Origin: manifest.Origin{File: path, Line: 1}, Cause: cause, Fix: "choose the cluster that was repaired with --context"}}
	}
	u := plan.NewUndo(entries)
	if len(u.Steps) > 0 {
		if _, err := m.ask(u.Export()); err != nil {
			return err
		}
	}
	err = m.execute(ctx, u.Plan, func(t *task, ctx context.Context) *event.Cause {
		return t.until(ctx, func() *obstacle { return t.revert(ctx, u.Entries[t.step.ID]) })
	})
	if err == nil {
		_, err = m.examine(ctx)
	}
	return err
}

func readJournal(path string) (backup.Heading, []backup.Entry, error) {
	file, err := os.Open(path)
	if err != nil {
		return backup.Heading{}, nil, manifest.Problems{{Cause: "cannot read the backup: " + err.Error()}}
	}
	defer file.Close()
	heading, entries, err := backup.ReadJournal(file)
	if damage, ok := errors.AsType[*backup.Damage](err); ok {
		return heading, nil, manifest.Problems{{Origin: manifest.Origin{File: path, Line: damage.Line}, Cause: damage.Reason, Fix: "name a file that slipway repair wrote"}}
	} else if err != nil {
		return heading, nil, manifest.Problems{{Cause: "cannot read the backup: " + err.Error()}}
	}
	return heading, entries, nil
}

func (t *task) revert(ctx context.Context, entries []backup.Entry) *obstacle {
	live, err := t.client.Get(ctx, t.registration())
	if err != nil {
		return t.hindrance(err)
	}
	reverted, whole := plan.Reverted(live, entries)
	switch t.kept, t.change = nil, event.Unchanged; {
	case live == nil && reverted != nil:
		t.change = event.Create
		_, err = t.client.Create(ctx, t.registration(), reverted.Object)
	case live != nil && !plan.Same(live, reverted):
		t.change = event.Update
		_, err = t.client.Update(ctx, t.registration(), reverted.Object)
	}
	if !whole {
		t.kept = t.because("changed-since", t.step.ID.String()+" has been changed since the repair, and those changes stay", "the backup holds it as it was")
	}
	return t.hindrance(err)
}
