package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// The headings under which help lists the commands.
const (
	groupChange  = "change"
	groupInspect = "inspect"
	groupFile    = "file"
)

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.applyCommand(),
		a.rolloutCommand(),
		a.installCommand(),
		a.deleteCommand(),
		a.rollbackCommand(),
		a.testCommand(),
		a.releaseCommand(),
		a.migrateCommand(),
		a.repairCommand(),
		a.agentCommand(),
		a.suspendCommand(),
		a.resumeCommand(),
		a.planCommand(),
		a.diffCommand(),
		a.checkCommand(),
		a.templateCommand(),
		a.listCommand(),
		a.statusCommand(),
		a.historyCommand(),
		a.getCommand(),
		a.doctorCommand(),
		a.waitCommand(),
		a.exportCommand(),
		a.initCommand(),
		a.lockCommand(),
		a.outdatedCommand(),
		a.imagesCommand(),
		a.versionCommand(),
		a.completionCommand(),
	}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "slipway COMMAND",
		Short: "Install, upgrade, diagnose, repair and remove Kubernetes add-ons",
		Long: `Slipway installs, upgrades, diagnoses, repairs and removes add-ons that extend
Kubernetes with CRDs, webhooks and APIServices. It works out the order from the
objects themselves, and succeeds only once the API server has shown that they work.`,
		Example: `  # Install cert-manager and the issuers that need it, in one run
  slipway apply cert-manager -f cert-manager.yaml -f issuers.yaml

  # See the order, and the reasons for it, without a cluster
  slipway plan cert-manager -f cert-manager.yaml -f issuers.yaml --offline`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: a.name},
		Version:       buildVersion().Version,
		Args:          unknownCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(&cobra.Group{ID: groupChange, Title: "Change a cluster"}, &cobra.Group{ID: groupInspect, Title: "Look, and change nothing"})
	root.AddGroup(&cobra.Group{ID: groupFile, Title: "Work on slipway.yaml"})
	root.AddCommand(a.commands()...)
	root.AddCommand(a.connection.helpTopic())
	root.SetHelpCommand(helpCommand())
	root.SetUsageFunc(a.usage)
	root.SetFlagErrorFunc(flagError)
	root.SetVersionTemplate("slipway {{.Version}}\n")
	root.SetOut(a.out.Out)
	root.SetErr(a.err.Out)
	a.connection.register(root)
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	completePaths(root)
	return root
}

// execute runs a command line, reports its failure, and returns the exit code.
func (a *app) execute(ctx context.Context, args []string) int {
	a.out.Flags = a.suggestedFlags(ctx)
	ctx = advice.WithFlags(advice.NewContext(ctx, terms), a.out.Flags)
	install := "; or use: " + a.name + " install cert-manager --platform managed-kube-system" + advice.Later(advice.Slipway, "")
	ctx = advice.NewContext(ctx, advice.Terms{advice.MoveLocksOf(certManager): install})
	root := a.root()
	root.SetArgs(append([]string{}, args...))
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		a.started = true
		if config := cmd.Flags().Lookup("config"); config != nil {
			a.configFile = config.Value.String()
		}
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		// Parsing stops at the first mistake, which may come before -o.
		a.format = requestedFormat(args)
		err = usageError{err}
	}
	return a.exit(ctx, cmd, err)
}
