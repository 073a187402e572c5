package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/export"
	"github.com/slipway-k8s/slipway/internal/export/folder"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/source"
)

type exportFlags struct {
	health     healthFile
	sources    sourceFlags
	options    export.Options
	plan       plan.Options
	target     plan.Target
	dir        string
	fluxSource string
	force      bool
	timeout    time.Duration
}

func (a *app) exportCommand() *cobra.Command {
	var flags exportFlags
	cmd := &cobra.Command{
		Use:        "export [NAME] SOURCE... --for TOOL",
		GroupID:    groupInspect,
		SuggestFor: []string{"template", "render", "generate"},
		Short:      "Write a bundle and its order for Flux, Argo CD or Config Sync",
		Long: `Write a bundle into a folder, with the order that Slipway derives for it in another
tool's terms. It contacts no cluster.

Run it again to bring the folder up to date: it removes the files that it no longer
needs, and refuses to replace a file that it did not write or that was changed since.
Without NAME, the bundle is called as in the folder's last export, or else after the
chart or the folder.`,
		Example: `  # Folders and Kustomizations, with dependsOn and health checks
  slipway export -f cert-manager.yaml -f issuers.yaml --for flux --output-dir clusters/prod/cert-manager

  # An Application with sync waves, from a chart
  slipway export --chart oci://quay.io/jetstack/charts/cert-manager --set crds.enabled=true \
    -n cert-manager -f issuers.yaml --for argocd --output-dir addons/cert-manager`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return bundleName(0)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			// The kubeconfig's namespace has no say in files that others will share.
			flags.target.Namespace = cmp.Or(*a.connection.kubectl.Namespace, "default")
			if err := flags.complete(cmd, args); err != nil {
				return err
			}
			result, err := a.export(cmd.Context(), &flags)
			if err != nil {
				return err
			}
			return show(a, report.KindExport, result, a.out.Export)
		},
	}
	flags.register(cmd)
	a.outputFlag(cmd)
	return cmd
}

func (a *app) export(ctx context.Context, flags *exportFlags) (*report.Export, error) {
	sources, err := a.sources(&flags.sources)
	if err != nil {
		return nil, err
	}
	ctx, cancel := cluster.WithTimeout(ctx, flags.timeout)
	defer cancel()
	in, err := input.Read(ctx, sources, source.Target{Bundle: flags.target.Name, Namespace: flags.target.Namespace})
	if err != nil {
		return nil, asInputError(err)
	}
	redactor := in.Redactor()
	planner, p, err := engine.Offline(ctx, flags.target, in, flags.plan)
	if err != nil {
		return nil, asInputError(redactor.Error(err))
	}
	flags.options.Decrypted = in.Secrets
	if flags.options.For == export.ConfigSync && !flags.force {
		flags.options.Neighbours = flags.neighbours()
	}
	exported, err := export.Build(planner, p, flags.options)
	if refusal, ok := errors.AsType[export.Refusal](err); ok {
		return nil, &slipway.InputError{Problems: redactor.Causes(refusal)}
	}
	changes, err := flags.write(ctx, exported.Files)
	if err != nil {
		return nil, err
	}
	result := flags.result(exported, changes)
	result.Warnings = redactor.Causes(result.Warnings)
	terms.Fill(result.Warnings)
	return result, nil
}

func (f *exportFlags) neighbours() (all []export.Neighbour) {
	exports := folder.Neighbours(f.dir, string(f.options.For))
	for _, dir := range slices.Sorted(maps.Keys(exports)) {
		other := export.Neighbour{Dir: dir, Files: map[string][]byte{}}
		for _, path := range exports[dir] {
			name := filepath.Base(path)
			if other.Files[name] = nil; strings.HasPrefix(name, export.NamespaceFiles) {
				other.Files[name], _ = os.ReadFile(filepath.Join(dir, path)) // a file that is gone declares nothing
			}
		}
		all = append(all, other)
	}
	return all
}

func asInputError(err error) error {
	if problems, ok := errors.AsType[manifest.Problems](err); ok {
		return &slipway.InputError{Problems: input.Causes("bad-input", problems)}
	}
	return err
}

func (f *exportFlags) write(ctx context.Context, exported []export.File) (*folder.Changes, error) {
	files := make([]folder.File, len(exported))
	for i, file := range exported {
		content, err := file.Encode()
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		files[i] = folder.File{Path: file.Path, Content: content, Private: file.Secret, Pinned: file.Pinned}
	}
	changes, err := folder.Write(f.dir, folder.Owner{Bundle: f.target.Name, For: string(f.options.For)}, files, f.force)
	if conflicts, ok := errors.AsType[folder.Conflicts](err); ok {
		var problems []slipway.Cause
		for _, c := range conflicts {
			problems = append(problems, f.causeAt("folder-conflict", c.Path, c.Problem, c.Fix))
		}
		return nil, &slipway.InputError{Problems: problems}
	} else if err != nil {
		return nil, fmt.Errorf("writing %s: %w", f.dir, err)
	}
	return changes, nil
}

func (f *exportFlags) causeAt(id, path, predicate, fix string) slipway.Cause {
	return slipway.Cause{ID: id, Message: filepath.Join(f.dir, path) + " " + predicate, Fix: fix}
}

func (f *exportFlags) result(exported *export.Export, changes *folder.Changes) *report.Export {
	result := &report.Export{
		Bundle: f.target.Name, For: string(f.options.For), Dir: f.dir,
		Omitted: exported.Omitted, Written: changes.Written, Removed: changes.Removed, Warnings: exported.Warnings,
	}
	for _, stage := range exported.Stages {
		described := report.Stage{Name: stage.Name}
		for _, other := range stage.DependsOn {
			described.DependsOn = append(described.DependsOn, other.Name)
		}
		for _, placed := range stage.Objects {
			described.Objects = append(described.Objects, report.Placed(placed))
		}
		result.Stages = append(result.Stages, described)
	}
	result.Warnings = append(result.Warnings, f.folderWarnings(changes)...)
	return result
}

func (f *exportFlags) folderWarnings(changes *folder.Changes) []slipway.Cause {
	var warnings []slipway.Cause
	for _, path := range changes.Forced {
		warnings = append(warnings, f.causeAt("file-replaced", path, "was edited, or not written by an export, and --force has discarded its content", ""))
	}
	for _, path := range changes.Unmanaged {
		warnings = append(warnings, f.causeAt("file-foreign", path, "is not part of the export, and is left as it is", "add it to the source, or keep it outside the folder"))
	}
	if f.options.For == export.Flux && len(changes.Moved) > 0 {
		moved := slipway.Cause{
			ID: "stage-changed", Message: "objects move to another Kustomization, and Flux may delete them before it creates them again",
			Fix: "before you push, give the live objects the annotation kustomize.toolkit.fluxcd.io/prune=disabled",
		}
		for _, move := range changes.Moved {
			moved.Evidence = append(moved.Evidence, move.From+" -> "+move.To)
		}
		warnings = append(warnings, moved)
	}
	return warnings
}
