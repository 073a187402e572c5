package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/platform"
	"github.com/slipway-k8s/slipway/source"
)

const formatSARIF format = "sarif"

type checkFlags struct {
	sources sourceFlags
	file    fileFlags
	options slipway.CheckOptions
	crds    []string
	offline bool
	failOn  slipway.Severity
}

func (a *app) checkCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:        "check SOURCE... | --config FILE",
		GroupID:    groupInspect,
		SuggestFor: []string{"validate", "lint", "verify"},
		Short:      "Find what a release would break, whatever tool applies it",
		Long: `Check manifests before they are applied by Helm, Flux, Argo CD, kubectl or Slipway: their
fields, their webhooks and, with a cluster, what they would do to its CRDs and stored
objects. It only reads, and ignores who owns the objects. With no source, it checks the
bundles of slipway.yaml.

It exits 1 if it finds a fault, and 4 if it finds none but could not check everything.`,
		Example: `  # What would this upgrade break?
  helm template web ./web -n web --include-crds | slipway check -n web -f -

  # With no cluster at hand
  slipway check --offline -f manifests/ --crds cert-manager.yaml --kube-version 1.34

  # The bundles of slipway.yaml, as a comment for a pull request
  slipway check --env production -o markdown`,
		Args: flags.args,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := a.check(cmd, &flags)
			if err != nil {
				return errors.Join(err, a.printBadInput(err))
			}
			if err := a.printCheck(found); err != nil {
				return err
			}
			return findingsCode(found.Count(slipway.SeverityFault)+found.Count(flags.failOn) > 0, len(found.Unchecked) > 0)
		},
	}
	cmd.Flags().BoolVar(&flags.offline, "offline", false, "make only the checks that need no cluster, and contact none")
	cmd.Flags().StringArrayVar(&flags.crds, "crds", nil, "read more CRDs from `PATH`: a file, directory, glob or URL, or - for standard input; can be repeated")
	cmd.Flags().Var((*single)(&flags.options.KubeVersion), "kube-version", "check and render for this `VERSION` of Kubernetes, instead of the cluster's")
	flags.sources.register(cmd)
	flags.file.register(cmd)
	failOnFlag(cmd, &flags.failOn)
	timeoutFlag(cmd, &flags.options.Timeout)
	a.outputFlag(cmd, formatMarkdown, formatSARIF)
	return cmd
}

// args accepts no argument, and either sources or a file.
func (f *checkFlags) args(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) > 0 && exists(args[0]):
		return fmt.Errorf("unexpected argument %q: give each file its own -f, and put a glob in quotes", args[0])
	case len(args) > 0:
		return fmt.Errorf("unexpected argument %q: check needs no bundle name; pass --release for the name of a chart's release, or --only for a bundle of a file", args[0])
	case slices.Contains(f.crds, "-") && slices.Contains(f.sources.Files, "-"):
		return errors.New("standard input can be read only once, and - is given for both -f and --crds")
	case f.file.given(cmd) != "":
		return f.file.args(cmd, nil)
	case sourceGiven(cmd) == "" && !exists(platform.DefaultFile):
		return fmt.Errorf("no source is given: pass -f, -k, --chart, --git or --config; this folder has no %s", platform.DefaultFile)
	}
	return nil
}

func (a *app) check(cmd *cobra.Command, flags *checkFlags) (*slipway.CheckReport, error) {
	for _, path := range flags.crds {
		if path == "-" {
			flags.options.CRDs = append(flags.options.CRDs, source.Reader("stdin", a.stdin))
		} else {
			flags.options.CRDs = append(flags.options.CRDs, source.Path(path))
		}
	}
	if sourceGiven(cmd) == "" {
		return a.checkFile(cmd, flags)
	}
	bundle, err := a.bundle("", &flags.sources)
	if err != nil {
		return nil, err
	}
	if flags.offline {
		return slipway.CheckOffline(cmd.Context(), bundle, flags.options)
	}
	client, err := a.connection.client()
	if err != nil {
		return nil, err
	}
	return client.Check(cmd.Context(), bundle, flags.options)
}

func (a *app) checkFile(cmd *cobra.Command, flags *checkFlags) (*slipway.CheckReport, error) {
	s, err := a.selection(cmd, &flags.file, flags.options.Timeout, readAccess.unless(flags.offline))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if flags.options.Only = s.options.Only; flags.offline {
		return slipway.CheckPlatformOffline(cmd.Context(), s.Platform, flags.options)
	}
	return s.client.CheckPlatform(cmd.Context(), s.Platform, flags.options)
}

func (a *app) printCheck(found *slipway.CheckReport) error {
	switch a.format {
	case formatMarkdown:
		return report.CheckMarkdown(a.out.Out, found)
	case formatSARIF:
		for i, f := range found.Findings {
			found.Findings[i].Template = templateFile(f.Template)
		}
		return report.SARIF(a.out.Out, found, buildVersion().Version, inRepository)
	}
	return show(a, report.KindCheckReport, found, a.out.Check)
}

// printBadInput also puts a source that cannot be read on the pull request, where standard error is not shown.
func (a *app) printBadInput(err error) error {
	bad, ok := errors.AsType[*slipway.InputError](err)
	if !ok || a.format != formatMarkdown && a.format != formatSARIF {
		return nil
	}
	found := &slipway.CheckReport{Unchecked: []slipway.Gap{{What: "make the checks", Why: "the input cannot be used"}}}
	for _, problem := range bad.Problems {
		problem.ID = "bad-input"
		found.Findings = append(found.Findings, slipway.CheckFinding{Cause: problem, Severity: slipway.SeverityFault, Apply: "cannot use it either"})
	}
	return a.printCheck(found)
}

// templateFile returns the file in the working folder that Helm's name for a template stands for. That name starts with
// the chart's, and the chart may be the folder itself or lie up to two levels below it. If no one file fits, the name stays.
func templateFile(template string) string {
	_, inChart, _ := strings.Cut(template, "/")
	if !filepath.IsLocal(inChart) || strings.ContainsAny(template, `*?[\`) {
		return template
	}
	for _, pattern := range []string{template, inChart, "*/" + template, "*/*/" + template} {
		if files, _ := filepath.Glob(pattern); len(files) == 1 { // the pattern is valid
			return filepath.ToSlash(files[0])
		}
	}
	return template
}

// inRepository returns a file's path from the root of the Git checkout that holds it. Any other name stays as it is.
func inRepository(file string) string {
	path, err := filepath.Abs(file)
	if err != nil || !exists(path) {
		return filepath.ToSlash(file)
	}
	for root := filepath.Dir(path); root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			file, _ = filepath.Rel(root, path) // it lies below
			break
		}
	}
	return filepath.ToSlash(filepath.Clean(file))
}
