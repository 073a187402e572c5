package helm

import (
	"context"
	"encoding/base64"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// rotates reports whether the user asks for new generated values.
func (r *renderer) rotates() bool {
	p, asked := r.previous, r.options.Rotation
	if r.options.Rotate && (!p.rotating || p.record.Digest != r.inputDigest) { // the same command again only finishes a rotation
		return true
	}
	if p.record != nil {
		return asked != "" && p.record.Render != nil && asked != p.record.Render.Rotation
	}
	return asked != "" && p.helm == nil && p.objects != nil // an install and a takeover only note the text
}

func (p previous) rotation() string {
	if p.record == nil || p.record.Render == nil {
		return ""
	}
	return p.record.Render.Rotation
}

// renderAnew renders a chart whose input has changed. It keeps the generated values, unless
// they are to be rotated or are certificates that near their end.
func (r *renderer) renderAnew(ctx context.Context, rotate bool) (*rendering, error) {
	if like := r.callsToRepeat(); like != nil && !rotate {
		return r.renderRepeating(ctx, like)
	}
	earlier := r.previous.calls()
	if rotate { // a name stays, since a volume claim under a new one would be empty
		earlier = slices.DeleteFunc(earlier, func(c *call) bool { return !c.isPublic() })
	}
	out, err := r.renderKeeping(ctx, r.setting, earlier, !rotate)
	if err != nil || !r.readsBack(out) {
		return out, err
	}
	if rotate || r.previous.rotating {
		return r.replaceReadBack(ctx, earlier, !rotate, func(*call) bool { return true })
	}
	if r.markGenerated(ctx, out); slices.ContainsFunc(out.certificates(), func(text string) bool { return isDue(text, time.Now()) }) {
		return r.replaceReadBack(ctx, out.calls, true, func(c *call) bool { return isPEM(c.Result[0]) })
	}
	return out, nil
}

// readsBack reports whether the chart has looked up an object of its own, as charts do to keep their values.
func (r *renderer) readsBack(out *rendering) bool {
	return slices.ContainsFunc(out.lookups, func(l lookup) bool { return slices.ContainsFunc(itemsOf(l.found), r.owns) })
}

// replaceReadBack gives new values to a chart that would read the old ones back. It renders as for a first install, which
// generates them, and then as usual, with lookup finding the chart's objects as if they had those values already.
func (r *renderer) replaceReadBack(ctx context.Context, earlier []*call, fromCluster bool, replaces func(*call) bool) (*rendering, error) {
	s := r.setting
	s.isInstall, s.found = true, r.editOwn(func(*unstructured.Unstructured) bool { return false })
	installed, err := r.renderKeeping(ctx, s, earlier, fromCluster)
	if err != nil {
		return nil, err
	}
	values := map[objectKey]map[string]any{}
	for _, c := range installed.calls {
		for _, p := range c.places {
			if key := p.document.key(r.release.namespace); replaces(c) && !p.inName() {
				if values[key] == nil {
					values[key] = map[string]any{}
				}
				values[key][p.leaf.entry()] = p.leaf.stored()
			}
		}
	}
	s = r.setting
	s.found = r.editOwn(func(object *unstructured.Unstructured) bool {
		for _, l := range leaves(object.Object) {
			if value, ok := values[keyOf(object, r.release.namespace)][l.entry()]; ok {
				l.set(value)
			}
		}
		return true
	})
	return r.renderKeeping(ctx, s, slices.Concat(installed.calls, earlier), fromCluster)
}

// editOwn returns a function for setting.found that has edit change each of the chart's own objects, or hide it by returning false.
func (r *renderer) editOwn(edit func(*unstructured.Unstructured) bool) func(lookup) map[string]any {
	return func(l lookup) map[string]any {
		return l.with(slices.DeleteFunc(itemsOf(l.found), func(item *unstructured.Unstructured) bool { return r.owns(item) && !edit(item) }))
	}
}

// stored returns the leaf's value as the server stores it.
func (l leaf) stored() any {
	if text, ok := l.value.(string); ok && l.path[0].key == "stringData" {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	return l.value
}

// certificates returns the generated ones that the output holds.
func (out *rendering) certificates() (all []string) {
	for _, c := range out.calls {
		if len(c.Result) == 2 && c.shows(0) {
			all = append(all, c.Result[0])
		}
	}
	for _, d := range out.documents {
		for _, name := range d.generated {
			for _, b := range pemBlocks(entries(d.object())[name]) {
				all = append(all, b.text)
			}
		}
	}
	return all
}

// renewAt returns when the first of those nears its end, or the zero time. One that does already and was
// not generated just now is someone else's, which the chart only copies and cannot renew.
func (out *rendering) renewAt(now time.Time) (first time.Time) {
	for _, text := range out.certificates() {
		own := slices.ContainsFunc(out.calls, func(c *call) bool { return c.Result[0] == text })
		if due := dueAt(text); !due.IsZero() && (own || due.After(now)) && (first.IsZero() || due.Before(first)) {
			first = due
		}
	}
	return first
}
