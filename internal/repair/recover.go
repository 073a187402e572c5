package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/prove"
	"github.com/slipway-k8s/slipway/internal/task"
)

// maxLosses is how many objects a cause lists.
const maxLosses = 10

// A recovery gives a CRD back the versions in which its objects are stored.
type recovery struct {
	*step
	// versions grows, since the server names only the first that it misses.
	versions []string
	// saved is true once every object is in the backup, and would keep its fields.
	saved bool
	// converts is true if the CRD has a webhook, whose losses only the migration can see.
	converts bool
}

func (s *step) recover(ctx context.Context) *event.Cause {
	r := &recovery{step: s, versions: []string{s.input.AutoFixes[0].(diagnose.RestoreVersion).Version}}
	return s.task.Until(ctx, func() *task.Blocker {
		if !r.saved {
			if b := r.reopen(ctx); b != nil || !r.saved {
				return b
			}
		}
		report, b := s.writer.MigrateOnce(ctx, s.task, plan.Migration{Remove: r.versions, Verified: !r.converts})
		s.task.Result.Message = fmt.Sprintf("its objects are stored in %s, %d in all", report.Version, report.Total)
		return b
	})
}

// reopen makes the objects readable, and saves them. A CRD that is being deleted needs only the first.
func (r *recovery) reopen(ctx context.Context) *task.Blocker {
	var fixes []diagnose.AutoFix
	for _, version := range r.versions {
		fixes = append(fixes, diagnose.RestoreVersion{CRD: r.task.Step.ID.Name, Version: version})
	}
	if b, _ := r.alter(ctx, r.ref(), fixes); b != nil {
		return b
	}
	live, err := r.Client.Get(ctx, r.ref())
	if live == nil || live.GetDeletionTimestamp() != nil {
		return r.task.Failed(err)
	}
	definition, err := crd.Read(live)
	if err != nil {
		return r.task.Failed(err)
	}
	// With the truth in storedVersions, the API server lets nobody drop the versions again.
	stored := slices.Compact(slices.Sorted(slices.Values(slices.Concat(definition.Stored, r.versions))))
	patch := cluster.Patch{"status": map[string]any{"storedVersions": stored}}
	if _, err := r.writer.Patch(ctx, r.ref().Sub("status"), live, patch); err != nil {
		return r.task.Failed(err)
	}
	return r.saveAll(ctx, definition)
}

var errStopped = errors.New("the backup cannot be written")

func (r *recovery) saveAll(ctx context.Context, d *crd.Definition) (stopped *task.Blocker) {
	ref := kube.In(d.Resource(r.versions[0]), "")
	// A list takes a version that is not served yet for an empty one.
	if _, served, err := r.Client.Lookup(ctx, d.GroupKind().WithVersion(ref.Version)); !served && err == nil {
		return prove.Loading(r.task)
	}
	var losses []string
	err := r.Client.Scan(ctx, ref)
	if err == nil {
		losses, stopped, err = r.saveObjects(ctx, d, ref.Version)
	}
	switch _, missing := kube.MissingVersion(kube.Classify(err).Message); {
	case stopped != nil:
		return stopped
	case missing != "" && !slices.Contains(r.versions, missing):
		r.versions = append(r.versions, missing)
		return task.Again
	case err != nil:
		return r.task.Failed(err)
	case len(losses) > 0:
		return task.Fatal(r.lossy(d, strings.Join(r.versions, ", "), losses))
	}
	r.saved, r.converts = true, d.Converts
	return nil
}

// saveObjects puts a CRD's objects into the backup, as one version shows them. It returns the fields
// that a rewrite would drop, what kept it from writing the backup, and the cluster's error.
func (s *step) saveObjects(ctx context.Context, d *crd.Definition, version string) (losses []string, stopped *task.Blocker, err error) {
	err = s.Client.Pages(ctx, kube.In(d.Resource(version), ""), kube.Filter{}, func(page []*unstructured.Unstructured) error {
		entries := make([]backup.Entry, len(page))
		for i, object := range page {
			entries[i], losses = s.entry(object), append(losses, lost(d, object)...)
		}
		if stopped = s.note(entries...); stopped != nil {
			return errStopped
		}
		return nil
	})
	return losses, stopped, err
}

// lost names the fields that an object would lose if only its apiVersion were changed. A controller writes its status again.
func lost(d *crd.Definition, object *unstructured.Unstructured) []string {
	paths := slices.DeleteFunc(d.Rejected(d.Storage(), object.Object), func(path string) bool { return strings.HasPrefix(strings.TrimPrefix(path, ".")+".", "status.") })
	if d.Converts || len(paths) == 0 {
		return nil
	}
	return []string{strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/") + ": " + strings.Join(paths, ", ")}
}

func (s *step) lossy(d *crd.Definition, old string, losses []string) *event.Cause {
	cause := s.task.Cause("fields-at-risk",
		fmt.Sprintf("%s is not migrated from %s: %d of its objects have fields that %s does not have", d.Name, old, len(losses), d.Storage()),
		fmt.Sprintf("install a release of the add-on that converts %s to %s, then run %s. Until then, any write to these objects drops those fields; the backup has a copy", old, d.Storage(), advice.Slipway.Quoted("migrate "+d.Name)))
	cause.Evidence = losses[:min(len(losses), maxLosses)]
	return cause
}
