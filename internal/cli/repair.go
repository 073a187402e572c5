package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

type repairFlags struct {
	options     slipway.RepairOptions
	undo        string
	yes, dryRun bool
}

func (a *app) repairCommand() *cobra.Command {
	var flags repairFlags
	cmd := &cobra.Command{
		Use:        "repair [FINDING...]",
		GroupID:    groupChange,
		SuggestFor: []string{"fix", "heal"},
		Short:      "Fix what doctor finds, with a backup and an undo",
		Long: `Fix the problems that doctor finds. It shows its plan, asks, writes a backup and
makes the changes. Then it checks again, and lists what is left.

A fix that could lose data or switch off a policy is made only if you name its
FINDING: an ID for all findings of that kind, or a selector such as
ID:NAMESPACE/NAME for one. The plan prints the command. A FINDING that matches
nothing is an error.

It never removes a webhook or APIService whose pods are only down, and it leaves
a bundle alone while another run is working on it.

It exits 0 when every repair that it was allowed to make worked.`,
		Example: `  slipway repair

  # Also remove the finalizers of a controller that is gone
  slipway repair finalizer-orphaned --yes

  # Undo a repair
  slipway repair --undo ~/.local/state/slipway/slipway-repair-20260102T030405.000Z.jsonl`,
		Args: flags.check,
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := a.connect(writeAccess)
			if err != nil {
				return err
			}
			flags.options.Findings = args
			return (&repairView{app: a, repairFlags: flags, cmd: cmd}).run(client)
		},
	}
	yesFlag(cmd, &flags.yes)
	dryRunFlag(cmd, &flags.dryRun)
	cmd.Flags().BoolVar(&flags.options.Only, "only", false, "repair the named findings and no others")
	cmd.Flags().Var((*single)(&flags.options.Backup), "backup", "write the backup to `FILE`, instead of a new file in your state folder")
	cmd.Flags().Var((*single)(&flags.undo), "undo", "undo the repair that wrote this `BACKUP` file")
	timeoutFlag(cmd, &flags.options.Timeout)
	a.outputFlag(cmd)
	return cmd
}

func (f *repairFlags) check(_ *cobra.Command, args []string) error {
	if f.undo != "" && (len(args) > 0 || f.options.Only || f.options.Backup != "") {
		return errors.New("--undo takes no finding, --only or --backup")
	}
	return nil
}

var errDryRun = errors.New("it is a dry run")

// A repairView shows a repair, in which plans, questions and runs take turns.
type repairView struct {
	*app
	repairFlags
	cmd *cobra.Command
	// progress is that of the plan that runs, and shown holds the warnings that have been printed.
	progress *report.Progress
	shown    []slipway.Cause
}

func (v *repairView) run(client *slipway.Client) error {
	ctx := v.cmd.Context()
	v.options.Approve, v.options.OnEvent = v.approve, v.observe
	defer context.AfterFunc(ctx, func() {
		v.note("Interrupted: stopping, and undoing the temporary changes to webhooks. Press Ctrl-C again to exit at once.")
	})()
	if v.undo != "" {
		return v.conclude(client.UndoRepair(ctx, v.undo, v.options))
	}
	return v.conclude(client.Repair(ctx, v.options))
}

func (v *repairView) conclude(result *slipway.RepairResult, err error) error {
	v.pause()
	if errors.Is(err, errDeclined) && len(result.Objects) > 0 {
		err = errors.New("the last plan was not confirmed; the changes already made stay in place")
	}
	switch {
	case errors.Is(err, errDryRun):
		return nil
	case err != nil && len(result.Objects) == 0:
		return err
	case v.format != formatJSON:
		return errors.Join(err, v.out.Repaired(result, v.undo != "", v.shown))
	}
	return v.endJSON(v.cmd, err, reported(&result.Result, err), func() error { return report.KindRepairResult.WriteLine(v.out.Out, *result) })
}

// pause ends the progress of a plan, so that something else can be printed.
func (v *repairView) pause() {
	if v.progress != nil {
		v.progress.Stop()
		v.progress = nil
		fmt.Fprintln(v.out.Out)
	}
}

func (v *repairView) approve(plan *slipway.RepairPlan) error {
	v.pause()
	v.shown = append(v.shown, plan.Warnings...)
	switch err := showLine(v.app, report.KindRepairPlan, plan, v.out.RepairPlan); {
	case err != nil:
		return err
	case v.dryRun:
		return errDryRun
	case v.yes:
		return nil
	}
	return v.confirm(v.cmd.Context(), "Go ahead?")
}

func (v *repairView) observe(e slipway.Event) {
	if v.format == formatJSON {
		v.eventLine(e)
		return
	}
	if v.progress == nil {
		v.progress = v.out.Progress()
	}
	if e.Type == slipway.EventWarning && e.Cause != nil {
		v.shown = append(v.shown, *e.Cause)
	}
	v.progress.Observe(e)
}
