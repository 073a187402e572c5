package report

import (
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

// KindExport is the document of slipway export.
const KindExport Kind[Export] = "Export"

// An Export says what was written for another tool. Its paths are relative to its folder.
type Export struct {
	// Bundle is the bundle's name.
	Bundle string `json:"bundle"`
	// For names the tool.
	For string `json:"for"`
	// Dir is the folder that was written.
	Dir string `json:"dir"`
	// Stages lists each stage after those that it depends on.
	Stages []Stage `json:"stages"`
	// Omitted lists the objects that are in no file.
	Omitted []event.Object `json:"omitted"`
	// Written and Removed list the paths that changed.
	Written []string `json:"written"`
	Removed []string `json:"removed"`
	// Warnings say what was left out or changed, and what the tool will not do as Slipway does.
	Warnings []event.Cause `json:"warnings"`
}

// A Stage is a set of objects that the tool applies together.
type Stage struct {
	// Name identifies the stage in the export.
	Name string `json:"name"`
	// DependsOn names the stages that have to be ready first.
	DependsOn []string `json:"dependsOn"`
	// Objects are those that it applies.
	Objects []Placed `json:"objects"`
}

// Placed says which file holds an object.
type Placed struct {
	// Object is the exported object.
	Object event.Object `json:"object"`
	// Path is that of its file.
	Path string `json:"path"`
}

// Export writes the stages of an export, and what changed in its folder.
func (p Printer) Export(export *Export) error {
	return p.print(func(page *page) {
		var rows [][]span
		total := 0
		for _, stage := range export.Stages {
			var kinds tally
			for _, placed := range stage.Objects {
				kinds.add(placed.Object.Kind)
			}
			total += len(stage.Objects)
			rows = append(rows, []span{plain.of(stage.Name), plain.of(strings.Join(stage.DependsOn, ", ")), plain.of(kinds.nouns())})
		}
		page.table([]string{"STAGE", "AFTER", "OBJECTS"}, rows)
		page.gap()
		for _, path := range export.Removed {
			page.line(faint.of("removed "), plain.of(path))
		}
		page.warningsAndRefusals(export.Warnings, nil)
		page.text(markDone, plain.of(fmt.Sprintf("%s holds %s for %s: %s written, %d removed",
			export.Dir, count(total, "object"), export.For, count(len(export.Written), "file"), len(export.Removed))))
	})
}
