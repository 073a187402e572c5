package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Many charts generate a password or a CA on each render. To keep them:
//
//  1. Render with new values, and record each call of a generator (generators.go).
//  2. Find where each value lands in the output (places.go).
//  3. Give each call the result of the earlier one whose value landed there (match.go)
//     or, if there is no record of one, what the cluster has there (recover.go).
//  4. Render again with those results. Whatever the chart derives from them, a caBundle
//     or a checksum, it derives itself, so all of it agrees.
//  5. Give up the results that no longer serve (valid.go), and render again.

// renderKeeping renders with the earlier values, and if fromCluster is true with those that the cluster holds.
func (r *renderer) renderKeeping(ctx context.Context, s setting, earlier []*call, fromCluster bool) (*rendering, error) {
	first, err := r.renderLocated(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(c *call) bool { return isDue(c.Result[0], time.Now()) })
	kept := keep(first, earlier, r.release.namespace)
	out := first
	// A second round finds the objects whose names the first has recovered.
	for round := range 2 {
		if fromCluster {
			recovered, err := r.recoverFor(ctx, out, kept, earlier)
			if err != nil {
				return nil, err
			} else if round > 0 && len(recovered) == 0 {
				break
			}
			maps.Copy(kept, recovered)
		}
		if out, err = r.renderValid(ctx, s, first, kept); err != nil {
			return nil, err
		}
		if !fromCluster || !slices.ContainsFunc(out.calls, (*call).isPublic) {
			break
		}
	}
	out.carry(earlier)
	return out, nil
}

// keep returns the earlier results that a render's calls are to have.
func keep(out *rendering, earlier []*call, namespace string) results {
	shown := map[*call]bool{}
	for i, c := range recorded(recordsOf(earlier), out.documents) {
		shown[earlier[i]] = c.places != nil
	}
	kept := results{}
	for c, before := range match(out.calls, earlier, namespace, func(c *call) bool { return shown[c] }) {
		if !c.isTrigger() {
			kept[c.CallID] = before.record()
		}
	}
	return kept
}

func recordsOf(calls []*call) (all []state.Call) {
	for _, c := range calls {
		all = append(all, c.record())
	}
	return all
}

// carry keeps the records of the earlier values that no call returned, and that the chart has read back with lookup.
func (out *rendering) carry(earlier []*call) {
	for _, c := range recorded(recordsOf(earlier), out.documents) {
		same := func(other *call) bool { return other.Result[0] == c.Result[0] }
		if c.places != nil && !slices.ContainsFunc(out.calls, same) {
			c.Number, out.calls = 0, append(out.calls, c)
		}
	}
}

// renderValid renders with the kept results, and gives up those that turn out not to serve. Each round gives up one at least.
func (r *renderer) renderValid(ctx context.Context, s setting, first *rendering, kept results) (*rendering, error) {
	known := r.withNewValues(first, kept)
	if !slices.ContainsFunc(first.calls, func(c *call) bool { _, isKept := kept[c.CallID]; return isKept || c.isPublic() }) {
		return first, nil
	}
	for range len(known) + 1 {
		out, err := r.renderLocated(ctx, s, known)
		unfit := []*call{out.keyless}
		if out.keyless == nil {
			if unfit = out.unfit(kept); err != nil || unfit == nil {
				return out, err
			}
		}
		known = out.results
		for _, c := range unfit {
			delete(known, c.CallID)
		}
	}
	return nil, fmt.Errorf("%s: the certificates that the chart generates do not match their private keys", r.chart.name)
}

// withNewValues adds the first render's results for the calls that keep none.
func (r *renderer) withNewValues(first *rendering, kept results) results {
	known := maps.Clone(kept)
	for _, c := range first.calls {
		if _, isKept := kept[c.CallID]; isKept {
			continue
		}
		g := c.Call
		switch {
		case c.isPublic():
			g.Result = r.predictable(c)
		case c.isSigned() && c.places == nil:
			g.Arguments = "" // nobody sees it, so it is no reason to replace a CA that cannot sign
		}
		known[c.CallID] = g
	}
	return known
}

// namesByTime holds for a call whose result names an object that stays in a cluster. Such a name,
// like that of a storage bucket, must differ between clusters, so it depends on the time of the render.
func (r *renderer) namesByTime(c *call) bool {
	return r.cluster.client != nil && c.isPublic() && !c.isTrigger()
}

