package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/report"
)

// applyFile applies the bundles of a file. saved is the plan that it is held to, or nil.
func (a *app) applyFile(cmd *cobra.Command, flags *fileFlags, options slipway.ApplyOptions, saved []*slipway.SavedPlan) error {
	s, err := a.selection(cmd, flags, options.Timeout, writeAccess)
	if err != nil {
		return err
	}
	defer s.Close()
	s.override(cmd, options)
	s.options.Plan = saved
	for i, b := range s.Bundles {
		if at := slices.IndexFunc(saved, func(p *slipway.SavedPlan) bool { return p.Bundle == b.Name }); at >= 0 && options.HealthCheckExprs == nil {
			s.Bundles[i].Options.HealthCheckExprs = saved[at].HealthCheckExprs
		}
	}
	return a.followPlatform(cmd, report.Applied, s, func(ctx context.Context) (*slipway.PlatformResult, error) {
		return s.client.ApplyPlatform(ctx, s.Platform, s.options)
	})
}

func (a *app) planFile(cmd *cobra.Command, flags *planFlags) error {
	s, err := a.selection(cmd, &flags.file, flags.options.Timeout, readAccess.unless(flags.offline))
	if err != nil {
		return err
	}
	defer s.Close()
	s.override(cmd, flags.options)
	s.options.NoSave, s.options.KubeVersion = flags.out == "", flags.options.KubeVersion
	makePlan := slipway.PlanPlatformOffline
	if !flags.offline {
		makePlan = s.client.PlanPlatform
	}
	plan, refusal := makePlan(cmd.Context(), s.Platform, s.options)
	if !canShow(plan, refusal) {
		return refusal
	}
	if err = a.printPlatformPlan(plan, report.Detail(flags.all)); err == nil && flags.out != "" && refusal == nil {
		err = savePlatformPlan(cmd, flags.out, plan.Saved())
	}
	return cmp.Or(err, forecastCode(refusal != nil, plan.Pending && flags.exitCode))
}

func (a *app) printPlatformPlan(plan *slipway.PlatformPlan, detail report.Detail) error {
	switch a.format {
	case formatJSON:
		return report.KindPlatformPlan.Write(a.out.Out, *plan)
	case formatMarkdown:
		return report.PlanMarkdown(a.out.Out, plan, detail)
	case formatMermaid:
		return errors.Join(report.PlatformMermaid(a.out.Out, plan, detail), a.err.PlatformWarningsAndRefusals(plan))
	}
	return a.out.PlatformPlan(plan, detail)
}

func (a *app) diffFile(cmd *cobra.Command, flags *fileFlags, options slipway.ApplyOptions, wantCode bool) error {
	s, err := a.selection(cmd, flags, options.Timeout, readAccess)
	if err != nil {
		return err
	}
	defer s.Close()
	s.override(cmd, options)
	diff, refusal := s.client.DiffPlatform(cmd.Context(), s.Platform, s.options)
	if !canShow(diff, refusal) {
		return refusal
	}
	return a.showPlatformDiff(diff, wantCode)
}

func (a *app) fileStatus(cmd *cobra.Command, flags *fileFlags, timeout time.Duration) error {
	s, err := a.selection(cmd, flags, timeout, readAccess)
	if err != nil {
		return err
	}
	defer s.Close()
	if a.format == formatHTML {
		cluster := slipway.Cluster{Context: cmp.Or(a.connection.context(), a.connection.describe()), Client: s.client}
		fleet := slipway.Fleet{Environments: []slipway.Environment{{Name: flags.environment, Platform: s.Platform, Clusters: []slipway.Cluster{cluster}}}}
		// The cluster's name may be no context, and the connection says all that a command needs.
		ctx := advice.WithFlags(cmd.Context(), func(program advice.Program, _ string) string { return a.out.Flags(program, "") })
		return a.fleetStatus(ctx, fleet, slipway.FleetStatusOptions{Timeout: timeout, Only: flags.only})
	}
	status, err := s.client.PlatformStatus(cmd.Context(), s.Platform, s.options)
	if err != nil {
		return err
	}
	return healthCode(status.Healthy, show(a, report.KindPlatformStatus, status, a.out.PlatformStatus))
}

func (a *app) deleteFile(cmd *cobra.Command, flags *fileFlags, options slipway.DeleteOptions, yes bool) error {
	s, err := a.selection(cmd, flags, options.Timeout, writeAccess)
	if err != nil {
		return err
	}
	defer s.Close()
	s.options.Backup = options.Backup
	if !yes {
		if err := a.confirmFileDelete(cmd.Context(), s, options); err != nil {
			return err
		}
	}
	return a.followPlatform(cmd, report.Deleted, s, func(ctx context.Context) (*slipway.PlatformResult, error) {
		return s.client.DeletePlatform(ctx, s.Platform, s.options, options)
	})
}

// confirmFileDelete is confirmDelete for a file's bundles.
func (a *app) confirmFileDelete(ctx context.Context, s *selection, options slipway.DeleteOptions) error {
	plan, refusal := s.client.PlanDeletePlatform(ctx, s.Platform, s.options, options)
	if !canShow(plan, refusal) {
		return refusal
	}
	if err := cmp.Or(showLine(a, report.KindPlatformPlan, plan, a.out.PlatformRemoval), nothingToConfirm(refusal != nil, plan.Pending)); err != nil {
		return err
	}
	// A bundle that the plan leaves alone has to stay, even if it is installed while the question is open.
	s.options.Only = nil
	for _, bundle := range plan.Bundles {
		if bundle.Pending {
			s.options.Only, s.options.Plan = append(s.options.Only, bundle.Bundle), append(s.options.Plan, bundle.Saved)
		}
	}
	if len(s.options.Only) == 1 {
		return a.confirm(ctx, fmt.Sprintf("Delete %+q?", s.options.Only[0]))
	}
	return a.confirm(ctx, fmt.Sprintf("Delete these %d bundles?", len(s.options.Only)))
}

// followPlatform is follow for the run of a platform.
func (a *app) followPlatform(cmd *cobra.Command, verb report.Verb, s *selection, call func(context.Context) (*slipway.PlatformResult, error)) error {
	return a.followRun(cmd, &s.options.RunOptions, func(ctx context.Context) (runReport, error) {
		result, err := call(ctx)
		started := slices.ContainsFunc(result.Bundles, func(r slipway.Result) bool { return len(r.Objects) > 0 })
		eventful := err == nil || slices.ContainsFunc(result.Bundles, func(r slipway.Result) bool { return eventful(&r, err) })
		return runReport{
			eventful: eventful, complete: eventful && !started || err == slipway.ErrNotConverged, //nolint:errorlint // one that wraps it says more
			text: func(progress *report.Progress) error { return progress.PlatformResult(result, verb) },
			json: func() error { return report.KindPlatformResult.WriteLine(a.out.Out, *result) },
		}, err
	})
}
