package cli

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/export"
	"github.com/slipway-k8s/slipway/internal/export/folder"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// defaultExport is the folder of an export that has no name.
const defaultExport = "export"

func (f *exportFlags) register(cmd *cobra.Command) {
	f.sources.register(cmd)
	flags, sync := cmd.Flags(), &f.options.Sync
	tool := choice[export.Tool]{&f.options.For, []export.Tool{export.Flux, export.ArgoCD, export.ConfigSync}}
	flags.Var(tool, "for", "the tool to write for")
	completeFlag(cmd, "for", cobra.FixedCompletions(tool.words(), cobra.ShellCompDirectiveNoFileComp))
	flags.Var((*single)(&f.dir), "output-dir", "write into `DIR`, instead of ./NAME or ./"+defaultExport)
	choiceFlag(cmd, &f.options.Secrets, "secrets", "", "what to do with Secrets that hold values: stop, leave them out, or write them in plain text",
		export.RefuseSecrets, export.OmitSecrets, export.WriteSecrets)
	flags.BoolVar(&f.force, "force", false, "overwrite edited or unrelated files, move objects that may hold data to another stage, and write a Namespace that a neighbouring export also has")
	flags.BoolVar(&f.plan.NoHooks, "no-hooks", false, "leave out a chart's Helm hooks")
	flags.StringSliceVar(&f.plan.NoWaitFor, "no-wait-for", nil, "flux: give `KIND[/NAME]` no health check; can be repeated")
	f.health.register(cmd, "flux: give the Kustomizations the healthCheckExprs in `FILE`")
	flags.Var((*single)(&sync.Path), "sync-path", "flux, argocd: the folder's `PATH` in its repository, instead of that in the enclosing clone")
	flags.Var((*single)(&sync.Namespace), "sync-namespace", "flux, argocd: the `NAMESPACE` of the Kustomizations or the Application, instead of flux-system or argocd")
	flags.Var((*single)(&f.fluxSource), "sync-source", "flux: the source's `[KIND/]NAME`, instead of GitRepository/flux-system")
	flags.Var((*single)(&sync.URL), "sync-url", "argocd: the repository's `URL`, instead of the enclosing clone's origin")
	flags.Var((*single)(&sync.Ref), "sync-ref", "argocd: the branch, tag or commit `REF` to follow, instead of HEAD")
	timeoutFlag(cmd, &f.timeout)
}

// complete checks the flags, and fills in those that were not given.
func (f *exportFlags) complete(cmd *cobra.Command, args []string) (err error) {
	if err := cmp.Or(f.checkTool(cmd), f.checkSync()); err != nil {
		return err
	}
	f.plan.Operation, f.plan.Wait = plan.Install, slipway.WaitAll
	if _, err = wiring.ParsePatterns(f.plan.NoWaitFor); err != nil {
		return usagef("invalid --no-wait-for: %w", err)
	}
	if f.plan.HealthCheckExprs, err = f.health.read(); err != nil {
		return err
	}
	name := strings.Join(args, "")
	f.dir = cmp.Or(f.dir, name, defaultExport)
	dir, err := filepath.Abs(f.dir)
	if err != nil {
		return err
	}
	f.target.Name = cmp.Or(name, folder.OwnerOf(dir).Bundle, asLabel(chartName(f.sources.Chart.Ref)), asLabel(filepath.Base(dir)), defaultExport)
	f.target.StateNamespace, f.target.ForArgoCD = slipway.DefaultStateNamespace, f.options.For == export.ArgoCD
	for _, label := range []struct{ what, value string }{
		{"bundle name", f.target.Name}, {"namespace", f.target.Namespace}, {"namespace", cmp.Or(f.options.Sync.Namespace, "default")},
	} {
		if len(validation.IsDNS1123Label(label.value)) > 0 {
			return usagef("%q is not a valid %s: use at most 63 lower-case letters, digits and inner hyphens", label.value, label.what)
		}
	}
	f.locate(dir)
	return f.checkApart(dir)
}

// checkApart keeps the next export from reading this one, and so from keeping what the source has dropped.
func (f *exportFlags) checkApart(dir string) error {
	for _, source := range f.sources.Files {
		top, _ := filepath.Abs(source) // the working directory has just been read
		below, err := filepath.Rel(top, dir)
		// A source's hidden folders are not read.
		hidden := below != "." && strings.Contains("/"+filepath.ToSlash(below), "/.")
		if info, absent := os.Stat(source); absent == nil && info.IsDir() && err == nil && filepath.IsLocal(below) && !hidden {
			return usagef("the export's folder %s is within its source %s: pass an --output-dir outside that", f.dir, source)
		}
	}
	return nil
}

func (f *exportFlags) checkTool(cmd *cobra.Command) error {
	if f.options.For == "" {
		return usagef("no tool is given: pass --for flux, argocd or config-sync")
	}
	flux, argo := f.options.For == export.Flux, f.options.For == export.ArgoCD
	for _, rule := range []struct {
		flag string
		fits bool
	}{{"no-wait-for", flux}, {healthFlag, flux}, {"sync-source", flux}, {"sync-url", argo}, {"sync-ref", argo}, {"sync-path", flux || argo}, {"sync-namespace", flux || argo}} {
		if cmd.Flags().Changed(rule.flag) && !rule.fits {
			return usagef("--%s has no effect with --for %s", rule.flag, f.options.For)
		}
	}
	return nil
}

func (f *exportFlags) checkSync() error {
	sync := &f.options.Sync
	kind, name, qualified := strings.Cut(f.fluxSource, "/")
	if !qualified {
		kind, name = "", kind
	}
	sync.SourceKind, sync.SourceName = kind, name
	switch {
	case qualified && !slices.Contains([]string{"GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"}, kind):
		return usagef("invalid --sync-source: its kind must be GitRepository, OCIRepository, Bucket or ExternalArtifact")
	case f.fluxSource != "" && len(validation.IsDNS1123Subdomain(name)) > 0:
		return usagef("invalid --sync-source: %q is not an object's name", name)
	case sync.Path != "" && !filepath.IsLocal(sync.Path):
		return usagef("invalid --sync-path: it must be relative to the top of the repository, and stay inside it")
	case withoutCredentials(sync.URL) != sync.URL:
		return usagef("invalid --sync-url: it must be a URL without credentials, since it is written into the export")
	}
	return nil
}

var (
	chartVersion = regexp.MustCompile(`([:@].*|-v?\d+\.\d+\.\d+.*|\.tgz)$`)
	notInLabel   = regexp.MustCompile(`[^a-z0-9]+`)
)

// chartName leaves the version out, so that the name outlasts an upgrade.
func chartName(ref string) string {
	ref, _, _ = strings.Cut(filepath.ToSlash(ref), "?")
	return chartVersion.ReplaceAllString(path.Base(ref), "")
}

func asLabel(name string) string {
	return strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(name), "-"), "-")
}
