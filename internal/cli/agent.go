package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/agent"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/platform"
)

// The variables that stand in for the flags which name a secret's file.
const (
	gitTokenVariable      = "SLIPWAY_GIT_TOKEN"
	webhookSecretVariable = "SLIPWAY_WEBHOOK_SECRET"
)

func (a *app) agentCommand() *cobra.Command {
	var options agent.Options
	var check bool
	cmd := &cobra.Command{
		Use:        "agent --config FILE",
		GroupID:    groupChange,
		SuggestFor: []string{"gitops", "controller"},
		Short:      "Keep a cluster in sync with Git",
		Long: `Keep the bundles that FILE lists in sync with their sources, until you stop it.

It applies what it can, retries the rest for ever, and corrects drift within seconds.
FILE is in the agent's own format or is a GitLab agent file, and is read again when
it changes. With --git it is in that repository, and so are the paths in it.
With several replicas, one is elected leader. The log is JSON, on standard error.`,
		Example: `  slipway agent --config agent.yaml

  # Follow slipway.yaml in Git
  slipway agent --git https://git.example.com/platform.git --git-token-file token --env production

  # Check the file, and reach no cluster
  slipway agent --config agent.yaml --check

  # A GitLab agent file, as it is
  slipway agent --config config.yaml --git-base https://gitlab.example.com --git-token-file token`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.completeAgent(&options); err != nil {
				return err
			}
			if check {
				return a.showAgentCheck(cmd.Context(), options.File)
			}
			connection, err := a.connection.config()
			if err != nil && options.File.Git != "" {
				return err
			} else if err != nil {
				// A fault in the file is the first to know of.
				_, invalid := agent.Check(options.File)
				return cmp.Or(invalid, err)
			}
			if client, err := a.connection.client(); err == nil {
				options.StateNamespace = client.StateNamespace(cmd.Context())
			}
			options.File.Context, options.File.ContextTyped = a.connection.context(), *a.connection.kubectl.Context != ""
			return agent.Run(cmd.Context(), connection, options)
		},
	}
	flags := cmd.Flags()
	flags.Var((*single)(&options.File.Path), "config", "the `FILE` that lists the bundles; with --git, slipway.yaml unless it is given")
	flags.Var((*single)(&options.File.Git), "git", "read FILE from the Git repository at `URL`, and follow its commits")
	flags.Var((*single)(&options.File.GitRef), "git-ref", "the branch, tag or commit `REF` of --git, instead of the default branch")
	flags.StringSliceVar(&options.File.AllowEnv, "allow-env", nil, "let a file in Git read the environment variable `NAME`; can be repeated")
	flags.Var((*single)(&options.File.Environment), "env", "the file's environment `NAME` that this cluster belongs to")
	flags.BoolVar(&check, "check", false, "check the file and its sources, and exit")
	flags.StringVar(&options.File.GitBase, "git-base", "", "the `URL` that a GitLab file's project ids are resolved against")
	flags.StringVar(&options.File.GitAuth.Password.File, "git-token-file", "", "the `FILE` with the token for --git or --git-base, instead of $"+gitTokenVariable)
	flags.StringVar(&options.File.GitAuth.Username, "git-username", "", "the `USER` for that token, if the server asks for a particular one")
	flags.StringVar(&options.File.GitAuth.SSHKeyFile, "git-ssh-key-file", "", "the `FILE` with the SSH key for --git or --git-base")
	flags.StringVar(&options.WebhookSecret.File, "webhook-secret-file", "", "the `FILE` with the push webhook's secret, instead of $"+webhookSecretVariable)
	flags.StringVar(&options.Listen, "listen", "", "serve HTTP at `ADDRESS`, instead of :8080 in a pod and 127.0.0.1:8080 elsewhere")
	flags.StringVar(&options.Name, "name", "agent", "the `NAME` that the replicas share, if the state namespace has several agents")
	flags.DurationVar(&options.DoctorInterval, "doctor-interval", time.Hour, "run doctor for the metrics at least every `DURATION`; 0 turns it off")
	a.outputFlag(cmd)
	return cmd
}

func (a *app) completeAgent(options *agent.Options) error {
	file := &options.File
	if file.Git != "" {
		file.Path = filepath.Clean(cmp.Or(file.Path, platform.DefaultFile))
	}
	switch {
	case file.Path == "":
		return usagef("the agent's file is missing: pass --config FILE, or --git URL")
	case file.Git == "" && (file.GitRef != "" || file.AllowEnv != nil):
		return usagef("--git-ref and --allow-env have no effect without --git")
	case file.Git != "" && !filepath.IsLocal(file.Path):
		return usagef("invalid --config: with --git, write it relative to the repository's root")
	case len(validation.IsDNS1123Label(options.Name)) > 0:
		return usagef("invalid --name: use at most 63 lower-case letters, digits and inner hyphens")
	case options.DoctorInterval < 0:
		return usagef("invalid --doctor-interval: it is negative")
	case *a.connection.kubectl.Namespace != "":
		return usagef("--namespace has no effect: each bundle has its namespace in the file, and the agent's own is --state-namespace")
	}
	for variable, secret := range map[string]*config.Secret{gitTokenVariable: &options.File.GitAuth.Password, webhookSecretVariable: &options.WebhookSecret} {
		if secret.File == "" && os.Getenv(variable) != "" {
			secret.Env = variable
		}
	}
	options.Listen = cmp.Or(options.Listen, defaultListen(os.Getenv("KUBERNETES_SERVICE_HOST") != ""))
	options.StateNamespace, options.Log = a.connection.stateNamespace, a.err.Out
	return nil
}

func defaultListen(inPod bool) string {
	if inPod {
		return ":8080"
	}
	return "127.0.0.1:8080"
}
