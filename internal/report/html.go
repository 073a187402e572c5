package report

import (
	"cmp"
	_ "embed" // for the page's template
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

//go:embed doctor.html
var pageTemplate string

// HTML writes reports as one page that loads nothing and runs no script.
func HTML(w io.Writer, list *Fleet) error {
	page, err := template.New("doctor").Funcs(template.FuncMap{
		// The template escapes markup. This spells out what would reorder or hide text.
		"safe":    func(text string) string { return strings.Join(safeLines(text), "\n") },
		"verdict": verdict, "diagrams": diagrams, "title": partTitle,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, list)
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
	for _, chain := range r.Wiring {
		if chain.Health == event.Broken {
			broken = addChain(broken, chain)
		} else {
			others = addChain(others, chain)
		}
	}
	return append(broken, others...)
}

func addChain(all []diagram, chain event.Chain) []diagram {
	at := slices.IndexFunc(all, func(c diagram) bool { return slices.Equal(c.Chains[0].Links, chain.Links) })
	if at < 0 {
		at, all = len(all), append(all, draw(chain))
	}
	all[at].Chains = append(all[at].Chains, chain)
	return all
}

func draw(chain event.Chain) diagram {
	c := diagram{Broken: chain.Health == event.Broken}
	for _, link := range chain.Links {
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
