package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/certmanager"
	"github.com/slipway-k8s/slipway/internal/report"
)

type waitFlags struct {
	options certmanager.WaitOptions
	bundle  string
}

func (a *app) waitCommand() *cobra.Command {
	var flags waitFlags
	cmd := &cobra.Command{
		Use:        "wait cert-manager | GROUP | --bundle NAME",
		GroupID:    groupInspect,
		SuggestFor: []string{"ready"},
		Short:      "Wait until an API really responds",
		Long: `Wait until an API is served and its mutating, validating and conversion webhooks
respond. You can start it before the add-on exists, and it works whichever tool
installs the add-on. While it waits, it says what is missing or broken.

It only reads and sends dry-run requests. With --issue, it also creates a test
certificate and deletes it again.`,
		Example: `  # In place of kubectl wait, which returns before the CA is injected
  kubectl apply -f cert-manager.yaml && slipway wait cert-manager

  # Also check that a certificate can be issued
  slipway wait cert-manager --issue

  # Any API group, or all of a bundle's CRDs, webhooks and APIServices
  slipway wait metrics.k8s.io --timeout 2m
  slipway wait --bundle gatekeeper`,
		Args:              flags.check,
		ValidArgsFunction: cobra.FixedCompletions([]string{"cert-manager"}, cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			call, err := a.waiting(&flags, args)
			if err != nil {
				return err
			}
			return a.followWait(cmd, &flags.options.RunOptions, call)
		},
	}
	cmd.Flags().Var((*single)(&flags.bundle), "bundle", "wait for the CRDs, webhooks and APIServices of the bundle `NAME`")
	cmd.Flags().BoolVar(&flags.options.Issue, "issue", false, "with cert-manager, also have a self-signed certificate issued, and delete it")
	completeFlag(cmd, "bundle", a.completeBundle)
	timeoutFlag(cmd, &flags.options.Timeout)
	a.outputFlag(cmd)
	return cmd
}

func namesCertManager(args []string) bool {
	return len(args) == 1 && (args[0] == "cert-manager" || args[0] == "cert-manager.io")
}

func (f *waitFlags) check(cmd *cobra.Command, args []string) error {
	switch {
	case f.bundle == "" && len(args) == 0:
		return fmt.Errorf("say what to wait for: %s", useLine(cmd))
	case f.options.Issue && !namesCertManager(args):
		return fmt.Errorf("--issue works only with cert-manager: %s cert-manager --issue", cmd.CommandPath())
	case f.bundle == "":
		args = args[1:]
	}
	return noArguments(cmd, args)
}

// waiting returns the call that the command line asks for.
func (a *app) waiting(flags *waitFlags, args []string) (run, error) {
	options := &flags.options
	client, err := a.connect(writeAccess.unless(!options.Issue))
	if err != nil {
		return nil, err
	}
	config, err := a.connection.config()
	if err != nil {
		return nil, err
	}
	options.Namespace, err = a.connection.namespace()
	return func(ctx context.Context) (*slipway.Result, error) {
		switch {
		case namesCertManager(args):
			return certmanager.Wait(ctx, config, *options)
		case flags.bundle != "":
			return client.WaitForBundle(ctx, flags.bundle, options.WaitOptions)
		}
		return client.WaitForGroup(ctx, args[0], options.WaitOptions)
	}, err
}

func (a *app) followWait(cmd *cobra.Command, options *slipway.RunOptions, call run) error {
	if a.format == formatJSON {
		return a.follow(cmd, report.Applied, options, call)
	}
	progress := a.out.Progress()
	defer progress.Stop()
	options.OnEvent = progress.Observe
	result, err := call(cmd.Context())
	if !eventful(result, err) {
		return err
	}
	return cmp.Or(err, progress.Waited(result))
}
