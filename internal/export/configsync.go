package export

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// configSync names each object's needs on the object. A failure then skips only
// its dependents, so the stages' folders are merely for the reader.
func (x *exporter) configSync() {
	for _, n := range x.graph.nodes {
		if n.protected() {
			annotate(n.body, "client.lifecycle.config.k8s.io/deletion", "detach")
		}
		if n.createOnly() {
			annotate(n.body, "client.lifecycle.config.k8s.io/mutation", "ignore")
		}
		removeKeys(n.body, "annotations", wiring.DependsOnAnnotation)
		if references := x.references(n); len(references) > 0 {
			annotate(n.body, wiring.DependsOnAnnotation, strings.Join(references, ","))
		}
		if validation.ValidateAnnotationsSize(n.body.GetAnnotations()) != nil {
			x.refuse("too-many-needs", n.item, "has too many dependencies to fit in its depends-on annotation", "use fewer waves or hooks, or export the bundle in parts")
		}
	}
	x.addObjects("")
}

func (x *exporter) references(n *node) []string {
	var references []string
	for _, other := range n.dependencies() {
		// The annotation has no way to quote its separator.
		if !strings.Contains(other.item.ID.Name, ",") {
			references = append(references, reference(manifest.IDOf(other.body)))
		}
	}
	for _, id := range n.external {
		references = append(references, reference(id))
		x.warn("dependency-outside", n.item, "depends on "+id.String()+", which is not in the export", "keep that in the same RootSync or RepoSync, or Config Sync refuses this object")
	}
	return references
}

// dependencies leaves out what a dependency names already, and what Config Sync derives itself.
func (n *node) dependencies() []*node {
	direct := slices.DeleteFunc(n.needs.sorted(), func(other *node) bool { return !n.waitsFor(other) })
	implied := map[*node]bool{}
	for _, other := range direct {
		for further := range other.needs {
			implied[further] = implied[further] || other.waitsFor(further) && !wiring.RunsPods(further.item.ID)
		}
	}
	return slices.DeleteFunc(direct, func(other *node) bool {
		return implied[other] || other.is(kinds.Namespace) && other.item.ID.Name == n.body.GetNamespace()
	})
}

// waitsFor reports whether a need can be written as depends-on, which always waits until the other is ready.
func (n *node) waitsFor(other *node) bool {
	switch n.needs[other] {
	case beside:
		// Objects that refer to one another may need each other to exist.
		return n.custom() && wiring.RunsPods(other.item.ID)
	case exists:
		return !other.is(kinds.VolumeClaim)
	}
	return true
}

func reference(id manifest.ID) string {
	if id.Namespace == "" {
		return id.Group + "/" + id.Kind + "/" + id.Name
	}
	return id.Group + "/namespaces/" + id.Namespace + "/" + id.Kind + "/" + id.Name
}
