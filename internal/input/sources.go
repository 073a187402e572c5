package input

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/source"
)

// onlyComments matches a file whose objects have been commented out.
var onlyComments = regexp.MustCompile(`^(\s|---)*#.*(\s|---|#.*)*$`)

// sourcesOf describes the files that were parsed, each of which names its source.
func sourcesOf(files []source.File, parsed manifest.Bundle) *plan.Sources {
	described, yields := &plan.Sources{}, map[string]bool{}
	for _, skipped := range parsed.Skipped {
		if skipped.Reason == manifest.ForOtherTool {
			described.NotBuilt = append(described.NotBuilt, skipped)
		}
	}
	for i, count := range parsed.Counts {
		f := files[i]
		yields[f.Source] = yields[f.Source] || count > 0
		described.Omitted = append(described.Omitted, f.Omitted...)
		if count == 0 && f.Discovered && !onlyComments.Match(f.Data) {
			described.EmptyFiles = append(described.EmptyFiles, f.Name)
		}
	}
	for name, some := range yields {
		if !some {
			described.Empty = append(described.Empty, name)
		}
	}
	for _, chart := range ChartsOf(files) {
		if chart.Render != nil && chart.Render.IsInstall {
			described.Installs = append(described.Installs, chart.Release)
		}
	}
	slices.Sort(described.Empty)
	described.Bases = basesOf(files)
	return described
}

// basesOf returns plan.Sources.Bases, or nil if it would be empty. Two releases of
// one chart have files of the same name, whose basis then stands for all of them.
func basesOf(files []source.File) (bases map[string]string) {
	byName := map[string][]source.File{}
	for _, f := range files {
		byName[f.Name] = append(byName[f.Name], f)
	}
	for name, sameName := range byName {
		if !slices.ContainsFunc(sameName, func(f source.File) bool { return f.Basis != "" }) {
			continue
		}
		if bases == nil {
			bases = map[string]string{}
		}
		for _, f := range sameName {
			if bases[name] += f.Basis; f.Basis == "" {
				bases[name] += fmt.Sprintf("%x", sha256.Sum256(f.Data))
			}
		}
	}
	return bases
}

// ChartsOf returns the records of the charts that files were rendered from.
func ChartsOf(files []source.File) (charts []*source.Release) {
	for _, f := range files {
		if f.Release != nil && !slices.Contains(charts, f.Release) {
			charts = append(charts, f.Release)
		}
	}
	return charts
}

// droppedWarnings names the values of a Helm release that the given ones leave out.
func droppedWarnings(charts []*source.Release) (warnings []event.Cause) {
	for _, c := range charts {
		if len(c.Dropped) > 0 {
			warnings = append(warnings, event.Cause{
				ID: "values-dropped", Message: "the values that you gave replace those of Helm release " + c.Release + ", which also set " + strings.Join(c.Dropped, ", "),
				Fix: "add the ones that you still need, or give no values to keep all of the release's",
			})
		}
	}
	return warnings
}
