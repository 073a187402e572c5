package helm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"text/template"
	"time"

	"github.com/mitchellh/copystructure"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// A setting is what may differ between the renders of one chart.
type setting struct {
	revision  int
	isInstall bool
	now       time.Time
	// found, if set, returns what templates see in place of a lookup's result.
	found func(lookup) map[string]any
}

// A rendering is the output of one render, with what it read.
type rendering struct {
	*recorder
	setting setting
	// text holds each template's output.
	text      map[string]string
	documents []*document
	lookups   []lookup
	asked     apiQuestions
	readClock bool
	// marked is true once the documents know their generated entries.
	marked bool
}

// render renders c, which is r's chart or a copy. Generators return the known results, and
// the given functions replace others. The rendering is never nil, and has no output after an error.
func (r *renderer) render(ctx context.Context, c *chart.Chart, s setting, known results, replaced template.FuncMap) (*rendering, error) {
	out := &rendering{recorder: newRecorder(known), setting: s}
	functions := r.functions(ctx, out)
	maps.Copy(functions, replaced)
	// Templates change their values, through set and merge.
	values, err := copystructure.Copy(r.context["Values"])
	if err != nil {
		return out, err
	}
	dot := maps.Clone(r.context)
	release, _ := dot["Release"].(map[string]any)
	release = maps.Clone(release)
	release["Revision"], release["IsInstall"], release["IsUpgrade"] = s.revision, s.isInstall, !s.isInstall
	dot["Values"], dot["Release"], dot["Capabilities"] = values, release, r.apis.forTemplates(&out.asked)
	text, err := fetch.Await(ctx, func() (map[string]string, error) {
		return engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, withTemplates(c, announce), dot)
	})
	if ctx.Err() != nil { // the render may still be running
		return &rendering{recorder: newRecorder(nil)}, fmt.Errorf("%s: %w", r.chart.name, context.Cause(ctx))
	}
	if err != nil {
		return out, r.explain(ctx, err, out.calls)
	}
	out.text, out.documents = text, documents(text, nil)
	return out, nil
}

// renderLocated also finds the generated values in the output.
func (r *renderer) renderLocated(ctx context.Context, s setting, known results) (*rendering, error) {
	out, err := r.render(ctx, r.chart.Chart, s, known, nil)
	locate(out.calls, out.documents)
	return out, err
}

// functions returns those that stand in for Helm's, and note in out what they are asked.
func (r *renderer) functions(ctx context.Context, out *rendering) template.FuncMap {
	functions := out.functions()
	functions["keys"], functions["values"] = sortedKeys, sortedValues
	functions["now"] = func() time.Time {
		out.readClock = true
		return out.setting.now
	}
	functions["lookup"] = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		query := state.Query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
		if i := slices.IndexFunc(out.lookups, func(l lookup) bool { return l.Query == query }); i >= 0 {
			return runtime.DeepCopyJSON(out.lookups[i].found), nil // templates can change a map
		}
		l, err := r.lookUp(ctx, query)
		if err != nil {
			return nil, err
		}
		if r.release.mark(l.found); out.setting.found != nil {
			l.found = out.setting.found(l)
		}
		out.lookups = append(out.lookups, l)
		return runtime.DeepCopyJSON(l.found), nil
	}
	return functions
}

// digest stands for the objects as the templates wrote them.
func (out *rendering) digest() string {
	text := maps.Clone(out.text)
	maps.DeleteFunc(text, func(template, _ string) bool { return isNotes(template) })
	return digestOf(text)
}

// sortedKeys and sortedValues replace functions whose order is random.
func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
