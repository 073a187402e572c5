package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/sourceset"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

// sourceFlags are the flags that make up SOURCE.
type sourceFlags struct {
	sourceset.Set
	patches    []string
	substitute bool
}

func (s *sourceFlags) register(cmd *cobra.Command) {
	flags := pflag.NewFlagSet(sectionSource, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringArrayVarP(&s.Files, "filename", "f", nil, "read `PATH`: a file, directory, glob or URL, or - for standard input; can be repeated")
	flags.StringArrayVarP(&s.Kustomizations, "kustomize", "k", nil, "build the kustomization in `DIR`; can be repeated")
	flags.AddFlagSet(s.chartFlags())
	flags.Var((*single)(&s.Repo.URL), "git", "read the Git repository at `URL`: HTTPS, SSH or a local path")
	flags.Var((*single)(&s.Repo.Ref), "git-ref", "the branch, tag or commit `REF`, instead of the default branch")
	flags.StringArrayVar(&s.Repo.Paths, "git-path", nil, "read only `PATH` in the repository: manifests, a kustomization or a chart; can be repeated")
	flags.BoolVar(&s.substitute, "substitute", false, "replace ${VAR} and ${VAR:=default} from the environment")
	flags.BoolVar(&s.SOPS, "sops", false, "decrypt SOPS files in memory, with the sops program")
	patchFlag(flags, &s.patches)
	addSection(cmd, sectionSource, flags)
}

// chartFlags returns the flags that describe one chart.
func (s *sourceFlags) chartFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("chart", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Var(&chartFlag{sources: s, flags: flags}, "chart", "render a Helm `CHART`: a folder, an archive, a URL, oci://..., REPO/NAME, or a name in --repo; can be repeated, each followed by its own flags")
	flags.Var((*single)(&s.Chart.Repo), "repo", "the chart repository's `URL`")
	flags.Var((*single)(&s.Chart.Version), "version", "the chart's `VERSION` or a range, instead of the latest")
	flags.Var((*single)(&s.Chart.Release), "release", "the `NAME` of the chart's release, instead of the bundle's")
	flags.Var((*single)(&s.SHA256), "sha256", "the checksum, in `HEX`, of the chart's archive, or of the bundle's one URL under -f")
	chartOptionFlags(flags, &s.Chart)
	flags.BoolVar(&s.Chart.SkipCRDs, "skip-crds", false, "neither apply nor prune the objects in the chart's crds/")
	flags.Var((*single)(&s.Chart.KubeVersion), "kube-version", "the `VERSION` of Kubernetes that the chart sees, instead of the cluster's")
	flags.StringSliceVar(&s.Chart.APIVersions, "api-versions", nil, "an `API` that the chart sees besides the cluster's, as GROUP/VERSION[/KIND]; can be repeated")
	flags.BoolVar(&s.Chart.Rotate, "rotate-generated", false, "replace the passwords, keys and certificates that the chart has generated")
	return flags
}

func patchFlag(flags *pflag.FlagSet, paths *[]string) {
	flags.StringArrayVar(paths, "patch", nil, "change the objects with `FILE`: strategic merge patches, or the patches list of a kustomization; can be repeated")
}

func patchesAt(paths []string) (patches []kustomize.Patch) {
	for _, path := range paths {
		patches = append(patches, kustomize.Patch{Path: path, File: "--patch"})
	}
	return patches
}
