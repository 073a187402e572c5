package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/platform"
)

// A planFile is a saved plan, with the flags that lead to its sources and shape its run.
type planFile struct {
	slipway.SavedPlan
	Flags map[string][]string `json:"flags"`
	// Charts holds the flags of each chart in place of Flags, if there are several.
	Charts []flagValues `json:"charts,omitempty"`
	// Withheld names the flags of which a value was left out, since it may be secret.
	Withheld []string `json:"withheld,omitempty"`
	// Bundles holds the plan of each bundle in place of SavedPlan, if the plan is for a slipway.yaml.
	Bundles []*slipway.SavedPlan `json:"bundles,omitempty"`
}

// unsavedFlags are about one invocation of plan or apply, and not about the run that is planned.
// The plan holds the health checks themselves.
var unsavedFlags = []string{"all", "backup", "exit-code", healthFlag, "help", "offline", "out", "output", "plan", "timeout"}

// savedFlag returns one of a command's flags that a plan file may hold, or nil. The cluster is always the caller's choice.
func savedFlag(cmd *cobra.Command, name string) *pflag.Flag {
	if name == "namespace" || name == "state-namespace" || cmd.LocalNonPersistentFlags().Lookup(name) != nil && !slices.Contains(unsavedFlags, name) {
		return cmd.Flags().Lookup(name)
	}
	return nil
}

func (a *app) savePlan(cmd *cobra.Command, path string, saved *slipway.SavedPlan) error {
	namespace, err := a.connection.namespace()
	if err != nil {
		return err
	}
	file := planFile{SavedPlan: *saved}
	file.recordFlags(cmd)
	file.Flags["namespace"] = []string{namespace}
	if err := writePlan(path, file, saved); err != nil {
		return err
	}
	for _, name := range file.Withheld {
		fmt.Fprintf(a.err.Out, "The plan leaves out a value of --%s that may be secret. Give %s to apply again.\n", name, file.wanted("it"))
	}
	return nil
}

// A platformPlanFile is what is written of a planFile for the bundles of a slipway.yaml.
type platformPlanFile struct {
	Format  int                  `json:"format"`
	Bundles []*slipway.SavedPlan `json:"bundles"`
	Flags   flagValues           `json:"flags"`
}

// savePlatformPlan withholds no flag, since the sources and their values are in the file.
func savePlatformPlan(cmd *cobra.Command, path string, saved []*slipway.SavedPlan) error {
	file := platformPlanFile{Format: event.SavedPlanFormat, Bundles: saved, Flags: flagValues{"config": {platform.DefaultFile}}}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if savedFlag(cmd, flag.Name) != nil {
			file.Flags[flag.Name] = valuesOf(flag)
		}
	})
	return writePlan(path, file, saved...)
}

func writePlan[T planFile | platformPlanFile](path string, file T, plans ...*slipway.SavedPlan) error {
	for _, saved := range plans {
		if saved.Cluster == "" && slices.ContainsFunc(saved.Writes, func(w event.SavedWrite) bool { return w.Object.Kind == "Secret" && w.After != "" }) {
			return errors.New("cannot save a plan that writes a Secret: you need permission to get the Namespace kube-system or the state namespace, because its UID salts the Secret's hash in the plan")
		}
	}
	data, err := json.MarshalIndent(file, "", "  ")
	if err == nil {
		err = os.WriteFile(path, append(data, '\n'), 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot save the plan: %w", err)
	}
	return nil
}

func (f *planFile) isWhole() bool {
	plans := f.Bundles
	if len(plans) == 0 {
		plans, f.Bundles = []*slipway.SavedPlan{&f.SavedPlan}, nil
	}
	return !slices.ContainsFunc(plans, func(p *slipway.SavedPlan) bool { return p == nil || p.Format == 0 || p.Bundle == "" || p.Writes == nil })
}

// recordFlags stores the command's flags, without the values that may be secret.
func (f *planFile) recordFlags(cmd *cobra.Command) {
	charts := chartFlagOf(cmd)
	f.Flags, f.Charts = flagValues{}, charts.several()
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if savedFlag(cmd, flag.Name) != nil && (f.Charts == nil || charts.flags.Lookup(flag.Name) == nil) {
			f.Flags[flag.Name] = valuesOf(flag)
		}
	})
	for _, flags := range append([]flagValues{f.Flags}, f.Charts...) {
		for name, values := range flags {
			reveals := func(value string) bool {
				// In a literal, a comma or a space does not end the value.
				return f.Reveals(value) || name == "set-literal" && f.Reveals(strings.NewReplacer(",", "", " ", "").Replace(value))
			}
			if flags[name] = slices.DeleteFunc(slices.Clone(values), reveals); len(flags[name]) < len(values) {
				f.Withheld = append(f.Withheld, name)
			}
		}
	}
	f.Withheld = slices.Compact(slices.Sorted(slices.Values(f.Withheld)))
}

// wanted says what has to be typed again for a withheld value. Among several charts, it would be unclear which it is for.
func (f *planFile) wanted(value string) string {
	if f.Charts != nil {
		return value + ", and every --chart with its flags,"
	}
	return value
}

// restoreCharts gives the command the file's charts, unless it has been given its own.
func (f *planFile) restoreCharts(cmd *cobra.Command) (err error) {
	charts := chartFlagOf(cmd)
	if f.Charts == nil || cmd.Flags().Changed("chart") {
		return nil
	}
	for name := range charts.current() {
		return fmt.Errorf("the plan has several charts, so --%s needs every --chart with its flags", name)
	}
	for _, flags := range f.Charts {
		err = cmp.Or(err, charts.flags.Set("chart", strings.Join(flags["chart"], "")))
		delete(flags, "chart")
		for name, values := range flags {
			for _, value := range values {
				err = cmp.Or(err, charts.flags.Set(name, value))
			}
		}
	}
	return err
}

// loadPlan reads a plan file, and gives the command those of its flags that were not typed.
// Typed values of --set and its like join the file's.
func loadPlan(cmd *cobra.Command, path string) (*planFile, error) {
	problem := func(message, fix string) error {
		return &slipway.InputError{Problems: []slipway.Cause{{ID: "bad-plan", File: path, Message: message, Fix: fix}}}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, problem("cannot read the plan: "+errors.Unwrap(err).Error(), "")
	}
	var file planFile
	text, _ := manifest.Text(data) // what is not text is no JSON either
	if err := json.Unmarshal(text, &file); err != nil || !file.isWhole() {
		return nil, problem("it is not a saved plan, or not a whole one", "name a file that plan --out wrote")
	}
	for _, name := range file.Withheld {
		if !cmd.Flags().Changed(name) {
			return nil, problem(fmt.Sprintf("the plan leaves out a value of --%s that may be secret", name), "pass "+file.wanted("--"+name)+" as it was passed to plan")
		}
	}
	if err := file.restoreCharts(cmd); err != nil {
		return nil, problem(err.Error(), "")
	}
	for name, values := range file.Flags {
		flag := savedFlag(cmd, name)
		if flag == nil {
			return nil, problem(fmt.Sprintf("the plan was made with --%s, which apply does not take from a file", name), "make the plan with this release of Slipway")
		}
		if list, ok := flag.Value.(pflag.SliceValue); ok && flag.Changed && strings.HasPrefix(name, "set") {
			err = list.Replace(append(values, list.GetSlice()...))
		} else if !flag.Changed {
			for _, value := range values {
				err = cmp.Or(err, cmd.Flags().Set(name, value))
			}
		}
		if err != nil {
			return nil, problem(err.Error(), "")
		}
	}
	return &file, nil
}
