package write

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/migrate"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Migrate moves a CRD's objects to one storage version, and removes the versions that go.
func (w *Writer) Migrate(ctx context.Context, t *task.Task) *event.Cause {
	t.Park()
	rewritten := 0
	return t.Until(ctx, func() *task.Blocker {
		live, err := w.client.Get(ctx, kube.V1(t.Step.ID))
		if live == nil {
			return t.Failed(err)
		}
		report, b := w.MigrateOnce(ctx, t, *cmp.Or(t.Step.Migration, new(w.planner.Migration(t.Step.ID, live))))
		rewritten += report.Rewritten
		if t.Result.Message = fmt.Sprintf("%d of %d objects rewritten in %s", rewritten, report.Total, report.Version); report.Changed {
			t.Result.Change = event.Update
		} else if t.Result.Change == "" {
			t.Result.Change, t.Result.Message = event.Unchanged, "its objects are stored in "+report.Version
		}
		return b
	})
}

// MigrateOnce makes one attempt at the migration of a step's CRD.
func (w *Writer) MigrateOnce(ctx context.Context, t *task.Task, m plan.Migration) (migrate.Report, *task.Blocker) {
	report, err := migrate.Run(ctx, w.client, t.Step.ID.Name, w.migrateOptions(t, m))
	if report.Rewritten > 0 {
		t.Advance()
	}
	return report, w.migrationEnded(t, report, err)
}

// RoundTrip converts a CRD's objects to its declared storage version and back, and fails if they lose something.
func (w *Writer) RoundTrip(ctx context.Context, t *task.Task) *event.Cause {
	t.Park()
	return t.Until(ctx, func() *task.Blocker {
		live, err := w.client.Get(ctx, t.Item.Ref())
		if live == nil || w.planner.UsesInstalled(t.Item, live) {
			return t.Failed(err)
		}
		body := w.planner.Body(t.Item, live)
		desired, err := crd.Read(body)
		if err != nil {
			return t.Failed(err)
		}
		next := crd.Stage(body, live, false)
		if config := wiring.ConversionConfig(next); config != nil && config["caBundle"] == nil {
			config["caBundle"] = wiring.ConversionConfig(live)["caBundle"] // as it was injected
		}
		report, err := migrate.Verify(ctx, w.client, next, w.migrateOptions(t, plan.Migration{To: desired.Storage()}))
		if kube.Is(err, kube.ConversionDown) {
			w.serveFirst(t)
		}
		return w.migrationEnded(t, report, err)
	})
}

// serveFirst lets a CRD's new versions be served ahead of its round trip, for a backend that was ready and then failed for want of them.
func (w *Writer) serveFirst(t *task.Task) {
	for _, e := range wiring.Endpoints(t.Item.Content()) {
		for _, backend := range w.planner.World.Backends(e) {
			t.Waive(backend.ID, func(step *plan.Step, _ plan.Need) bool { return step.ID == t.Step.ID })
		}
	}
}

// backupError tells a failure of the backup from one of the cluster.
type backupError struct{ error }

func (w *Writer) migrateOptions(t *task.Task, m plan.Migration) migrate.Options {
	o := migrate.Options{
		To: m.To, Remove: m.Remove, Relabel: m.Relabel, Unwire: m.Unwire, Verified: m.Verified, Superseded: w.planner.Supersedes,
		Progress: func(message string) { t.Progress(message, nil) },
	}
	if w.planner.Options.AcceptDataLoss || m.AcceptDataLoss {
		o.Accept = func(objects ...*unstructured.Unstructured) error {
			if err := w.Backup.Save(objects...); err != nil {
				return backupError{err}
			}
			return nil
		}
	}
	return o
}

// migrationEnded warns of the losses that were accepted, and returns the blocker for an error.
func (w *Writer) migrationEnded(t *task.Task, report migrate.Report, err error) *task.Blocker {
	for _, cause := range report.Accepted {
		cause.Fix = ""
		t.Warn(w.planner.Locate(&cause))
	}
	if refused, ok := errors.AsType[*migrate.Refused](err); ok {
		return task.Fatal(w.planner.Locate(new(refused.Cause)))
	} else if failed, ok := errors.AsType[backupError](err); ok {
		return BackupFailed(t, failed)
	} else if risk, ok := errors.AsType[*migrate.Risk](err); ok {
		return w.atRisk(t, risk)
	}
	return t.Failed(err)
}

func (w *Writer) atRisk(t *task.Task, risk *migrate.Risk) *task.Blocker {
	cause := w.planner.Locate(new(risk.Cause))
	// A delete and a repair have no such option.
	if t.Step.Migration != nil || t.Item != nil && w.planner.Options.Operation != plan.Delete {
		cause.Fix += "; or " + advice.Pass(advice.AcceptDataLoss) + " to back the objects up and continue"
	} else {
		cause.Fix += "; or back the objects up and continue with " + advice.Slipway.Quoted("migrate "+t.Step.ID.Name+" "+advice.AcceptDataLoss.String()) + ", then " + advice.RunAgain.String()
	}
	switch {
	case risk.Err != nil && !risk.Forbidden:
		b := t.Failed(risk.Err)
		b.Cause = cause
		return b
	case risk.MayClear:
		return &task.Blocker{Cause: cause, Patience: task.CachePatience}
	}
	return task.Fatal(cause)
}