// predictable returns a result for a call that names an object. It follows from the release, its revision
// and the time that a saved plan fixes, so that the plan names the same object as the run that carries it out.
func (r *renderer) predictable(c *call) []string {
	seed := fmt.Append(nil, r.release.name, r.release.namespace, r.setting.revision, c.CallID)
	if r.namesByTime(c) {
		seed = strconv.AppendInt(seed, r.setting.now.UnixNano(), 10)
	}
	random, text := rand.New(rand.NewChaCha8(sha256.Sum256(seed))), []byte(c.Result[0]) //nolint:gosec // a name is public
	if c.Function == "randInt" {
		least, _ := strconv.Atoi(c.inputs[0][0])
		limit, _ := strconv.Atoi(c.inputs[1][0])
		return []string{strconv.Itoa(least + random.IntN(limit-least))}
	}
	alphabet := strings.TrimSuffix(alphabets[c.Function], "-")
	if alphabet == "" {
		return c.Result
	}
	for i := range text {
		if text[i] != '-' {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
	}
	if c.Function == "uuidv4" {
		text[14], text[19] = '4', '8' // its version and variant
	}
	return []string{string(text)}
}

// unfit returns the calls whose results cannot stay: a certificate that cannot be used with its key or its CA where
// the output shows those, and the input of a checksum once the values that it stands for are new.
func (out *rendering) unfit(kept results) (unfit []*call) {
	isKept := func(c *call) bool { return slices.Equal(kept[c.CallID].Result, c.Result) }
	anyNew := slices.ContainsFunc(out.calls, func(c *call) bool { return c.places != nil && !isKept(c) && !c.isTrigger() && !c.isChecksum() })
	for _, c := range out.calls {
		if c.isChecksum() && isKept(c) && anyNew || !c.fitsOutput(out.calls) {
			unfit = append(unfit, c)
		}
	}
	return unfit
}

// recoverFor takes from the cluster the values of the calls that keep none so far. It also does for a random text whose
// length has changed, if the cluster's has that length: the recorded one is then from a run that never wrote it.
func (r *renderer) recoverFor(ctx context.Context, out *rendering, kept results, earlier []*call) (results, error) {
	resized := func(c *call) bool {
		g := kept[c.CallID]
		return strings.HasPrefix(c.Function, "rand") && g.Arguments != "" && g.Arguments != c.Arguments && len(g.Result[0]) != len(c.Result[0])
	}
	open := slices.DeleteFunc(slices.Clone(out.calls), func(c *call) bool {
		_, isKept := kept[c.CallID]
		return isKept && !resized(c) || c.isTrigger() && !r.previous.sameRevision
	})
	inUse := func(text string) bool {
		return slices.ContainsFunc(earlier, func(c *call) bool {
			return slices.ContainsFunc(c.forms, func(f form) bool { return f.text == text }) &&
				slices.ContainsFunc(slices.Collect(maps.Values(kept)), func(g state.Call) bool { return g.Result[0] == c.Result[0] })
		})
	}
	recovered, err := recoverValues(open, func(p place) ([]string, error) { return r.oldTexts(ctx, p) }, inUse)
	for _, c := range open {
		if g, found := recovered[c.CallID]; found && resized(c) && (len(g.Replaced) > 0 || len(g.Result[0]) != len(c.Result[0])) {
			delete(recovered, c.CallID)
		}
	}
	return recovered, err
}

// oldTexts returns what a place's field holds in the live object or, if that is gone, held before.
// For a name it returns those of the earlier objects of that kind.
func (r *renderer) oldTexts(ctx context.Context, p place) (texts []string, _ error) {
	o, key := p.document.object(), p.document.key(r.release.namespace)
	if p.inName() {
		for old := range r.previous.objects {
			if old.kind == key.kind && strings.HasPrefix(old.name, p.text[:p.from]) && strings.HasSuffix(old.name, p.text[p.to:]) {
				texts = append(texts, old.name)
			}
		}
		return slices.Sorted(slices.Values(texts)), nil
	}
	if key.name == "" || r.previous.declared(key, p.leaf) {
		return nil, nil
	}
	old, err := r.cluster.live(ctx, o.GroupVersionKind(), cmp.Or(o.GetNamespace(), r.release.namespace), key.name)
	if err != nil {
		return nil, fmt.Errorf("%s: the chart generates values for %s %s, and Slipway cannot read the current ones from the cluster to keep them: %w",
			manifest.Origin{File: r.chart.fileName(ctx, p.document.template), Line: p.document.Lines[0]}, key.kind, key.name, err)
	}
	if before := r.previous.objects[key]; len(old) == 0 && before != nil {
		old = before.object().Object
	}
	if text, ok := textOf(p.leaf.live(old)); ok && p.depth < len(layers(text)) {
		texts = []string{layers(text)[p.depth]}
	}
	return texts, nil
}
