package cli

import (
	"context"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/diagnose"
)

// repeatedFlags are the connection flags that a suggested command repeats, with Helm's names for
// them. They choose the cluster and the user. --token is a credential, and must never be among them.
var repeatedFlags = []struct{ name, helm string }{
	{"kubeconfig", "kubeconfig"},
	{"context", "kube-context"},
	{"cluster", "kube-apiserver"},
	{"server", "kube-apiserver"},
	{"tls-server-name", "kube-tls-server-name"},
	{"certificate-authority", "kube-ca-file"},
	{"insecure-skip-tls-verify", "kube-insecure-skip-tls-verify"},
	{"user", ""},
	{"client-certificate", ""},
	{"client-key", ""},
	{"as", "kube-as-user"},
	{"as-group", "kube-as-group"},
	{"as-uid", ""},
}

// suggestedFlags makes the commands in messages act on the same cluster, state and file as this one.
func (a *app) suggestedFlags(ctx context.Context) advice.Flags {
	tenant := sync.OnceValue(func() string { return a.connection.tenantFlag(ctx) })
	return func(program advice.Program, cluster string) string {
		c := a.connection
		if cluster != "" {
			c = c.inContext(cluster)
		}
		switch program {
		case advice.Slipway:
			return c.clusterFlags(program) + c.stateFlag() + tenant()
		case advice.SlipwayOnFile:
			return flagText("config", a.configFile)
		}
		return c.clusterFlags(program)
	}
}

// clusterFlags returns those of the repeated flags that are set, as a program takes them.
func (c *connection) clusterFlags(program advice.Program) (text string) {
	for _, repeated := range repeatedFlags {
		name, flag := repeated.name, c.flags.Lookup(repeated.name)
		if program == advice.Helm {
			name = repeated.helm
		}
		switch list, isList := flag.Value.(pflag.SliceValue); {
		case name == "", flag.Value.String() == flag.DefValue:
		case isList:
			for _, value := range list.GetSlice() {
				text += flagText(name, value)
			}
		case flag.Value.Type() == "bool":
			text += " --" + name
		case name == "server", name == "kube-apiserver":
			text += flagText(name, c.server())
		default:
			text += flagText(name, flag.Value.String())
		}
	}
	return text
}

func (c *connection) stateFlag() string {
	if !c.flags.Changed("state-namespace") {
		return ""
	}
	return flagText("state-namespace", c.stateNamespace)
}

// tenantFlag repeats --namespace for a user whose bundles are recorded there. It has to ask the cluster.
func (c *connection) tenantFlag(ctx context.Context) string {
	if *c.kubectl.Namespace == "" || c.flags.Changed("state-namespace") {
		return ""
	}
	if client, err := c.client(); err != nil || client.StateNamespace(ctx) == slipway.DefaultStateNamespace {
		return ""
	}
	return flagText("namespace", *c.kubectl.Namespace)
}

// server returns the API server's address, without the parts that may hold a credential.
func (c *connection) server() string {
	config, err := c.config()
	if err != nil {
		return ""
	}
	address, _, _ := strings.Cut(userInAddress.ReplaceAllString(config.Host, "$1"), "?")
	return address
}

// flagText returns a flag for a shell, after a space, or "" for an empty value.
func flagText(name, value string) string {
	if value == "" {
		return ""
	}
	return " --" + name + " " + diagnose.ShellWord(value)
}
