package manifest

import (
	"fmt"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
)

// The limits, which docs/input.md states.
const (
	maxTotalSize    = 256 << 20
	maxDocumentSize = 32 << 20
	maxDocuments    = 500_000
	maxDepth        = 200

	// What aliases may add, counting each key and value as its text plus valueCost.
	maxDocumentAliasSize = 16 << 20
	maxTotalAliasSize    = 128 << 20
	valueCost            = 64
)

// CheckTotalSize refuses files that together are more than a bundle may be.
func CheckTotalSize(files []File) Problems {
	total := 0
	for _, f := range files {
		if total += len(f.Data); total > maxTotalSize {
			return Problems{{
				Origin: Origin{File: f.Name},
				Cause:  fmt.Sprintf("with this file the input is larger than the limit of %d MiB", maxTotalSize>>20),
				Fix:    "check the path, or split the bundle",
			}}
		}
	}
	return nil
}

func tooManyDocuments(at Origin) Problem {
	return Problem{Origin: at, Cause: fmt.Sprintf("the input has more documents than the limit of %d", maxDocuments), Fix: "split the bundle"}
}

func tooLarge(at Origin) Problem {
	return Problem{
		Origin: at, Cause: fmt.Sprintf("the document is larger than the limit of %d MiB", maxDocumentSize>>20),
		Fix: "write its objects as separate documents",
	}
}

func tooDeep(at Origin) Problem {
	return Problem{Origin: at, Cause: fmt.Sprintf("values are nested deeper than the limit of %d levels", maxDepth), Fix: "flatten them"}
}

func tooManyAliases(at Origin, scope string, limit int) Problem {
	return Problem{
		Origin: at, Cause: fmt.Sprintf("the aliases of the %s expand beyond the limit of %d MiB", scope, limit>>20),
		Fix: "use fewer aliases inside anchored values",
	}
}

// An aliasBudget is shared by all documents, since many modest ones add up. It
// is charged only for growth beyond double, so that ordinary use is free.
type aliasBudget struct {
	spent    atomic.Int64
	exceeded atomic.Pointer[Problem]
}

// checkExpansion measures a tree as it would be with its aliases expanded, in
// time proportional to its text.
func checkExpansion(d *document, root *yaml.Node, budget *aliasBudget) *Problem {
	m := measurer{document: d}
	written := m.measure(root, 0).size - m.aliased
	if m.problem == nil && m.aliased > written && budget.spent.Add(int64(m.aliased-written)) > maxTotalAliasSize {
		m.problem = new(tooManyAliases(d.origin(root.Line), "bundle", maxTotalAliasSize))
		budget.exceeded.CompareAndSwap(nil, m.problem)
	}
	return m.problem
}

type extent struct{ size, height int }

type measurer struct {
	document *document
	anchors  map[*yaml.Node]extent
	aliased  int
	problem  *Problem
}

func (m *measurer) measure(n *yaml.Node, depth int) extent {
	e := extent{size: valueCost + len(n.Value)}
	if n.Kind == yaml.AliasNode {
		e = m.alias(n)
	}
	if m.problem == nil && depth+e.height > maxDepth {
		m.problem = new(tooDeep(m.document.origin(n.Line)))
	}
	for _, child := range n.Content {
		if m.problem != nil {
			break
		}
		c := m.measure(child, depth+1)
		e = extent{size: e.size + c.size, height: max(e.height, c.height+1)}
	}
	if n.Anchor != "" {
		if m.anchors == nil {
			m.anchors = map[*yaml.Node]extent{}
		}
		m.anchors[n] = e
	}
	return e
}

func (m *measurer) alias(n *yaml.Node) extent {
	at := m.document.origin(n.Line)
	// An anchor precedes its aliases, so one not yet measured is still open.
	e, closed := m.anchors[n.Alias]
	if !closed {
		m.problem = &Problem{Origin: at, Cause: "an alias is inside the value that it refers to", Fix: "move the YAML anchor (&name) to a value that does not contain the alias (*name)"}
	}
	if m.aliased += e.size; m.aliased > maxDocumentAliasSize {
		m.problem = new(tooManyAliases(at, "document", maxDocumentAliasSize))
	}
	return e
}
