package cli

import (
	"os"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/sourceset"
	"github.com/slipway-k8s/slipway/source"
)

// bundle returns the bundle that the command line describes. It reads no source yet.
func (a *app) bundle(name string, flags *sourceFlags) (slipway.Bundle, error) {
	sources, err := a.sources(flags)
	if err != nil {
		return slipway.Bundle{}, err
	}
	namespace, err := a.connection.namespace()
	return slipway.Bundle{Name: name, Namespace: namespace, Sources: sources}, err
}

func (a *app) sources(flags *sourceFlags) ([]source.Source, error) {
	set := a.sourceSet(flags)
	if err := set.Check(); err != nil {
		return nil, usageError{err}
	}
	return set.Sources(), nil
}

func (a *app) sourceSet(flags *sourceFlags) sourceset.Set {
	set := flags.Set
	if set.Patches = patchesAt(flags.patches); len(set.Charts) > 0 { // with several charts, a checksum is that of the chart before it
		set.Chart.SHA256, set.SHA256 = set.SHA256, ""
	}
	if set.Stdin = a.stdin; flags.substitute {
		set.Lookup = os.LookupEnv
	}
	return set
}
