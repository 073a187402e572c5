package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
)

// A connection holds the flags that choose a cluster and the state kept in it.
type connection struct {
	kubectl        *genericclioptions.ConfigFlags
	flags          *pflag.FlagSet
	stateNamespace string
}

// A settingsError means that the kubeconfig or the connection flags cannot be used.
type settingsError struct{ error }

func connectionFix(cmd *cobra.Command) string {
	fix := "Choose a cluster with KUBECONFIG, --kubeconfig or --context."
	if cmd.Flags().Lookup("offline") != nil {
		fix += " --offline plans without one."
	}
	return fix
}

func newConnection() *connection {
	c := &connection{kubectl: genericclioptions.NewConfigFlags(true), flags: pflag.NewFlagSet("connection", pflag.ContinueOnError)}
	// Slipway caches no discovery: a stale answer is what it exists to avoid.
	c.kubectl.CacheDir = nil
	c.kubectl.AddFlags(c.flags)
	c.flags.StringVar(&c.stateNamespace, "state-namespace", slipway.DefaultStateNamespace, "the `NAMESPACE` that holds the bundles' inventories and locks; if you may not use the default, your own namespace")
	c.flags.Lookup("kubeconfig").Usage = "the kubeconfig `FILE`, instead of KUBECONFIG or ~/.kube/config"
	c.flags.Lookup("context").Usage = "the kubeconfig `CONTEXT`, instead of the current one"
	c.flags.Lookup("namespace").Usage = "the `NAMESPACE` for objects that declare none, instead of the context's"
	return c
}

func (c *connection) register(root *cobra.Command) {
	root.PersistentFlags().AddFlagSet(c.flags)
	c.registerCompletions(root)
}

// common returns the flags that every command's help lists.
func (c *connection) common() *pflag.FlagSet {
	flags := pflag.NewFlagSet("common", pflag.ContinueOnError)
	for _, name := range []string{"context", "kubeconfig", "namespace", "state-namespace"} {
		flags.AddFlag(c.flags.Lookup(name))
	}
	return flags
}

func (c *connection) helpTopic() *cobra.Command {
	topic := &cobra.Command{Use: "connection", Short: "The flags that choose a cluster"}
	topic.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		fmt.Fprint(cmd.OutOrStdout(), "Every command takes these flags. Apart from --state-namespace, they are kubectl's.\n\n", c.flags.FlagUsagesWrapped(helpWidth))
	})
	return topic
}

// config returns the settings that reach the cluster. It makes no request.
func (c *connection) config() (*rest.Config, error) {
	config, err := c.kubectl.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && c.guessed(config) {
		return nil, settingsError{errors.New("no cluster is configured")}
	}
	if err != nil {
		return nil, settingsError{err}
	}
	if config.Timeout > 0 {
		config.Wrap(limitRequests(config.Timeout))
	}
	config.UserAgent = "slipway/" + buildVersion().Version
	return config, nil
}

// guessed reports whether the server is only kubectl's last resort, localhost:8080.
// Whatever listens there was not chosen by the user, and must not be written to.
func (c *connection) guessed(config *rest.Config) bool {
	if *c.kubectl.APIServer != "" || config.Host != clientcmd.ClusterDefaults.Server {
		return false
	}
	raw, err := c.kubectl.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return true
	}
	cluster := *c.kubectl.ClusterName
	if context := raw.Contexts[c.context()]; context != nil {
		cluster = cmp.Or(cluster, context.Cluster)
	}
	return raw.Clusters[cluster] == nil || raw.Clusters[cluster].Server == ""
}

func (c *connection) client() (*slipway.Client, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	options := slipway.Options{StateNamespace: c.stateNamespace}
	if !c.flags.Changed("state-namespace") {
		options.FallbackStateNamespace, _ = c.namespace() // the kubeconfig has just been read
	}
	client, err := slipway.New(config, options)
	if err != nil && !errors.As(err, new(*slipway.InputError)) {
		return nil, settingsError{err}
	}
	return client, err
}

// plainClient is for what the public API does not offer, such as the status of agents.
func (c *connection) plainClient() (*cluster.Client, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	client, err := cluster.New(config)
	if err != nil {
		return nil, settingsError{err}
	}
	return client, nil
}

// namespace returns the namespace for objects that declare none. A kubeconfig that
// the user did not name may be unusable: an offline plan does not need it.
func (c *connection) namespace() (string, error) {
	namespace, _, err := c.kubectl.ToRawKubeConfigLoader().Namespace()
	if err != nil && (*c.kubectl.Context != "" || *c.kubectl.KubeConfig != "") {
		return "", settingsError{err}
	}
	return cmp.Or(*c.kubectl.Namespace, namespace), nil
}

// context returns the name of the kubeconfig context in use, or "".
func (c *connection) context() string {
	// Without a readable kubeconfig there is no current context.
	raw, _ := c.kubectl.ToRawKubeConfigLoader().RawConfig()
	return cmp.Or(*c.kubectl.Context, raw.CurrentContext)
}

// userInAddress allows for an address without a scheme, which kubectl accepts.
var userInAddress = regexp.MustCompile(`^(\w+://)?[^/]*@`)

// describe names the cluster, without any password in its address.
func (c *connection) describe() string {
	server := c.server()
	if context := c.context(); context != "" {
		return fmt.Sprintf("context %s (%s)", context, server)
	}
	return "server " + server
}
