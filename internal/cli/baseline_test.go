package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/baseline"
)

func TestBaselineOfTheCommandLine(t *testing.T) {
	root := newApp("slipway", nil, io.Discard, io.Discard).root()
	promises := flagPromises("slipway", root.PersistentFlags())
	for _, cmd := range root.Commands() {
		promises = append(promises, commandPromises(cmd)...)
	}
	for meaning, code := range map[string]int{"done": exitOK, "failed": exitFailed, "usage": exitUsage, "pending": exitPending, "unchecked": exitUnchecked} {
		promises = append(promises, fmt.Sprintf("exit %d %s", code, meaning))
	}
	baseline.Check(t, "../../api/cli.txt", promises, *update)
}

func commandPromises(cmd *cobra.Command) []string {
	path := cmd.CommandPath()
	promises := append(flagPromises(path, cmd.LocalFlags()), path)
	for _, arg := range cmd.ValidArgs {
		promises = append(promises, fmt.Sprintf("%s takes [%s]", path, arg))
	}
	for _, sub := range cmd.Commands() {
		promises = append(promises, commandPromises(sub)...)
	}
	return promises
}

func flagPromises(path string, flags *pflag.FlagSet) (promises []string) {
	flags.VisitAll(func(f *pflag.Flag) {
		flag := path + " --" + f.Name
		promises = append(promises, flag)
		if !slices.Contains([]string{"", "false", "[]"}, f.DefValue) {
			promises = append(promises, flag+" defaults to "+f.DefValue)
		}
		// A choice's type lists its values, each of which is a promise of its own.
		if values := strings.Split(f.Value.Type(), "|"); len(values) > 1 {
			for _, value := range values {
				promises = append(promises, flag+" takes "+value)
			}
		}
		if f.Shorthand != "" {
			promises = append(promises, flag+" is -"+f.Shorthand)
		}
	})
	return promises
}
