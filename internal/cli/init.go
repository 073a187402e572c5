package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/internal/starter"
	"github.com/slipway-k8s/slipway/platform"
)

func (a *app) initCommand() *cobra.Command {
	var helmfile string
	var repos []string
	cmd := &cobra.Command{
		Use:        "init",
		GroupID:    groupFile,
		SuggestFor: []string{"import", "convert"},
		Short:      "Write a first slipway.yaml from Helm releases or a helmfile",
		Long: `Write slipway.yaml with a bundle for each Helm release of the cluster, or of the namespace
that -n names, and their values under values/. With --helmfile, read that file instead.

It says what it could not carry over, and which files hold secret values. It overwrites
no file, and changes nothing in the cluster. Helm does not record where a chart came from,
so each is looked for in --repo and in the repositories of helm repo add.`,
		Example: `  slipway init --repo oci://quay.io/jetstack/charts

  slipway init --helmfile helmfile.yaml`,
	}
	cmd.Flags().Var((*single)(&helmfile), "helmfile", "read the releases of this plain helmfile `FILE`, and reach no cluster")
	cmd.Flags().StringArrayVar(&repos, "repo", nil, "look for the releases' charts at this repository or registry `URL` first; can be repeated")
	a.onFile(cmd, "write `FILE`", func(ctx context.Context, path string) error {
		draft, err := a.draft(ctx, path, helmfile, repos)
		if err != nil {
			return err
		}
		result, err := draft.Write()
		if err != nil {
			return err
		}
		next := a.name + " diff --take-ownership"
		if path != platform.DefaultFile {
			next += flagText("config", path)
		}
		next += a.connection.clusterFlags(advice.Slipway) + a.connection.stateFlag()
		return show(a, report.KindInitResult, result, func(result *event.InitResult) error { return a.out.InitResult(result, next) })
	})
	return cmd
}

func (a *app) draft(ctx context.Context, path, helmfile string, repos []string) (*starter.Draft, error) {
	namespace := *a.connection.kubectl.Namespace
	switch problems := starter.Taken(path); {
	case helmfile != "" && (repos != nil || namespace != ""):
		return nil, usagef("--repo and --namespace have no effect with --helmfile")
	case slices.ContainsFunc(repos, func(repo string) bool { return !strings.Contains(repo, "://") }):
		return nil, usagef("invalid --repo: give a URL that starts with https:// or oci://")
	case problems != nil:
		return nil, &slipway.InputError{Problems: problems}
	case helmfile != "":
		return starter.FromHelmfile(helmfile, path)
	}
	client, err := a.connection.plainClient()
	if err != nil {
		return nil, err
	}
	a.note("Reading Helm's releases in " + a.connection.describe())
	return starter.FromCluster(ctx, client, namespace, repos, path)
}
