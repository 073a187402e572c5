package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/content"
)

// An indirectFile is one of .Files that was encrypted, or is a Git LFS pointer.
// It counts only if the templates use it: a chart's folder often holds the
// encrypted values of every environment, and pictures for its README.
type indirectFile struct {
	*common.File
	// secrets are the values that were decrypted, and err says why the content is not there.
	secrets []string
	err     error
}

// resolveFiles decrypts the values and .Files of sub, which is c or one of its
// dependencies. It refuses default values and templates whose content is not there.
func (c *loadedChart) resolveFiles(ctx context.Context, sub *chart.Chart, target source.Target) error {
	asFile := func(f *common.File) source.File {
		return source.File{Name: c.fileName(ctx, path.Join(sub.ChartFullPath(), f.Name)), Data: f.Data}
	}
	var errs []error
	for _, f := range sub.Raw {
		switch {
		case strings.HasPrefix(f.Name, "templates/"), f.Name == "values.schema.json":
			errs = append(errs, content.CheckFetched(asFile(f).Name, f.Data))
		case f.Name == "values.yaml" && !content.IsPlain(asFile(f)):
			var defaults userValues
			errs = append(errs, defaults.addFile(ctx, asFile(f), target))
			sub.Values, c.secrets = defaults.tree, append(c.secrets, defaults.decrypted...)
		}
	}
	for _, f := range sub.Files {
		// The files of crds/ are manifests, and are checked as such.
		isCRD := slices.ContainsFunc(sub.CRDObjects(), func(crd chart.CRD) bool { return crd.File == f })
		if isCRD || content.IsPlain(asFile(f)) {
			continue
		}
		plain, err := content.Of(ctx, target, asFile(f))
		if err == nil {
			f.Data = plain.Data
		}
		c.indirect = append(c.indirect, indirectFile{f, plain.Secrets, err})
	}
	for _, dependency := range sub.Dependencies() {
		errs = append(errs, c.resolveFiles(ctx, dependency, target))
	}
	return errors.Join(errs...)
}

// checkFiles refuses the indirect files that the templates use and whose content
// is not there, and notes the decrypted values of the others that they use.
// Helm does not say which files it reads, so a file is used if the chart renders
// differently without it.
func (r *renderer) checkFiles(ctx context.Context) error {
	files := r.chart.indirect
	if files == nil {
		return nil
	}
	known := results{}
	whole := r.renderWithout(ctx, nil, known)
	if r.renderWithout(ctx, files, known) == whole {
		return nil
	}
	var errs []error
	for i, f := range files {
		if r.renderWithout(ctx, files[i:i+1], known) != whole {
			r.values.decrypted, errs = append(r.values.decrypted, f.secrets...), append(errs, f.err)
		}
	}
	return errors.Join(errs...)
}

// blank stands in for a file. It is not empty, since templates take that for absent.
const blank = "slipway-blanked-file"

// parseUnlessBlank stands in for fromYaml and fromJson. Those hide their errors, so a
// file that does not parse would yield no values with its content or without.
func parseUnlessBlank(text string) (map[string]any, error) {
	if strings.Contains(text, blank) {
		return nil, errors.New(blank)
	}
	values := map[string]any{}
	if err := yaml.Unmarshal([]byte(text), &values); err != nil {
		return map[string]any{"Error": err.Error()}, nil //nolint:nilerr // as in Helm
	}
	return values, nil
}

// renderWithout returns the objects, or the error, that the chart renders to with
// some files blanked. Renders that share their known results differ in nothing else.
func (r *renderer) renderWithout(ctx context.Context, files []indirectFile, known results) string {
	for _, f := range files {
		defer func(data []byte) { f.Data = data }(f.Data)
		f.Data = []byte(blank)
	}
	out, err := r.render(ctx, r.chart.Chart, r.setting, known, template.FuncMap{"fromYaml": parseUnlessBlank, "fromJson": parseUnlessBlank})
	if len(known) == 0 {
		maps.Copy(known, out.results)
	}
	var text strings.Builder
	for _, d := range slices.DeleteFunc(out.documents, (*document).isUnusedHook) {
		text.WriteString(d.Text)
	}
	return fmt.Sprint(text.String(), err)
}
