package cli

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/slipway-k8s/slipway"
)

// completionTimeout keeps a cluster that does not answer from freezing the user's shell.
const completionTimeout = 3 * time.Second

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // The flag's name is misspelled in this package.
	}
}

// completePaths makes a shell offer files for the flags that take a path, in cmd and the commands below it.
func completePaths(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		switch flag.Name {
		case "config", "crds", "filename", healthFlag, "helmfile", "patch", "values":
			completeFlag(cmd, flag.Name, cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt))
		case "kustomize", "output-dir":
			completeFlag(cmd, flag.Name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
		case "backup", "certificate-authority", "chart", "client-certificate", "client-key", "from", "git", "git-ssh-key-file", "git-token-file",
			"keyring", "kubeconfig", "out", "plan", "set-file", "undo", "webhook-secret-file":
			completeFlag(cmd, flag.Name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
		}
	})
	for _, below := range cmd.Commands() {
		completePaths(below)
	}
}

// fromCluster completes with what ask returns. A failure offers nothing: there
// is no good place for an error in the middle of a command line.
func (a *app) fromCluster(cmd *cobra.Command, typed string, ask func(context.Context, *slipway.Client) []string) ([]string, cobra.ShellCompDirective) {
	client, err := a.connection.client()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	return matching(ask(ctx, client), typed)
}

func matching(words []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeBundle(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.fromCluster(cmd, typed, func(ctx context.Context, client *slipway.Client) (names []string) {
		bundles, _ := client.List(ctx)
		for _, bundle := range bundles {
			// The name goes to a shell, and came from the cluster.
			if len(validation.IsDNS1123Label(bundle.Name)) == 0 {
				names = append(names, bundle.Name)
			}
		}
		return names
	})
}

func (a *app) completeRevision(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return a.completeBundle(cmd, args, typed)
	}
	return a.fromCluster(cmd, typed, func(ctx context.Context, client *slipway.Client) (numbers []string) {
		revisions, _ := client.History(ctx, args[0])
		for _, revision := range revisions {
			numbers = append(numbers, cobra.CompletionWithDesc(strconv.Itoa(revision.Number), revision.Time.UTC().Format(time.RFC3339)))
		}
		return numbers
	})
}

func (c *connection) registerCompletions(root *cobra.Command) {
	fromKubeconfig := func(flag string, names func(clientcmdapi.Config) []string) {
		completeFlag(root, flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			raw, _ := c.kubectl.ToRawKubeConfigLoader().RawConfig()
			return matching(names(raw), typed)
		})
	}
	fromKubeconfig("context", func(raw clientcmdapi.Config) []string { return slices.Sorted(maps.Keys(raw.Contexts)) })
	fromKubeconfig("cluster", func(raw clientcmdapi.Config) []string { return slices.Sorted(maps.Keys(raw.Clusters)) })
	fromKubeconfig("user", func(raw clientcmdapi.Config) []string { return slices.Sorted(maps.Keys(raw.AuthInfos)) })
}
