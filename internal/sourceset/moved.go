package sourceset

import (
	"regexp"
	"strings"

	"github.com/slipway-k8s/slipway/source/helm"
)

// Moved returns the set with each of its local paths replaced by what move returns.
// Where that is "", the source, the file of values or the patch is left out.
func (s Set) Moved(move func(path string) string) Set {
	local := func(path string) string {
		if strings.Contains(path, "://") {
			return path
		}
		return move(path)
	}
	s.Files, s.Kustomizations = movedPaths(s.Files, local), movedPaths(s.Kustomizations, local)
	s.Chart = movedChart(s.Chart, local)
	charts := s.Charts
	s.Charts = nil
	for _, chart := range charts {
		if chart = movedChart(chart, local); chart.Ref != "" {
			s.Charts = append(s.Charts, chart)
		}
	}
	patches := s.Patches
	s.Patches = nil
	for _, patch := range patches {
		if patch.Path = local(patch.Path); patch.Path != "" {
			s.Patches = append(s.Patches, patch)
		}
	}
	if len(s.Files)+len(s.Kustomizations)+len(s.Charts)+len(s.Others) == 0 && s.Chart.Ref == "" && s.Repo.URL == "" {
		s.Patches = nil
	}
	return s
}

func movedPaths(paths []string, move func(string) string) (moved []string) {
	for _, path := range paths {
		if path = move(path); path != "" {
			moved = append(moved, path)
		}
	}
	return moved
}

// movedChart returns the zero Chart if the chart itself is left out.
func movedChart(c helm.Chart, move func(string) string) helm.Chart {
	// Any other Ref is a name in a repository.
	if c.Ref != "" && c.Repo == "" && holds(c.Ref, "") {
		if c.Ref = move(c.Ref); c.Ref == "" {
			return helm.Chart{}
		}
	}
	c.ValueFiles = movedPaths(c.ValueFiles, move)
	c.SetFile = movedAssignments(c.SetFile, move)
	return c
}

// The syntax of Helm's --set-file: KEY=PATH or KEY={PATH,PATH} between commas, where a backslash escapes any character.
var (
	fileAssignment = regexp.MustCompile(`((?:\\.|[^\\=,])+)=(?:\{((?:\\.|[^\\}])*)\}|((?:\\.|[^\\,])*))`)
	listItem       = regexp.MustCompile(`(?:\\.|[^\\,])+`)
	escaped        = regexp.MustCompile(`\\(.)`)
)

// movedAssignments leaves out an assignment that has no file left.
func movedAssignments(flags []string, move func(string) string) (moved []string) {
	for _, m := range fileAssignment.FindAllStringSubmatch(strings.Join(flags, ","), -1) {
		key, list, single := m[1], m[2], m[3]
		paths := strings.Join(movedPaths(listItem.FindAllString(list+single, -1), func(path string) string {
			return escapeForSet.Replace(move(escaped.ReplaceAllString(path, "$1")))
		}), ",")
		if paths != "" && list != "" {
			moved = append(moved, key+"={"+paths+"}")
		} else if paths != "" {
			moved = append(moved, key+"="+paths)
		}
	}
	return moved
}
