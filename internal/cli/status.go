package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/agent/statusstore"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/report"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "status [NAME]",
		GroupID:    groupInspect,
		SuggestFor: []string{"get", "describe", "health"},
		Short:      "Show what holds the bundles up, or check one bundle's objects",
		Long: `Without NAME, show each bundle's revision and what holds it up, as its agent or its
last run recorded. With NAME, also compare the bundle's latest revision with the
cluster, and name each object that is missing, has drifted or is not ready. It
exits 1 if anything is held up.`,
		Example: `  slipway status

  slipway status cert-manager

  # The state of every object
  slipway status cert-manager -o json | jq -r '.objects[] | [.state, .object.kind, .object.name] | @tsv'`,
		Args:              func(cmd *cobra.Command, args []string) error { return noArguments(cmd, args[min(len(args), 1):]) },
		ValidArgsFunction: a.completeBundle,
	}
	a.reading(cmd, func(ctx context.Context, client *slipway.Client, args []string) error {
		if len(args) == 0 {
			return healthCode(a.overview(ctx, client))
		}
		return healthCode(a.bundleStatus(ctx, client, args[0]))
	})
	return cmd
}

func healthCode(healthy bool, err error) error {
	if err != nil || healthy {
		return err
	}
	return exitCode(exitFailed)
}

func (a *app) agents(ctx context.Context) ([]statusstore.Record, error) {
	config, err := a.connection.config()
	if err != nil {
		return nil, err
	}
	client, err := cluster.New(config)
	if err != nil {
		return nil, err
	}
	return statusstore.Agents(ctx, client, a.connection.stateNamespace)
}

func (a *app) overview(ctx context.Context, client *slipway.Client) (healthy bool, err error) {
	summaries, err := client.List(ctx)
	if err != nil {
		return false, err
	}
	records, err := a.agents(ctx)
	if err != nil {
		return false, err
	}
	overview := statusstore.Combine(records, summaries)
	for i := range overview.Bundles {
		if b := &overview.Bundles[i]; b.Agent == "" && b.State.HeldUp() && b.Problems == nil {
			explainByHand(ctx, client, b)
		}
	}
	if len(overview.Bundles)+len(overview.Agents) == 0 && a.format == formatText {
		a.noteNoBundles()
		return true, nil
	}
	return overview.Healthy, show(a, report.KindOverview, overview, a.out.Overview)
}

// explainByHand looks at a bundle whose last run did not converge, since only an agent records why.
func explainByHand(ctx context.Context, client *slipway.Client, b *event.Sync) {
	status, err := client.Status(ctx, b.Name)
	if err != nil {
		b.Problems = []event.Cause{{ID: "failed", Message: err.Error()}}
		return
	}
	b.Objects = slices.DeleteFunc(status.Objects, func(o event.Outcome) bool { return o.State == event.StateReady || o.State == event.StateUnverified })
	if status.LockedBy != "" {
		b.State = event.SyncProgressing
	} else if len(b.Objects) == 0 {
		b.Problems = []event.Cause{{ID: "unfinished", Message: "its last run did not finish", Fix: "run the same command again"}}
	}
}

// bundleStatus also knows a bundle that an agent has not been able to apply at all.
func (a *app) bundleStatus(ctx context.Context, client *slipway.Client, name string) (healthy bool, err error) {
	status, unknown := client.Status(ctx, name)
	if unknown != nil && !errors.Is(unknown, slipway.ErrNotFound) {
		return false, unknown
	}
	records, err := a.agents(ctx)
	if err != nil {
		return false, err
	}
	full, summaries := &report.BundleStatus{Status: event.Status{Bundle: event.Summary{Name: name}}}, []event.Summary{}
	if unknown == nil {
		full.Status, summaries = *status, append(summaries, status.Bundle)
	}
	for _, b := range statusstore.Combine(records, summaries).Bundles {
		if b.Name == name && b.Agent != "" {
			full.Sync, full.Healthy = &b, full.Healthy && !b.State.HeldUp()
		}
	}
	if unknown != nil && full.Sync == nil {
		return false, unknown
	}
	return full.Healthy, show(a, report.KindStatus, full, a.out.BundleStatus)
}
