package helm

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// keepLive gives unstable fields their live values. A field that has none takes
// it from another that was rendered from the same value, so that the two agree.
func keepLive(pairs []unstable, live liveObjects) error {
	var open []leaf
	var oldAndNew []string
	for _, p := range pairs {
		for _, l := range slices.DeleteFunc(p.differences(), leaf.isPodAnnotation) {
			object, err := live(p.document)
			if err != nil {
				return err
			}
			if value := l.live(object); isAnotherRender(value, l.value, l.in(p.again.object().Object)) {
				l.set(value)
				oldAndNew = appendLayers(oldAndNew, l.value, value)
			} else {
				open = append(open, l)
			}
		}
	}
	replacer := strings.NewReplacer(oldAndNew...)
	for _, l := range open {
		if text, ok := l.value.(string); ok {
			l.set(replaceUnderLayers(text, replacer))
		}
	}
	return nil
}

func appendLayers(oldAndNew []string, rendered, live any) []string {
	from, to := layers(fmt.Sprint(rendered)), layers(fmt.Sprint(live))
	for i := range min(len(from), len(to)) {
		if len(from[i]) >= shortestTraceable {
			oldAndNew = append(oldAndNew, from[i], to[i])
		}
	}
	return oldAndNew
}

func replaceUnderLayers(text string, replacer *strings.Replacer) string {
	for depth, layer := range layers(text) {
		if replaced := replacer.Replace(layer); replaced != layer {
			for range depth {
				replaced = base64.StdEncoding.EncodeToString([]byte(replaced))
			}
			return replaced
		}
	}
	return text
}

var word = regexp.MustCompile(`[A-Za-z0-9+/._$-]+`)

// isAnotherRender holds if live has all that two renders have in common. If not,
// the user has changed something, and keeping live would lose that.
func isAnotherRender(live, a, b any) bool {
	if fmt.Sprintf("%T", live) != fmt.Sprintf("%T", a) || live == "" {
		return false
	}
	x, y, z := layers(fmt.Sprint(a)), layers(fmt.Sprint(b)), layers(fmt.Sprint(live))
	depth := min(len(x), len(y), len(z)) - 1
	for depth > 0 && (!isText(x[depth]) || !isText(y[depth])) {
		depth--
	}
	first, second, rest := word.FindAllString(x[depth], -1), word.FindAllString(y[depth], -1), word.FindAllString(z[depth], -1)
	removed, shared := len(first) == len(second) && len(rest) > len(first), false
	for _, w := range first {
		if !slices.Contains(second, w) {
			continue
		}
		i := slices.Index(rest, w)
		if i < 0 {
			return false
		}
		rest, shared = rest[i+1:], true
	}
	return !shared || !removed
}

func isText(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r == '\uFFFD' || r < '\t' })
}
