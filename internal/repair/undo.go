package repair

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
)

// Undo puts back what the repair that wrote a backup changed, where nobody has
// changed it since, and then examines the cluster. Its result is never nil.
func (c Cluster) Undo(ctx context.Context, path string, request Request) (*event.RepairResult, error) {
	m := c.newRepairer(request)
	return m.conclude(ctx, m.undo(ctx, path))
}

func (m *repairer) undo(ctx context.Context, path string) error {
	heading, entries, err := readJournal(path)
	if err != nil {
		return err
	}
	reading, cancel := cluster.WithTimeout(ctx, time.Until(m.deadline))
	defer cancel()
	if here, _ := observe.ClusterID(reading, m.Client); here != "" && heading.Cluster != "" && here != heading.Cluster {
		cause := fmt.Sprintf("this backup was made on another cluster, at %s", heading.Time.Format(time.DateTime))
		return manifest.Problems{{Origin: manifest.Origin{File: path, Line: 1}, Cause: cause, Fix: "choose the cluster that was repaired with " + advice.KubeContext.String()}}
	}
	u := plan.NewUndo(entries)
	if len(u.Steps) > 0 {
		if err := m.ask(u.Export()); err != nil {
			return err
		}
	}
	err = m.execute(ctx, u.Plan, func(ctx context.Context, s *step) *event.Cause {
		return s.task.Until(ctx, func() *task.Blocker { return s.revert(ctx, u.Entries[s.task.Step.ID]) })
	})
	if err == nil {
		_, err = m.examine(ctx)
	}
	return err
}

func readJournal(path string) (heading backup.Heading, entries []backup.Entry, _ error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		heading, entries, err = backup.ReadJournal(file)
	}
	if damage, ok := errors.AsType[*backup.Damage](err); ok {
		return heading, nil, manifest.Problems{{Origin: manifest.Origin{File: path, Line: damage.Line}, Cause: damage.Reason, Fix: "name a file that slipway repair wrote"}}
	} else if err != nil {
		return heading, nil, manifest.Problems{{Cause: "cannot read the backup: " + err.Error()}}
	}
	return heading, entries, nil
}

func (s *step) revert(ctx context.Context, entries []backup.Entry) *task.Blocker {
	live, err := s.Client.Get(ctx, s.ref())
	if err != nil {
		return s.task.Failed(err)
	}
	reverted, whole := plan.Reverted(live, entries)
	switch s.task.Result.Kept, s.task.Result.Change = nil, event.Unchanged; {
	case live == nil && reverted != nil:
		s.task.Result.Change = event.Create
		_, err = s.writer.Create(ctx, s.ref(), reverted)
	case live != nil && !plan.Same(live, reverted):
		s.task.Result.Change = event.Update
		err = s.writer.Replace(ctx, s.ref(), reverted)
	}
	if !whole {
		s.task.Result.Kept = s.task.About("changed-since", "was changed again after the repair, and those changes were kept", "the backup has the object as it was before the repair")
	}
	return s.task.Failed(err)
}
