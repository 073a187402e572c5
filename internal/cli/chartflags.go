package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/source/helm"
)

// chartOptionFlags adds the flags that apply and install share for a chart.
func chartOptionFlags(flags *pflag.FlagSet, chart *helm.Chart) {
	flags.BoolVar(&chart.PlainHTTP, "plain-http", false, "reach the chart's OCI registry without TLS")
	flags.BoolVar(&chart.Verify, "verify", false, "refuse a chart unless its provenance file is signed by a key in the keyring")
	flags.Var((*single)(&chart.Keyring), "keyring", "take the public keys for --verify from `FILE`, instead of GnuPG's keyring")
	flags.StringArrayVar(&chart.ValueFiles, "values", nil, "take the chart's values from `FILE` or a URL; can be repeated")
	flags.StringArrayVar(&chart.Set, "set", nil, "set a chart's `KEY=VALUE`, as Helm does; can be repeated")
	flags.StringArrayVar(&chart.SetString, "set-string", nil, "set a chart's `KEY=VALUE` as a string; can be repeated")
	flags.StringArrayVar(&chart.SetJSON, "set-json", nil, "set a chart's `KEY=JSON`, or the keys of a JSON object; can be repeated")
	flags.StringArrayVar(&chart.SetFile, "set-file", nil, "set a chart's `KEY=PATH` to the content of a file or a URL; can be repeated")
	flags.StringArrayVar(&chart.SetLiteral, "set-literal", nil, "set a chart's `KEY=VALUE` as a string, with no escapes; can be repeated")
}

// A chartFlag is --chart. The other flags of a chart fill in one helm.Chart, which each further --chart sets aside.
type chartFlag struct {
	sources *sourceFlags
	// flags are those that describe one chart.
	flags *pflag.FlagSet
	// earlier holds the flags of the charts that have been set aside.
	earlier []flagValues
	// stray names a flag that came before the first chart.
	stray string
}

// flagValues holds the values of flags, by name.
type flagValues = map[string][]string

func (c *chartFlag) String() string { return c.sources.Chart.Ref }

func (*chartFlag) Type() string { return "string" }

func (c *chartFlag) Set(ref string) error {
	switch set := &c.sources.Set; {
	case set.Chart.Ref == "":
		for name := range c.current() {
			c.stray = max(c.stray, name)
		}
	case c.stray != "":
		return errors.New("with several charts, put --" + c.stray + " after the --chart that it is for")
	default:
		c.earlier, set.Chart.SHA256 = append(c.earlier, c.current()), set.SHA256
		set.Charts, set.Chart, set.SHA256 = append(set.Charts, set.Chart), helm.Chart{}, ""
	}
	return (*single)(&c.sources.Chart.Ref).Set(ref)
}

// current returns the flags that the last chart has been given.
func (c *chartFlag) current() flagValues {
	given := flagValues{}
	c.flags.VisitAll(func(flag *pflag.Flag) {
		if values := valuesOf(flag); len(values) > 0 && !slices.Equal(values, []string{flag.DefValue}) {
			given[flag.Name] = values
		}
	})
	return given
}

// several returns the flags of each chart, or nil if there are fewer than two.
func (c *chartFlag) several() []flagValues {
	if c.earlier == nil {
		return nil
	}
	return append(slices.Clone(c.earlier), c.current())
}

func valuesOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return slices.Clone(list.GetSlice())
	}
	return []string{flag.Value.String()}
}

func chartFlagOf(cmd *cobra.Command) *chartFlag {
	return cmd.Flags().Lookup("chart").Value.(*chartFlag)
}
