package repair

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/remove"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/write"
)

// A step is one of a repair or an undo, being run.
type step struct {
	*repairer
	task    *task.Task
	plan    *plan.Plan
	planner *plan.Planner
	writer  *write.Writer
	bypass  *write.Bypass
	// input is nil in an undo.
	input *plan.StepInput
}

func (s *step) run(ctx context.Context, input *plan.StepInput) *event.Cause {
	s.input = input
	actions := map[event.Action]func(context.Context) *event.Cause{
		event.ActionRestore: s.restore, event.ActionInject: s.applyFixes, event.ActionRepoint: s.applyFixes, event.ActionUnregister: s.applyFixes,
		event.ActionFinish: s.finish, event.ActionRelease: s.release, event.ActionRecover: s.recover, event.ActionMigrate: s.migrate,
		event.ActionExempt: s.exemptAll, event.ActionProbe: s.awaitEndpoints, event.ActionNudge: s.nudgeNamespace,
	}
	return actions[s.task.Step.Action](ctx)
}

// ref is the address of the step's object, where that is of a built-in kind.
func (s *step) ref() kube.Ref { return kube.V1(s.task.Step.ID) }

// note puts a change in the backup. It must not be made unless that returns nil.
func (s *step) note(entries ...backup.Entry) *task.Blocker {
	if err := s.journal.Add(entries...); err != nil {
		return task.Fatal(s.task.Cause("backup", err.Error(), advice.Pass(advice.Backup)+" with a file that can be written"))
	}
	return nil
}

func (s *step) entry(before *unstructured.Unstructured) backup.Entry {
	return backup.Entry{Action: string(s.task.Step.Action), Before: before.Object}
}

// alter makes one attempt to back an object up and apply fixes to it, on condition
// that nobody writes it in between. The error is that of the write.
func (s *step) alter(ctx context.Context, ref kube.Ref, fixes []diagnose.AutoFix) (*task.Blocker, error) {
	live, err := s.Client.Get(ctx, ref)
	if live == nil {
		return s.task.Failed(err), nil
	}
	fixed := plan.Fixed(live, fixes)
	if plan.Same(live, fixed) {
		return nil, nil
	}
	entry, change := s.entry(live), event.Delete
	if fixed != nil {
		entry.After, change = fixed.Object, event.Update
	}
	if b := s.note(entry); b != nil {
		return b, nil
	}
	if fixed == nil {
		err = remove.Unchanged(ctx, s.Client, ref, live)
	} else {
		err = s.writer.Replace(ctx, ref, fixed)
	}
	if err == nil {
		s.task.Result.Change = change
	}
	return s.task.Failed(err), err
}

func (s *step) applyFixes(ctx context.Context) *event.Cause {
	return s.task.Until(ctx, func() *task.Blocker {
		b, _ := s.alter(ctx, s.ref(), s.input.AutoFixes)
		return b
	})
}

// finish first takes over the lock of the configuration's bundle, in case its holder was only stalled.
func (s *step) finish(ctx context.Context) *event.Cause {
	live, _ := s.Client.Get(ctx, s.ref())
	if name, namespace := s.bundleOf(live); name != "" {
		store := s.storeIn(namespace)
		if holder, _ := store.Holder(ctx, name); holder != "" {
			s.task.Progress("waiting for the bundle's lock, held by "+holder, nil)
			// A lock that cannot be written cannot be renewed by anyone else either.
			if lock, err := store.Lock(ctx, name, nil); err == nil {
				defer cluster.Cleanup(ctx, lock.Release) //nolint:errcheck // it expires by itself
			}
		}
	}
	return s.applyFixes(ctx)
}

// release takes its one object past a dead webhook, which would refuse the write.
func (s *step) release(ctx context.Context) *event.Cause {
	ref := s.input.AutoFixes[0].(diagnose.RemoveFinalizer).Ref
	var refused int
	cause := s.task.Until(ctx, func() *task.Blocker {
		b, err := s.alter(ctx, ref, s.input.AutoFixes)
		if fault := kube.Classify(err); fault.Class == kube.WebhookDown {
			// One failure may be a pod that is just leaving.
			if refused++; refused > 1 {
				s.exemptByName(ctx, fault.Webhook, webhook.Exemption{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name})
			}
			b.Waiting, b.Expected = "webhook "+fault.Webhook+" does not respond", true
		}
		return b
	})
	if cause == nil && s.task.Result.Change != "" {
		var names []string
		for _, fix := range s.input.AutoFixes {
			names = append(names, fix.(diagnose.RemoveFinalizer).Finalizer)
		}
		s.task.Result.Message = "the clean-up of " + strings.Join(names, ", ") + " was skipped"
	}
	return cause
}

// restore is an ordinary apply, with its lock and its checks, and what it did not wait for last time.
func (s *step) restore(ctx context.Context) *event.Cause {
	name := s.task.Step.ID.Name
	inv, err := s.Store.Load(ctx, name)
	if inv == nil {
		return s.task.Cause("restore-failed", fmt.Sprintf("the inventory of bundle %s cannot be read: %v", name, err), "apply the add-on from its sources")
	}
	finishes := slices.ContainsFunc(s.input.AutoFixes, func(fix diagnose.AutoFix) bool { _, ok := fix.(diagnose.Reapply); return ok })
	options := plan.Options{Operation: plan.Upgrade, ApplyOptions: event.ApplyOptions{Wait: event.WaitAll, NoPrune: !finishes}}
	options.OnEvent = s.relay
	for _, record := range inv.Records {
		if record.Unverified {
			options.NoWaitFor = append(options.NoWaitFor, record.ID.Kind+"/"+strings.TrimPrefix(record.ID.Namespace+"/"+record.ID.Name, "/"))
		}
	}
	bundle := &unstructured.Unstructured{Object: map[string]any{"kind": s.task.Step.ID.Kind, "metadata": map[string]any{"name": name}}}
	if b := s.note(s.entry(bundle)); b != nil {
		return b.Cause
	}
	planned := s.bundles[slices.IndexFunc(s.bundles, func(b plan.Installed) bool { return b.Name == name })]
	result, err := s.Reapply(ctx, name, planned.Revision, options)
	if err != nil {
		return forRepair(s.restoreFailure(result, err))
	}
	s.task.Result.Change, s.task.Result.Message = event.Update, fmt.Sprintf("revision %d is applied and ready", result.Revision)
	return nil
}

// relay tells of another run as a part of this step.
func (s *step) relay(e event.Event) {
	switch {
	case e.Type == event.Warning && e.Cause != nil:
		s.task.Warn(forRepair(e.Cause))
	case e.Type == event.Waiting && e.Step != nil:
		s.task.Progress(e.Step.Summary+": "+e.Message, forRepair(e.Cause))
	case e.Type == event.Waiting:
		s.task.Progress(e.Message, forRepair(e.Cause))
	}
}

func (s *step) restoreFailure(result *event.Result, err error) *event.Cause {
	if len(result.Refusals) > 0 {
		return &result.Refusals[0]
	}
	for _, outcome := range result.Objects {
		if outcome.State == event.StateFailed && outcome.Cause != nil {
			return outcome.Cause
		}
	}
	return s.task.Cause("restore-failed", err.Error(), "apply the add-on from its sources")
}
