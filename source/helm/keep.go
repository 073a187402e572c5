package helm

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// chooseKept returns the new parts of each random value that is to keep its live value.
// A CA is given up if a certificate that it signed cannot be kept: the live CA's
// key is mostly gone, and a new certificate needs one.
func chooseKept(calls []*randomCall, matches map[*randomCall]liveMatch, now time.Time) map[*randomCall][]string {
	matches = maps.Clone(matches)
	for {
		kept, lostCA := tryKeeping(calls, matches, now)
		if lostCA == nil {
			return kept
		}
		delete(matches, lostCA)
	}
}

func tryKeeping(calls []*randomCall, matches map[*randomCall]liveMatch, now time.Time) (kept map[*randomCall][]string, lostCA *randomCall) {
	kept = map[*randomCall][]string{}
	var replacements []string
	for _, d := range calls {
		ca := issuerOf(d, calls)
		inputs := make([]string, len(d.inputs))
		for i, input := range d.inputs {
			inputs[i] = strings.NewReplacer(replacements...).Replace(input)
		}
		s := matches[d]
		parts, ok := s.parts(d)
		hiddenCA := matches[ca].shown != nil && !matches[ca].shown[0]
		if ok && stillValid(d, parts, inputs, s, !hiddenCA, now) {
			kept[d] = parts
			for i, part := range parts {
				replacements = append(replacements, d.parts[i], part)
			}
		} else if d.traced && kept[ca] != nil && matches[ca].live[1] == "" {
			return nil, ca
		}
	}
	return kept, nil
}

// parts returns the live values, if there is one for each part in the output.
func (s liveMatch) parts(d *randomCall) ([]string, bool) {
	parts := slices.Clone(d.parts)
	for i, shown := range s.shown {
		if shown && s.live[i] == "" {
			return nil, false
		}
		parts[i] = cmp.Or(s.live[i], parts[i])
	}
	return parts, slices.Contains(s.shown, true)
}

func isSigned(d *randomCall) bool { return strings.HasPrefix(d.function, "genSignedCert") }

// issuerOf is nil unless d was signed by a CA that the chart made up too.
func issuerOf(d *randomCall, calls []*randomCall) *randomCall {
	for _, ca := range calls {
		if isSigned(d) && ca.parts[0] == d.inputs[1] {
			return ca
		}
	}
	return nil
}
