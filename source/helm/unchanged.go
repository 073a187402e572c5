package helm

import (
	"bytes"
	"context"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/state"
)

// unchanged reports whether a record still is what the chart renders to. If nothing that the
// templates read has changed, that takes no render. If only the cluster or one of .Files has, the
// chart is rendered as it was then, to see whether that makes a difference.
func (r *renderer) unchanged(ctx context.Context, record *state.Chart) (bool, error) {
	was := record.Render
	if was == nil || record.Digest != r.inputDigest || !was.RenewAt.IsZero() && !time.Now().Before(was.RenewAt) {
		return false, nil
	}
	r.apis.declared = was.Reads.CRDs
	if same, err := r.readsTheSame(ctx, was.Reads); same || err != nil {
		return same, err
	}
	if was.IsInstall && was.Reads.Files != r.filesDigest && mayReadFilesOnUpgrade(r.chart.Chart) {
		return false, nil
	}
	if err := r.prepare(ctx); err != nil {
		return false, err
	}
	known := results{}
	for _, g := range was.Generated {
		known[g.CallID] = g
	}
	s := setting{revision: was.Revision, isInstall: was.IsInstall, now: was.Time, found: r.asRecorded(was.Reads.Lookups)}
	out, err := r.render(ctx, r.chart.Chart, s, known, nil)
	return err == nil && out.digest() == was.Output, context.Cause(ctx)
}

// mayReadFilesOnUpgrade finds a template whose use of .Files may not show in a render for an install, such as a migration's.
func mayReadFilesOnUpgrade(c *chart.Chart) bool {
	return slices.ContainsFunc(c.Dependencies(), mayReadFilesOnUpgrade) || slices.ContainsFunc(c.Templates, func(f *common.File) bool {
		return f != nil && bytes.Contains(f.Data, []byte(".Files")) && bytes.Contains(f.Data, []byte(".Release.Is"))
	})
}

func (r *renderer) readsTheSame(ctx context.Context, was state.Reads) (bool, error) {
	apis := r.apis.all()
	if was.Files != r.filesDigest || was.Versions != r.apis.versions() || was.AllAPIs != "" && was.AllAPIs != digestOf(apis) {
		return false, nil
	}
	for api, served := range was.APIs {
		if slices.Contains(apis, api) != served {
			return false, nil
		}
	}
	for _, before := range was.Lookups {
		now, err := r.lookUp(ctx, before.Query)
		if err != nil {
			return false, r.explain(ctx, err, nil)
		} else if now.split(r.ownedIn(before)).Outside != before.Outside {
			return false, nil
		}
	}
	return true, nil
}

// ownedIn is owns for the result of a recorded lookup.
func (r *renderer) ownedIn(l state.Lookup) func(*unstructured.Unstructured) bool {
	return func(object *unstructured.Unstructured) bool {
		return r.release.inBundle(object) || slices.ContainsFunc(l.Own, func(own map[string]any) bool {
			return keyOf(&unstructured.Unstructured{Object: own}, "") == keyOf(object, "")
		})
	}
}

// asRecorded returns a function for setting.found under which the bundle's own objects are as the recorded render saw them.
func (r *renderer) asRecorded(lookups []state.Lookup) func(lookup) map[string]any {
	return func(l lookup) map[string]any {
		i := slices.IndexFunc(lookups, func(before state.Lookup) bool { return before.Query == l.Query })
		if i < 0 {
			return l.found
		}
		objects := slices.DeleteFunc(itemsOf(l.found), r.ownedIn(lookups[i]))
		for _, own := range lookups[i].Own {
			objects = append(objects, &unstructured.Unstructured{Object: runtime.DeepCopyJSON(own)})
		}
		return l.with(objects)
	}
}
