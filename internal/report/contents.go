package report

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/event"
)

// The kinds of document about what a bundle holds.
const (
	KindManifest  Kind[Manifest]  = "Manifest"
	KindChartList Kind[ChartList] = "ChartList"
)

// A Manifest holds the objects of a revision, or those that sources render to.
type Manifest struct {
	// Bundle is the bundle's name.
	Bundle string `json:"bundle"`
	// Revision is the number of the revision that was read, or 0 for sources that were only rendered.
	Revision int `json:"revision,omitempty"`
	// Objects are as they are declared, without Slipway's label and annotation.
	Objects []event.Document `json:"objects"`
	// Warnings are about input that was skipped or could not be rendered.
	Warnings []event.Cause `json:"warnings,omitempty"`
}

// A ChartList holds the values and the notes of a revision's charts.
type ChartList struct {
	// Bundle is the bundle's name.
	Bundle string `json:"bundle"`
	// Revision is the number of the revision that was read.
	Revision int `json:"revision"`
	// Charts has an item for each of its charts.
	Charts []event.ChartContents `json:"charts"`
}

// Manifest writes the objects as a YAML stream.
func (p Printer) Manifest(manifest *Manifest) error {
	for _, d := range manifest.Objects {
		if err := p.yaml("---\n# Source: "+safe(d.File)+"\n", d.Object); err != nil {
			return err
		}
	}
	return nil
}

// Values writes each chart's values as a YAML document.
func (p Printer) Values(list *ChartList) error {
	for _, chart := range list.Charts {
		heading := ""
		if len(list.Charts) > 1 {
			heading = "---\n# Release: " + safe(chart.Release) + "\n"
		}
		if err := p.yaml(heading, chart.Values); err != nil {
			return err
		}
	}
	return nil
}

// yaml needs no page: the encoder writes control characters as escapes.
func (p Printer) yaml(heading string, value map[string]any) error {
	text, err := yaml.Marshal(value)
	if err == nil {
		_, err = p.Out.Write(append([]byte(heading), text...))
	}
	return err
}

// Notes writes each chart's notes.
func (p Printer) Notes(list *ChartList) error {
	return p.print(func(page *page) {
		for _, chart := range list.Charts {
			page.notes(event.Notes{Release: chart.Release, Text: chart.Notes})
		}
	})
}

// notes indents a chart's text, and does not wrap it, so that its commands can be copied.
func (p *page) notes(notes event.Notes) {
	if notes.Text == "" {
		return
	}
	p.gap()
	p.line(bold.of(fmt.Sprintf("Notes of %s:", notes.Release)))
	for _, line := range safeLines(notes.Text) {
		p.line(plain.of(strings.TrimRight("    "+line, " ")))
	}
}

// Warnings writes causes that stand alone.
func (p Printer) Warnings(warnings []event.Cause) error {
	return p.print(func(page *page) { page.notices(markWarning, warnings) })
}
