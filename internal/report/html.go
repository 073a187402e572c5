package report

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

//go:embed *.html
var templates embed.FS

// HTML writes reports as one page that loads nothing and runs no script.
func HTML(w io.Writer, list *Fleet) error {
	return writeHTML(w, "doctor.html", list, template.FuncMap{"verdict": verdict, "diagrams": diagrams, "title": partTitle, "health": healthWord})
}

func writeHTML[T any](w io.Writer, name string, data *T, functions template.FuncMap) error {
	// The template escapes markup. This spells out what would reorder or hide text.
	functions["safe"] = func(text string) string { return strings.Join(safeLines(text), "\n") }
	page, err := template.New(name).Funcs(functions).ParseFS(templates, name, "head.html")
	if err != nil {
		return err
	}
	return page.Execute(w, data)
}

// A diagram is the picture of the chains that have the same links.
type diagram struct {
	Chains []event.Chain
	// Call holds the links that a request passes, and Trust those that its CA comes through.
	Call, Trust []drawnLink
	Broken      bool
}

type drawnLink struct {
	event.Link
	// Severity is that of the finding at the link, if there is one.
	Severity event.Severity
}

// diagrams puts the broken ones first.
func diagrams(r *event.Report) []diagram {
	var broken, others []diagram
	for _, chains := range groupBy(r.Wiring, picture) {
		if d := draw(chains); d.Broken {
			broken = append(broken, d)
		} else {
			others = append(others, d)
		}
	}
	return append(broken, others...)
}

// picture is equal for the chains that are drawn alike.
func picture(chain event.Chain) string {
	links, _ := json.Marshal(chain.Links) // it holds only text
	return fmt.Sprint(chain.Health == event.Broken, string(links))
}

func draw(chains []event.Chain) diagram {
	c := diagram{Chains: chains, Broken: chains[0].Health == event.Broken}
	for _, link := range chains[0].Links {
		drawn := drawnLink{Link: link}
		if link.Finding != "" && c.Broken {
			drawn.Severity = event.Fault
		} else if link.Finding != "" {
			drawn.Severity = event.Risk
		}
		if link.Part == event.PartService || link.Part == event.PartNetwork || link.Part == event.PartPods {
			c.Call = append(c.Call, drawn)
		} else {
			c.Trust = append(c.Trust, drawn)
		}
	}
	return c
}

func partTitle(part event.Part) string {
	return cmp.Or(map[event.Part]string{
		event.PartService: "Service", event.PartNetwork: "Network", event.PartPods: "Pods",
		event.PartCA: "CA bundle", event.PartSource: "CA source", event.PartInjector: "Injector",
	}[part], string(part))
}
