package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A treatment is a step of a repair being run.
type treatment struct {
	*task
	mender *mender
	remedy *plan.Remedy
}

func (t *treatment) perform(ctx context.Context) *event.Cause {
	actions := map[event.Action]func(context.Context) *event.Cause{
		event.ActionRestore: t.restore, event.ActionInject: t.mend, event.ActionRepoint: t.mend, event.ActionUnregister: t.mend,
		event.ActionFinish: t.finish, event.ActionRelease: t.release, event.ActionRecover: t.recover,
		event.ActionExempt: t.exemptAll, event.ActionProbe: t.heal, event.ActionNudge: t.wake,
	}
	return actions[t.step.Action](ctx)
}

// note puts a change in the backup. It must not be made unless that returns nil.
func (t *treatment) note(entries ...backup.Entry) *obstacle {
	if err := t.mender.journal.Add(entries...); err != nil {
		return fatal(t.because("backup", err.Error(), "pass --backup with a file that can be written"))
	}
	return nil
}

func (t *treatment) entry(before *unstructured.Unstructured) backup.Entry {
	return backup.Entry{Action: string(t.step.Action), Before: before.Object}
}

// alter makes one attempt to back an object up and apply cures to it, on condition
// that nobody writes it in between. The error is that of the write.
func (t *treatment) alter(ctx context.Context, ref kube.Ref, cures []diagnose.Cure) (*obstacle, error) {
	live, err := t.client.Get(ctx, ref)
	if live == nil {
		return t.hindrance(err), nil
	}
	mended := plan.Mended(live, cures)
	if plan.Same(live, mended) {
		return nil, nil
	}
	entry, change := t.entry(live), event.Delete
	if mended != nil {
		entry.After, change = mended.Object, event.Update
	}
	if o := t.note(entry); o != nil {
		return o, nil
	}
	if mended == nil {
		err = t.client.DeleteUnchanged(ctx, ref, live)
	} else {
		_, err = t.client.Update(ctx, ref, mended.Object)
	}
	if err == nil {
		t.change = change
	}
	return t.hindrance(err), err
}

func (t *treatment) mend(ctx context.Context) *event.Cause {
	return t.until(ctx, func() *obstacle {
		o, _ := t.alter(ctx, t.registration(), t.remedy.Cures)
		return o
	})
}

// finish first waits out a run that is still at work on the configuration's bundle.
func (t *treatment) finish(ctx context.Context) *event.Cause {
	if live, _ := t.client.Get(ctx, t.registration()); live != nil && wiring.Label(live, manifest.BundleLabel) != "" {
		name, store := wiring.Label(live, manifest.BundleLabel), t.engine.store()
		if holder, _ := store.Holder(ctx, name); holder != "" {
			t.report(event.Waiting, "waiting for the bundle's lock, which "+holder+" holds", nil)
			// A lock that cannot be written cannot be renewed by anyone else either.
			if lock, err := store.Lock(ctx, name, nil); err == nil {
				defer lastly(ctx, lock.Release) //nolint:errcheck // it expires by itself
			}
		}
	}
	return t.mend(ctx)
}

// release takes its one object past a dead webhook, which would refuse the write.
func (t *treatment) release(ctx context.Context) *event.Cause {
	ref := t.remedy.Cures[0].(diagnose.RemoveFinalizer).Ref
	var refused int
	cause := t.until(ctx, func() *obstacle {
		o, err := t.alter(ctx, ref, t.remedy.Cures)
		if fault := kube.Classify(err); fault.Class == kube.WebhookDown {
			// One failure may be a pod that is just leaving.
			if refused++; refused > 1 {
				t.pass(ctx, fault.Webhook, webhook.Exemption{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name})
			}
			o.waiting, o.ordinary = "webhook "+fault.Webhook+" does not answer", true
		}
		return o
	})
	if cause == nil && t.change != "" {
		var names []string
		for _, cure := range t.remedy.Cures {
			names = append(names, cure.(diagnose.RemoveFinalizer).Finalizer)
		}
		t.message = "the clean-up of " + strings.Join(names, ", ") + " was skipped"
	}
	return cause
}

// restore is an ordinary apply, with its lock and its checks, and what it did not wait for last time.
func (t *treatment) restore(ctx context.Context) *event.Cause {
	name := t.step.ID.Name
	inv, err := t.engine.store().Load(ctx, name)
	if inv == nil {
		return t.because("restore-failed", fmt.Sprintf("the inventory of bundle %s cannot be read: %v", name, err), "apply the add-on from its sources")
	}
	finishes := slices.ContainsFunc(t.remedy.Cures, func(cure diagnose.Cure) bool { _, ok := cure.(diagnose.Reapply); return ok })
	options := plan.Options{Operation: plan.Upgrade, Wait: plan.WaitAll, NoPrune: !finishes}
	for _, record := range inv.Records {
		if record.Unverified {
			// The text is of Slipway's own making.
			patterns, _ := wiring.ParsePatterns([]string{record.ID.Kind + "/" + strings.TrimPrefix(record.ID.Namespace+"/"+record.ID.Name, "/")})
			options.NoWaitFor = append(options.NoWaitFor, patterns...)
		}
	}
	bundle := &unstructured.Unstructured{Object: map[string]any{"kind": t.step.ID.Kind, "metadata": map[string]any{"name": name}}}
	if o := t.note(t.entry(bundle)); o != nil {
		return o.cause
	}
	result, err := t.engine.Run(ctx, Request{Name: name, Options: options, OnEvent: t.relay})
	if err != nil {
		return t.restoreFailure(result, err)
	}
	t.change, t.message = event.Update, fmt.Sprintf("revision %d works", result.Revision)
	return nil
}

// relay tells of another run as a part of this step.
func (t *treatment) relay(e event.Event) {
	switch {
	case e.Type == event.Warning && e.Cause != nil:
		t.warn(*e.Cause)
	case e.Type == event.Waiting && e.Step != nil:
		t.report(event.Waiting, e.Step.Summary+": "+e.Message, e.Cause)
	case e.Type == event.Waiting:
		t.report(event.Waiting, e.Message, e.Cause)
	}
}

func (t *treatment) restoreFailure(result *event.Result, err error) *event.Cause {
	if len(result.Refusals) > 0 {
		return &result.Refusals[0]
	}
	for _, outcome := range result.Objects {
		if outcome.State == event.StateFailed && outcome.Cause != nil {
			return outcome.Cause
		}
	}
	return t.because("restore-failed", err.Error(), "apply the add-on from its sources")
}
