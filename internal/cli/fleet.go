package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/platform"
)

// fleet returns the named environments of a file, or all, with a client for each of their contexts.
func (a *app) fleet(ctx context.Context, file *platform.File, environments []string) (slipway.Fleet, error) {
	_ = a.err.Warnings(file.Warnings) // there is nowhere left to report that standard error is closed
	return file.Fleet(ctx, func(context string) (*slipway.Client, error) {
		client, err := a.connection.inContext(context).client()
		if _, unusable := errors.AsType[settingsError](err); unusable {
			return nil, usagef("the file lists the context %s, which cannot be used: %w", context, err)
		}
		return client, err
	}, environments...)
}

// statusOfFile shows the table of all clusters, unless the command line or the file comes down to one.
func (a *app) statusOfFile(cmd *cobra.Command, flags *fileFlags, timeout time.Duration) error {
	file, err := a.loadFile(cmd, flags.path)
	if err != nil {
		return err
	}
	defer file.Close()
	environments, unlisted := fleetEnvironments(file, flags.environment)
	if environments == nil || a.connection.singleClusterFlag() != "" {
		return a.fileStatus(cmd, flags, timeout)
	}
	if unlisted != nil {
		a.note("Not shown, since they list no contexts: " + strings.Join(unlisted, ", "))
	}
	fleet, err := a.fleet(cmd.Context(), file, environments)
	if err != nil {
		return err
	}
	return a.fleetStatus(cmd.Context(), fleet, slipway.FleetStatusOptions{Timeout: timeout, Only: flags.only})
}

// fleetEnvironments returns the environments for the table, and those that it has to leave out.
// An environment that was chosen by name gets the table only if it has several contexts.
func fleetEnvironments(file *platform.File, chosen string) (environments, unlisted []string) {
	for _, e := range file.Environments {
		if chosen == "" && len(e.Contexts) == 0 {
			unlisted = append(unlisted, e.Name)
		} else if chosen == "" || chosen == e.Name && len(e.Contexts) > 1 {
			environments = append(environments, e.Name)
		}
	}
	return environments, unlisted
}

func (a *app) fleetStatus(ctx context.Context, fleet slipway.Fleet, options slipway.FleetStatusOptions) error {
	status, err := fleet.Status(ctx, options)
	if err != nil {
		return err
	} else if a.format == formatHTML {
		return healthCode(status.Healthy, report.FleetHTML(a.out.Out, status))
	}
	return healthCode(status.Healthy, show(a, report.KindFleetStatus, status, a.out.FleetStatus))
}
