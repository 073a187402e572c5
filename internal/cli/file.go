package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/platform"
)

// fileFlags choose the bundles of a slipway.yaml, in place of NAME.
type fileFlags struct {
	path, environment string
	only              []string
}

// fileTerms are the keys of the file that stand for the options of a source, which have no flags here.
var fileTerms = advice.Terms{
	advice.SOPS: "sops: true in the file", advice.Substitute: "substitute: true in the file",
	advice.Namespace: "the bundle's namespace in the file as", advice.TenantNamespace: "--state-namespace",
	advice.Chart: "chart", advice.Kustomize: "kustomize", advice.Files: "path", advice.Values: "valueFiles",
}

func (f *fileFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var((*single)(&f.path), "config", "work on the bundles of `FILE`; without NAME, the default is "+platform.DefaultFile)
	flags.Var((*single)(&f.environment), "env", "use the file's environment `NAME`, on one of the contexts that it lists")
	flags.StringSliceVar(&f.only, "only", nil, "work only on this `BUNDLE` of the file; can be repeated")
	completeFlag(cmd, "env", f.complete(func(_ *cobra.Command, file *platform.File) (names []string) {
		for _, e := range file.Environments {
			names = append(names, e.Name)
		}
		return names
	}))
	completeFlag(cmd, "only", f.complete(func(cmd *cobra.Command, file *platform.File) (names []string) {
		p, _ := file.Platform(cmd.Context(), f.environment)
		for _, b := range p.Bundles {
			names = append(names, b.Name)
		}
		return names
	}))
}

func (f *fileFlags) complete(words func(*cobra.Command, *platform.File) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		file, err := platform.Load(cmd.Context(), cmp.Or(f.path, platform.DefaultFile))
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return matching(words(cmd, file), typed)
	}
}

// given returns one of the flags that was typed, or "".
func (f *fileFlags) given(cmd *cobra.Command) string {
	return firstGiven(cmd.Flags(), "config", "env", "only")
}

// firstGiven returns the first of the named flags that was typed, with its dashes, or "".
func firstGiven(flags *pflag.FlagSet, names ...string) string {
	if at := slices.IndexFunc(names, flags.Changed); at >= 0 {
		return "--" + names[at]
	}
	return ""
}

// sourceGiven returns one of the source flags that was typed, or "".
func sourceGiven(cmd *cobra.Command) (name string) {
	section(cmd, sectionSource).VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = "--" + flag.Name
		}
	})
	return name
}

// args accepts either a bundle's name, or no name and no source.
func (f *fileFlags) args(cmd *cobra.Command, args []string) error {
	source := sourceGiven(cmd)
	switch flag := f.given(cmd); {
	case flag != "" && len(args) > 0:
		return fmt.Errorf("%s works on a file's bundles, and takes no NAME: to choose one of them, pass --only %s", flag, args[0])
	case flag != "" && source != "":
		return fmt.Errorf("%s cannot be used with %s: the file has the bundles' sources and their options", source, flag)
	case len(args) == 0 && source == "":
		return checkNotEmpty(cmd.Flags(), "only")
	}
	return bundleName(0)(cmd, args)
}

// checkNotEmpty refuses a list flag that was given no item, as by an unset shell variable. Without one it would mean all.
func checkNotEmpty(flags *pflag.FlagSet, name string) error {
	if items, _ := flags.GetStringSlice(name); flags.Changed(name) && len(items) == 0 {
		return usagef("invalid --%s: it is empty", name)
	}
	return nil
}

// A selection is the part of a file that a command works on. It has to be closed.
type selection struct {
	slipway.Platform
	options slipway.PlatformOptions
	file    *platform.File
	// client is nil if the command needs no access.
	client *slipway.Client
}

// Close removes the sources' temporary files, as far as it can.
func (s *selection) Close() { _ = s.file.Close() }

// loadFile loads the file at path, or with "" the one in the working folder.
func (a *app) loadFile(cmd *cobra.Command, path string) (*platform.File, error) {
	switch {
	case path == "" && !exists(platform.DefaultFile):
		return nil, usagef("the bundle's name is missing: %s; this folder has no %s", useLine(cmd), platform.DefaultFile)
	case *a.connection.kubectl.Namespace != "":
		return nil, usagef("--namespace has no effect without NAME: each bundle has its namespace in the file")
	}
	cmd.SetContext(advice.NewContext(cmd.Context(), fileTerms))
	return platform.Load(cmd.Context(), cmp.Or(path, platform.DefaultFile))
}

