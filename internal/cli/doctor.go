package cli

import (
	"context"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/report"
)

const formatHTML format = "html"

type doctorFlags struct {
	options  slipway.DoctorOptions
	failOn   slipway.Severity
	contexts []string
	ignored  []string
}

func (a *app) doctorCommand() *cobra.Command {
	flags := doctorFlags{options: slipway.DoctorOptions{Timeout: slipway.DefaultDoctorTimeout}}
	cmd := &cobra.Command{
		Use:        "doctor",
		GroupID:    groupInspect,
		SuggestFor: []string{"diagnose", "debug"},
		Short:      "Find what is broken or about to break, and why",
		Long: `Check the cluster's webhooks, APIServices, CRDs and stuck deletions, whichever tool
installed them. For each problem, print the root cause, what it blocks and how to
fix it. It changes nothing: it only reads and sends dry-run requests.

If you are not allowed to read the whole cluster, it checks your own namespace.

It exits 1 if it finds a fault, and 4 if it finds none but could not check everything.`,
		Example: `  slipway doctor

  # A page to attach to a ticket
  slipway doctor -o html > doctor.html

  # In a nightly job: several clusters, and fail on what is about to break
  slipway doctor --contexts staging,production --fail-on risk`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := a.examine(cmd, &flags)
			if err != nil {
				return err
			}
			if err := a.printReports(list, len(flags.contexts) > 0); err != nil {
				return err
			}
			return flags.exitCode(list)
		},
	}
	failOnFlag(cmd, &flags.failOn)
	cmd.Flags().StringSliceVar(&flags.contexts, "contexts", nil, "check these kubeconfig `CONTEXTS` at once, separated by commas")
	cmd.Flags().StringSliceVar(&flags.ignored, "ignore-finding", nil, "do not exit 1 for a finding with this `ID` or selector; may be repeated")
	cmd.Flags().Var((*timeout)(&flags.options.Timeout), "timeout", "stop after this long, and list what could not be checked")
	completeFlag(cmd, "contexts", a.completeContexts)
	a.outputFlag(cmd, formatHTML)
	return cmd
}

func (a *app) examine(cmd *cobra.Command, flags *doctorFlags) (*report.Fleet, error) {
	if cmd.Flags().Changed("contexts") {
		return a.examineContexts(cmd.Context(), flags)
	}
	client, err := a.connection.client()
	if err != nil {
		return nil, err
	}
	if flags.options.Namespace, err = a.connection.namespace(); err != nil {
		return nil, err
	}
	found, err := client.Doctor(cmd.Context(), flags.options)
	return &report.Fleet{Clusters: []report.Cluster{{Context: a.connection.context(), Report: found}}}, err
}

// examineContexts lets no cluster that is down keep the others from being reported.
func (a *app) examineContexts(ctx context.Context, flags *doctorFlags) (*report.Fleet, error) {
	names, clients, err := a.connection.clientsFor(flags.contexts)
	if err != nil {
		return nil, err
	}
	list := &report.Fleet{Clusters: make([]report.Cluster, len(clients))}
	var wg sync.WaitGroup
	for i, client := range clients {
		wg.Go(func() {
			found, err := client.Doctor(advice.InCluster(ctx, names[i]), flags.options)
			if list.Clusters[i] = (report.Cluster{Context: names[i], Report: found}); err != nil {
				list.Clusters[i].Error = err.Error()
			}
		})
	}
	wg.Wait()
	return list, context.Cause(ctx)
}

func (a *app) printReports(list *report.Fleet, several bool) error {
	switch {
	case a.format == formatHTML:
		return report.HTML(a.out.Out, list)
	case several:
		return show(a, report.KindReportList, list, a.out.Reports)
	}
	return show(a, report.KindReport, list.Clusters[0].Report, a.out.Report)
}

func (flags *doctorFlags) exitCode(list *report.Fleet) error {
	counts := func(f slipway.Finding) bool {
		return (f.Severity == slipway.SeverityFault || f.Severity == flags.failOn) && !slices.Contains(flags.ignored, f.ID) && !slices.Contains(flags.ignored, f.Selector)
	}
	failed := func(c report.Cluster) bool {
		return c.Report != nil && slices.ContainsFunc(c.Report.Findings, counts)
	}
	partial := func(c report.Cluster) bool { return c.Report == nil || len(c.Report.Unchecked) > 0 }
	return findingsCode(slices.ContainsFunc(list.Clusters, failed), slices.ContainsFunc(list.Clusters, partial))
}

func failOnFlag(cmd *cobra.Command, value *slipway.Severity) {
	choiceFlag(cmd, value, "fail-on", "", "exit 1 for findings of this severity or worse", slipway.SeverityFault, slipway.SeverityRisk)
}

// findingsCode ends a command that has reported findings.
func findingsCode(failed, partial bool) error {
	switch {
	case failed:
		return exitCode(exitFailed)
	case partial:
		return exitCode(exitUnchecked)
	}
	return nil
}
