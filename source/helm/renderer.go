package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mitchellh/copystructure"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A renderer renders one chart with one set of values, as often as asked.
type renderer struct {
	reading
	chart    loadedChart
	previous previous
	release  ownRelease
	values   userValues
	apis     apiSet
	// inputDigest stands for the chart, its values and its options, and filesDigest for its .Files.
	inputDigest, filesDigest string
	// setting is that of the release's next revision.
	setting setting
	// context is what templates see as their dot. It is nil until prepare has been called.
	context common.Values
}

func (rd reading) release(chartName string) ownRelease {
	return ownRelease{name: cmp.Or(rd.options.Release, rd.target.Bundle, chartName), bundle: rd.target.Bundle, namespace: cmp.Or(rd.target.Namespace, "default"), stateNamespace: rd.target.StateNamespace}
}

// newRenderer loads the chart, and does no more than it takes to tell whether it has changed.
func (rd reading) newRenderer(ctx context.Context, p previous) (_ *renderer, err error) {
	r := &renderer{reading: rd, previous: p, values: rd.given}
	r.setting = setting{revision: p.revision + 1, isInstall: !p.installed, now: cmp.Or(rd.target.Now, time.Now()).Round(0).In(time.Local)}
	if r.values.tree = rd.options.over(rd.given.tree); r.usesHelmValues() {
		r.values.tree = rd.options.over(p.helmValues)
		p.restoreIntegers(r.values.tree)
	} else if p.record != nil && p.record.Render == nil && p.record.HasHelmValues && !rd.options.HasValues() {
		return nil, p.errHelmValuesLost()
	}
	if r.chart, err = rd.options.load(ctx, rd.target, r.values.tree); err != nil {
		return nil, err
	}
	if err := r.chart.resolveFiles(ctx, r.chart.Chart, rd.target); err != nil {
		return nil, err
	}
	r.values.decrypted = slices.Concat(r.values.decrypted, r.chart.secrets)
	r.release = rd.release(r.chart.Name())
	r.release.crds = sync.OnceValue(func() map[manifest.ID]bool { return kindsAndNames(r.chart.CRDObjects()) })
	r.inputDigest, r.filesDigest = rd.options.inputDigest(r.chart.Chart, r.values.tree, r.release)
	if err := chartutil.ProcessDependencies(r.chart.Chart, r.values.tree); err != nil {
		return nil, fmt.Errorf("%s: %w", r.chart.name, r.masked(err))
	}
	if r.apis.Capabilities, err = rd.options.capabilities(r.cluster); err != nil {
		return nil, fmt.Errorf("%s: %w", r.chart.name, err)
	}
	return r, nil
}

func (r *renderer) usesHelmValues() bool {
	return !r.options.HasValues() && len(r.previous.helmValues) > 0
}

// over returns a copy of values, laid over the caller's defaults.
func (c Chart) over(values map[string]any) map[string]any {
	merged, _ := copystructure.Must(copystructure.Copy(loader.MergeMaps(c.Defaults, values))).(map[string]any)
	return merged
}

// prepare checks the chart against the cluster and its values, and makes what templates see.
func (r *renderer) prepare(ctx context.Context) error {
	if r.context != nil {
		return nil
	}
	if err := r.makeContext(ctx); err != nil {
		return fmt.Errorf("%s: %w", r.chart.name, err)
	}
	return nil
}

func (r *renderer) makeContext(ctx context.Context) (err error) {
	c := r.chart
	if err := r.checkKubeVersion(); err != nil {
		return err
	}
	r.apis.declared, r.apis.listed = apisOf(declaredResources(r.options.crds(c))), listsAPIs(c.Chart, r.values.tree)
	options := common.ReleaseOptions{Name: r.release.name, Namespace: r.release.namespace}
	if r.context, err = commonutil.ToRenderValuesWithSchemaValidation(c.Chart, r.values.tree, options, nil, true); err != nil {
		return r.masked(err)
	}
	merged, _ := r.context["Values"].(common.Values)
	faults, err := checkSchemas(ctx, c.Chart, merged, nil)
	if faults != nil {
		return fmt.Errorf("the values do not match the chart's schema:\n  %s", strings.Join(faults, "\n  "))
	}
	return err
}