// selection loads the file, and connects to a context of the environment.
func (a *app) selection(cmd *cobra.Command, flags *fileFlags, timeout time.Duration, need access) (*selection, error) {
	file, err := a.loadFile(cmd, flags.path)
	if err != nil {
		return nil, err
	}
	s := &selection{file: file, options: slipway.PlatformOptions{Only: flags.only}}
	if s.Platform, err = file.Platform(cmd.Context(), flags.environment); err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(file.Environments, func(e platform.Environment) bool { return e.Name == flags.environment }); at >= 0 && need != noAccess {
		if err := a.useEnvironment(file.Environments[at], need); err != nil {
			return nil, err
		}
	}
	_ = a.err.Warnings(file.Warnings) // there is nowhere left to report that standard error is closed
	var suspended []string
	for _, b := range s.Bundles {
		if len(flags.only) > 0 && !slices.Contains(flags.only, b.Name) {
			continue
		}
		if s.options.Timeout = max(s.options.Timeout, b.Options.Timeout); b.Suspended {
			suspended = append(suspended, b.Name)
		}
	}
	if suspended != nil {
		a.note("Suspended in the file: " + strings.Join(suspended, ", "))
	}
	if cmd.Flags().Changed("timeout") {
		s.options.Timeout = timeout
	}
	s.client, err = a.connect(need)
	return s, err
}

// useEnvironment makes the app's connection one to a context of the environment.
func (a *app) useEnvironment(e platform.Environment, need access) error {
	if flag := firstGiven(a.connection.flags, "server", "cluster"); flag != "" {
		return usagef("%s cannot be used with --env, which uses only the contexts that the environment lists", flag)
	}
	context, err := contextFor(e, *a.connection.kubectl.Context, a.connection.context(), need)
	if err != nil {
		return err
	}
	if a.connection = a.connection.inContext(context); len(e.Contexts) > 1 {
		a.note(fmt.Sprintf("The environment %s has %d contexts. This command is for %s alone.", e.Name, len(e.Contexts), context))
	}
	return nil
}

// contextFor chooses the context for an environment, given the one that was typed, if any, and the one that would be used otherwise.
func contextFor(e platform.Environment, typed, current string, need access) (string, error) {
	listed := strings.Join(e.Contexts, ", ")
	switch {
	case slices.Contains(e.Contexts, current), len(e.Contexts) == 0 && need != writeAccess:
		return current, nil
	case len(e.Contexts) == 0:
		return "", usagef("the environment %s lists no contexts, so Slipway does not know which cluster it may change: add the cluster's context under contexts in the file", e.Name)
	case typed != "":
		return "", usagef("the environment %s does not list the context %s; it lists %s", e.Name, typed, listed)
	case len(e.Contexts) == 1:
		return e.Contexts[0], nil
	}
	return "", usagef("the environment %s has several contexts, and the current one is not among them: pass --context with one of %s", e.Name, listed)
}

// override lays the flags of an apply over what the file says of each bundle.
func (s *selection) override(cmd *cobra.Command, flags slipway.ApplyOptions) {
	s.options.Backup = flags.Backup
	for i := range s.Bundles {
		o := &s.Bundles[i].Options
		if cmd.Flags().Changed("wait") {
			o.Wait = flags.Wait
		}
		o.NoWaitFor = slices.Concat(o.NoWaitFor, flags.NoWaitFor)
		o.HealthCheckExprs = append(slices.DeleteFunc(o.HealthCheckExprs, func(own slipway.HealthCheck) bool {
			return slices.ContainsFunc(flags.HealthCheckExprs, func(c slipway.HealthCheck) bool { return c.APIVersion == own.APIVersion && c.Kind == own.Kind })
		}), flags.HealthCheckExprs...)
		for name, option := range map[string]*bool{
			"no-hooks": &o.NoHooks, "no-prune": &o.NoPrune, "allow-shrink": &o.AllowShrink, "allow-namespace-change": &o.AllowNamespaceChange,
			"allow-recreate": &o.AllowRecreate, "take-ownership": &o.TakeOwnership, "replace-crds": &o.ReplaceCRDs,
			"accept-data-loss": &o.AcceptDataLoss, "delete-data": &o.DeleteData, "rollback-on-failure": &o.RollbackOnFailure,
		} {
			if cmd.Flags().Changed(name) {
				*option, _ = cmd.Flags().GetBool(name) // each is a flag of applyFlags
			}
		}
	}
}
