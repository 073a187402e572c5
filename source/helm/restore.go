package helm

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A shorter random value would be found in the output by chance.
const shortestTraceable = 6

// An outputText is a text in the output, under some layers of base64.
type outputText struct {
	document *document
	leaf     leaf
	depth    int
	text     string
}

// A liveMatch says which parts of a random value are in the output, and what the cluster
// has in their place. A value that is not there is empty.
type liveMatch struct {
	shown []bool
	live  []string
}

// restoreLive marks the random values that can be traced, and gives them their live values
// where those still do the job.
func restoreLive(calls []*randomCall, output []*document, live liveObjects, now time.Time) error {
	outputs := outputTexts(output)
	matches := map[*randomCall]liveMatch{}
	for _, d := range calls {
		s, err := matchLive(d, outputs, live)
		if err != nil {
			return err
		}
		matches[d], d.traced = s, slices.Contains(s.shown, true)
	}
	traceInputs(calls)
	kept := chooseKept(calls, matches, now)
	for _, d := range calls {
		ca := issuerOf(d, calls)
		d.detached = kept[ca] != nil && matches[ca].live[1] == ""
	}
	for d, parts := range kept {
		d.parts, d.kept = parts, true
	}
	return nil
}

// outputTexts puts Secrets first: where live objects disagree, pods use the Secret.
func outputTexts(output []*document) []outputText {
	var secrets, others []outputText
	for _, d := range output {
		list := &others
		if d.object().GetKind() == "Secret" {
			list = &secrets
		}
		for _, l := range leaves(d.object().Object) {
			if text, ok := l.value.(string); ok && !l.isPodAnnotation() {
				for depth, layer := range layers(text) {
					*list = append(*list, outputText{d, l, depth, layer})
				}
			}
		}
	}
	return append(secrets, others...)
}

func matchLive(d *randomCall, outputs []outputText, live liveObjects) (liveMatch, error) {
	s := liveMatch{make([]bool, len(d.parts)), make([]string, len(d.parts))}
	for i, part := range d.parts {
		// An object with a random name has no live one to be compared with.
		inName := func(at outputText) bool { return at.leaf.isName() && strings.Contains(at.text, part) }
		if len(part) < shortestTraceable || slices.ContainsFunc(outputs, inName) {
			continue
		}
		core := strings.TrimSuffix(part, "\n") // templates trim a certificate
		for _, at := range outputs {
			if s.live[i] != "" || !strings.Contains(at.text, core) {
				continue
			}
			object, err := live(at.document)
			if err != nil {
				return s, err
			}
			s.shown[i] = true
			if text, _ := at.leaf.live(object).(string); at.depth < len(layers(text)) {
				s.live[i] = counterpart(part, at.text, layers(text)[at.depth])
			}
		}
	}
	return s, nil
}

// traceInputs extends tracing to the CAs and keys that are not in the output
// themselves, so that what was made from them need not be made again.
func traceInputs(calls []*randomCall) {
	for i, d := range slices.Backward(calls) {
		for _, earlier := range calls[:i] {
			earlier.traced = earlier.traced || d.traced && slices.Contains(d.inputs, earlier.parts[0])
		}
	}
}

var pemBlock = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]+-----.*?-----END [A-Z ]+-----`)

// counterpart returns what stands in live where part stands in text, or "".
func counterpart(part, text, live string) string {
	if text == part {
		return live
	}
	if block := pemBlock.FindString(part); block != "" {
		i, blocks := slices.Index(pemBlock.FindAllString(text, -1), block), pemBlock.FindAllString(live, -1)
		if i < 0 || i >= len(blocks) {
			return ""
		}
		return blocks[i] + "\n"
	}
	before, after, _ := strings.Cut(text, part)
	// The text around it may have been edited, so less and less of it is asked for.
	for size := len(before); size > 0 || before == ""; size = min(size-1, 64) {
		start := followContext(before, before[len(before)-size:], text, live)
		if end := start + len(part); start >= 0 && end <= len(live) && !strings.Contains(live[start:end], "\n") &&
			cmp.Or(live[end:], "\n")[0] == cmp.Or(after, "\n")[0] {
			return live[start:end]
		}
		if size == 0 {
			break
		}
	}
	return ""
}

// followContext returns the offset in live after the same occurrence of context
// that before ends with, or -1 if the two texts do not have it equally often.
func followContext(before, context, text, live string) int {
	if context == "" {
		return 0
	}
	if strings.Count(text, context) != strings.Count(live, context) {
		return -1
	}
	pieces := strings.SplitAfterN(live, context, strings.Count(before, context)+1)
	return len(live) - len(pieces[len(pieces)-1])
}
