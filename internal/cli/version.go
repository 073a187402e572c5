package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/report"
)

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Long:    `Print the version of Slipway, and what it was built with.`,
		Example: `  slipway version -o json`,
		Args:    noArguments,
		RunE: func(*cobra.Command, []string) error {
			return show(a, report.KindVersion, new(buildVersion()), func(v *report.Version) error {
				_, err := fmt.Fprintf(a.out.Out, "slipway %s (%s, %s)\n", v.Version, v.Go, v.Platform)
				return err
			})
		},
	}
	a.outputFlag(cmd)
	return cmd
}

// `make dist` sets these through the linker.
var stampedVersion, stampedCommit string

// buildVersion falls back on what the go command noted of the module's tag or commit.
func buildVersion() report.Version {
	version := report.Version{Version: cmp.Or(stampedVersion, "devel"), Commit: stampedCommit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	info, ok := debug.ReadBuildInfo()
	if !ok || stampedVersion != "" {
		return version
	}
	version.Version = cmp.Or(strings.Trim(info.Main.Version, "()"), version.Version)
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			version.Commit = setting.Value
		}
	}
	return version
}
