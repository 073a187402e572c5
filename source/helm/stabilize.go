package helm

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An unstable document is one that came out differently in a second render.
type unstable struct{ document, again *document }

// stabilize gives each field in which two renders differ a value that the next run
// will arrive at too.
func stabilize(output, again []*document, live liveObjects) error {
	pairs := pairUp(output, again)
	renameRandom(pairs)
	if err := keepLive(pairs, live); err != nil {
		return err
	}
	var errs []error
	for _, p := range pairs { // last, since it depends on the stabilized Secrets
		p.fixPodAnnotations(output)
		errs = append(errs, p.document.rewrite())
	}
	return errors.Join(errs...)
}

// pairUp passes over a template whose very objects depend on chance or the date.
func pairUp(output, again []*document) (pairs []unstable) {
	first, second := byTemplate(output), byTemplate(again)
	for _, template := range slices.Sorted(maps.Keys(first)) {
		if len(first[template]) != len(second[template]) {
			continue
		}
		for i, d := range first[template] {
			other := second[template][i]
			if d.Text != other.Text && d.object().GetKind() != "" && d.object().GetKind() == other.object().GetKind() {
				pairs = append(pairs, unstable{d, other})
			}
		}
	}
	return pairs
}

// differences returns the leaves that the second render has another value for.
func (p unstable) differences() []leaf {
	return slices.DeleteFunc(leaves(p.document.object().Object), func(l leaf) bool {
		other := l.in(p.again.object().Object)
		return other == nil || other == l.value
	})
}

// renameRandom gives an object with a random name, mostly a hook's Job, a fixed
// one, wherever that name appears.
func renameRandom(pairs []unstable) {
	var first, second []string
	for i, p := range pairs {
		if a, b := p.document.object().GetName(), p.again.object().GetName(); a != b && a != "" && b != "" {
			ordinal := i - slices.IndexFunc(pairs, func(q unstable) bool { return q.document.template == p.document.template })
			name := fixedName(a, b, fmt.Sprint(p.document.template, ordinal))
			first, second = append(first, a, name), append(second, b, name)
		}
	}
	for _, p := range pairs {
		replaceIn(p.document, first)
		replaceIn(p.again, second)
	}
}

// fixedName replaces each part between dashes in which two names differ.
func fixedName(a, b, seed string) string {
	parts, others, filler := strings.Split(a, "-"), strings.Split(b, "-"), digest([]byte(seed))
	for i, part := range parts {
		if i >= len(others) || part != others[i] {
			parts[i] = ("x" + filler)[:min(len(part), len(filler))]
		}
	}
	return strings.Join(parts, "-")
}

func replaceIn(d *document, oldAndNew []string) {
	replacer := strings.NewReplacer(oldAndNew...)
	for _, l := range leaves(d.object().Object) {
		if text, ok := l.value.(string); ok {
			l.set(replacer.Replace(text))
		}
	}
}

// fixPodAnnotations replaces a random checksum or time stamp, which is there to
// restart pods, with a checksum of the Secrets and ConfigMaps that they name.
// The live value would not do: the pods must restart when those change, also if
// an earlier run changed them and was then killed.
func (p unstable) fixPodAnnotations(output []*document) {
	for _, l := range p.differences() {
		if !l.isPodAnnotation() {
			continue
		}
		var used []any
		names := texts(p.document.object().Object["spec"])
		for _, d := range output {
			if o := d.object(); hasEntries(o.GetKind()) && slices.Contains(names, o.GetName()) {
				used = append(used, o.Object["data"], o.Object["stringData"], o.Object["binaryData"])
			}
		}
		encoded, _ := json.Marshal(used) // it came from JSON
		l.set(digest(encoded))
	}
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
