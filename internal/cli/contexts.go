package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway"
)

// clientsFor returns a client for each distinct context, or an error before any is used.
func (c *connection) clientsFor(contexts []string) (names []string, clients []*slipway.Client, err error) {
	if flag := c.singleClusterFlag(); flag != "" {
		return nil, nil, usagef("--contexts cannot be used with %s", flag)
	}
	if len(contexts) == 0 || slices.Contains(contexts, "") {
		return nil, nil, usagef("--contexts needs the names of contexts, separated by commas")
	}
	for _, name := range contexts {
		if slices.Contains(names, name) {
			continue
		}
		client, err := c.inContext(name).client()
		if err != nil {
			return nil, nil, err
		}
		names, clients = append(names, name), append(clients, client)
	}
	return names, clients, nil
}

// singleClusterFlag returns a typed flag that belongs to one cluster, or "". A credential must not be sent to the others.
func (c *connection) singleClusterFlag() string {
	return firstGiven(c.flags, "context", "cluster", "server", "user", "token", "client-certificate", "client-key")
}

// inContext returns a connection with the same flags, apart from the context.
func (c *connection) inContext(name string) *connection {
	other := newConnection()
	c.flags.VisitAll(func(flag *pflag.Flag) {
		// The same kind of flag has accepted these values once.
		switch to := other.flags.Lookup(flag.Name).Value; from := flag.Value.(type) {
		case pflag.SliceValue:
			_ = to.(pflag.SliceValue).Replace(from.GetSlice())
		default:
			_ = to.Set(from.String())
		}
		other.flags.Lookup(flag.Name).Changed = flag.Changed
	})
	*other.kubectl.Context = name
	return other
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	raw, _ := a.connection.kubectl.ToRawKubeConfigLoader().RawConfig()
	before := typed[:strings.LastIndex(typed, ",")+1]
	var names []string
	for _, name := range slices.Sorted(maps.Keys(raw.Contexts)) {
		names = append(names, before+name)
	}
	return matching(names, typed)
}
