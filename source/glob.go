package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// readGlob matches one segment at a time, rather than through doublestar's own
// walk, so that links and unreadable folders fare as they do in a directory.
func readGlob(ctx context.Context, pattern string) ([]File, error) {
	name := NameOf(ctx, pattern)
	base, rest := doublestar.SplitPattern(filepath.ToSlash(pattern))
	segments := strings.FieldsFunc(rest, func(r rune) bool { return r == '/' })
	for _, segment := range segments {
		if !doublestar.ValidatePattern(segment) {
			return nil, fmt.Errorf("%s: no such file, and not a valid glob: close each [ and { before the next /", name)
		}
		if alternatives(segment) > maxAlternatives {
			return nil, fmt.Errorf("%s: the glob's braces give more than the limit of %d alternatives; use several globs", name, maxAlternatives)
		}
	}
	if strings.HasSuffix(rest, "/") {
		segments = append(segments, ".") // so that only folders match
	}
	base = filepath.FromSlash(base)
	if _, err := os.Stat(base); err != nil {
		return nil, fmt.Errorf("%s: the glob matches no file: %w", name, pathError(ctx, base, err))
	}
	w := newWalk()
	w.glob(ctx, base, segments)
	return w.result(ctx, name+": the glob matches no manifest file")
}

// maxAlternatives bounds a segment's combinations, each of which is tried on every name.
const maxAlternatives = 1024

// alternatives counts nested braces as if they stood side by side, which is never too few.
func alternatives(segment string) int {
	total, open := 1, []int{}
	for i := 0; i < len(segment) && total <= maxAlternatives; i++ {
		switch last := len(open) - 1; {
		case segment[i] == '\\':
			i++
		case segment[i] == '{':
			open = append(open, 1)
		case segment[i] == ',' && last >= 0:
			open[last]++
		case segment[i] == '}' && last >= 0:
			total, open = total*open[last], open[:last]
		}
	}
	return total
}

func (w *walk) glob(ctx context.Context, dir string, segments []string) {
	if len(segments) == 0 {
		w.directory(ctx, dir)
		return
	}
	if !w.firstVisit(ctx, dir, len(segments)) {
		return
	}
	switch segment, rest := segments[0], segments[1:]; segment {
	case ".", "..":
		w.glob(ctx, filepath.Join(dir, segment), rest)
	case "**":
		w.glob(ctx, dir, rest)
		for _, e := range w.list(ctx, dir) {
			if e.mode.IsDir() && !e.hidden() {
				w.glob(ctx, e.path, segments)
			}
		}
	default:
		for _, e := range w.list(ctx, dir) {
			if doublestar.MatchUnvalidated(segment, e.name) {
				w.matched(ctx, e, segment, rest)
			}
		}
	}
}

// matched takes a hidden folder, or a file of another extension, only when the
// segment spells out the dot or the ending.
func (w *walk) matched(ctx context.Context, e entry, segment string, rest []string) {
	switch {
	case e.mode.IsDir():
		if !e.hidden() || strings.HasPrefix(segment, ".") {
			w.glob(ctx, e.path, rest)
		}
	case len(rest) == 0 && (hasManifestExtension(e.name) || !strings.HasSuffix(segment, "*")):
		w.file(ctx, e)
	}
}
