package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/agent/statusstore"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/report"
)

// agentPoll is how often an agent's status is read while a command waits for it.
const agentPoll = 200 * time.Millisecond

func (a *app) suspendCommand() *cobra.Command {
	return a.requestCommand(&cobra.Command{
		Use:        "suspend NAME",
		SuggestFor: []string{"pause", "freeze"},
		Short:      "Stop the agent from changing a bundle",
		Long: `Stop the agent from applying, pruning and correcting the bundle NAME, until it is
resumed. The command returns once the agent has stopped its run. The bundle stays
suspended through new commits and restarts.`,
		Example: `  slipway suspend cert-manager`,
	}, func(ctx context.Context, b *agentBundle) error {
		if err := b.Suspend(ctx); err != nil {
			return err
		}
		return b.await(ctx, func(s event.Sync) bool { return s.Hold == event.HoldSuspend || s.Hold == event.HoldFile })
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.requestCommand(&cobra.Command{
		Use:        "resume NAME",
		SuggestFor: []string{"unpause", "unsuspend"},
		Short:      "Let the agent apply a bundle's sources again",
		Long: `Let the agent apply the sources of the bundle NAME again, after a suspend or a
rollback. The command returns once the agent has seen the request, and does not
wait for the run.`,
		Example: `  slipway resume cert-manager`,
	}, func(ctx context.Context, b *agentBundle) error {
		if b.status.Hold == event.HoldFile {
			return fmt.Errorf("bundle %s is suspended by the agent's file: remove `suspend: true` there", b.Bundle)
		} else if err := b.Resume(ctx); err != nil {
			return err
		}
		return b.await(ctx, func(s event.Sync) bool { return s.Hold == "" })
	})
}

// requestCommand makes a command that asks something of a bundle's agent, and shows what that then says.
func (a *app) requestCommand(cmd *cobra.Command, request func(context.Context, *agentBundle) error) *cobra.Command {
	cmd.GroupID, cmd.Args, cmd.ValidArgsFunction = groupChange, bundleName(0), a.completeBundle
	a.reading(cmd, func(ctx context.Context, client *slipway.Client, args []string) error {
		a.note("Using " + a.connection.describe())
		b, err := a.agentBundle(ctx, client, args[0])
		if err != nil {
			return err
		} else if b == nil {
			return fmt.Errorf("bundle %s is %w: no agent in namespace %s manages it; %s lists the bundles", args[0], slipway.ErrNotFound, client.StateNamespace(ctx), advice.Slipway.Quoted("status"))
		}
		if err := request(ctx, b); err != nil {
			return err
		}
		summaries, err := client.List(ctx)
		if err != nil {
			return err
		}
		return show(a, report.KindOverview, statusstore.Combine([]statusstore.Record{b.record}, summaries).Only(b.Bundle), a.out.Overview)
	})
	return cmd
}

// An agentBundle is a bundle under an agent, with what that last said.
type agentBundle struct {
	statusstore.Target
	record statusstore.Record
	status event.Sync
}

// agentBundle returns nil if no agent's file lists the bundle.
func (a *app) agentBundle(ctx context.Context, client *slipway.Client, name string) (*agentBundle, error) {
	plain, err := a.connection.plainClient()
	if err != nil {
		return nil, err
	}
	b := &agentBundle{Target: statusstore.Target{Client: plain, Namespace: client.StateNamespace(ctx), Bundle: name}}
	if found, err := b.read(ctx); !found {
		return nil, err
	}
	return b, nil
}

// read prefers an agent that is at work to the record of one that has been replaced.
func (b *agentBundle) read(ctx context.Context) (found bool, _ error) {
	records, err := statusstore.Agents(ctx, b.Client, b.Namespace)
	for _, record := range records {
		for _, s := range record.Bundles {
			if s.Name == b.Bundle && s.State != event.SyncRemoved && (!found || record.Agent.Leader != "") {
				b.Agent, b.record, b.status, found = record.Agent.Name, record, s, true
			}
		}
	}
	return found, err
}

// await waits until the agent has acted on a request. With no replica at work, the next one will.
func (b *agentBundle) await(ctx context.Context, acted func(event.Sync) bool) error {
	for {
		if found, err := b.read(ctx); ctx.Err() == nil && (!found || b.record.Agent.Leader == "" || acted(b.status)) {
			return err
		}
		if err := cluster.Pause(ctx, agentPoll); err != nil {
			return fmt.Errorf("the request is recorded, but agent %s has not acted on it yet: %w", b.Agent, err)
		}
	}
}

// underAgent makes a rollback of a bundle that an agent may be keeping in step. The agent stops its
// own run, which may hold the lock, and afterwards keeps the result until the bundle's sources change.
func (a *app) underAgent(ctx context.Context, client *slipway.Client, name string, rollback func() (*slipway.Result, error)) (*slipway.Result, error) {
	b, err := a.agentBundle(ctx, client, name)
	if err != nil {
		return &slipway.Result{Bundle: name}, err
	} else if b == nil || b.status.Hold == event.HoldFile || b.record.Requests[name].Suspend {
		return rollback()
	}
	after := b.record.Requests[name].Rollback
	if err := b.SetRollback(ctx, statusstore.Rollback{Running: true, Sources: b.status.SourcesDigest}); err != nil {
		return &slipway.Result{Bundle: name}, fmt.Errorf("cannot tell agent %s of the rollback, which it would undo: %w", b.Agent, err)
	}
	result, err := rollback()
	if result.Revision != 0 || len(result.Objects) > 0 {
		after = statusstore.Rollback{Done: true, Sources: b.status.SourcesDigest}
	}
	if failure := cluster.Cleanup(ctx, func(ctx context.Context) error { return b.SetRollback(ctx, after) }); failure != nil {
		result.Warnings = append(result.Warnings, slipway.Cause{
			ID: "agent-not-told", Fix: "to end that sooner, run " + advice.Slipway.Quoted("resume "+name),
			Message: fmt.Sprintf("agent %s leaves the bundle alone until the next commit, since it cannot be told that the rollback has ended: %v", b.Agent, failure),
		})
	} else if after.Done {
		result.Warnings = append(result.Warnings, slipway.Cause{
			ID: "held-until-commit", Message: "agent " + b.Agent + " keeps this revision only until the next commit, or another change to the bundle's sources",
			Fix: "revert or correct the bundle in that commit, or run " + advice.Slipway.Quoted("suspend "+name) + " to hold it for longer",
		})
	}
	advice.FromContext(ctx).Fill(result.Warnings)
	return result, err
}
