package repair

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
)

// migrate saves a CRD's objects, and rewrites them in its storage version. It leaves the CRD's spec as it is.
func (s *step) migrate(ctx context.Context) *event.Cause {
	var migration plan.Migration
	for _, fix := range s.input.AutoFixes {
		migration.Relabel = append(migration.Relabel, fix.(diagnose.Migrate).Relabel...)
	}
	saved := false
	return s.task.Until(ctx, func() *task.Blocker {
		if !saved {
			if b := s.saveStored(ctx); b != nil {
				return b
			}
			saved = true
		}
		report, b := s.writer.MigrateOnce(ctx, s.task, migration)
		if s.task.Result.Message = fmt.Sprintf("%d of %d objects rewritten as %s", report.Rewritten, report.Total, report.Version); report.Changed {
			s.task.Result.Change = event.Update
		}
		return b
	})
}

// saveStored backs a CRD's objects up, and fails if a rewrite would drop fields of theirs. Without a
// conversion webhook, an object shows all its fields only in the version that it is stored in.
func (s *step) saveStored(ctx context.Context) *task.Blocker {
	live, err := s.Client.Get(ctx, s.ref())
	if live == nil {
		return s.task.Failed(err)
	}
	d, err := crd.Read(live)
	if err != nil {
		return s.task.Failed(err)
	}
	for _, version := range d.Served() {
		if version != d.Readable().Version && (d.Converts || !slices.Contains(d.Stored, version)) {
			continue
		}
		losses, stopped, err := s.saveObjects(ctx, d, version)
		switch {
		case stopped != nil:
			return stopped
		case err != nil:
			return s.task.Failed(err)
		case len(losses) > 0 && version != d.Storage():
			return task.Fatal(s.lossy(d, version, losses))
		}
	}
	return nil
}
