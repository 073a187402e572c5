package export

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/kinds"
)

// NamespaceFiles is how the name of a Namespace's file starts.
const NamespaceFiles = "namespace_"

// A Neighbour is another export for the same tool, in a folder beside this one.
type Neighbour struct {
	Dir string
	// Files holds the name of each file, without its folder, and the content of those that start with NamespaceFiles.
	Files map[string][]byte
}

// omitSharedNamespaces is for Config Sync, which refuses a whole folder if two of its files declare one object.
// It leaves out a Namespace that no source declares, which Config Sync creates by itself, and one that a neighbour has.
func (x *exporter) omitSharedNamespaces() {
	gone := map[*node]bool{}
	for _, n := range x.graph.nodes {
		if n.is(kinds.Namespace) {
			gone[n] = x.planner.Bundle.Declared(n.item.ID) == nil || x.leaveToNeighbour(n)
		}
	}
	x.graph.remove(gone)
}

// leaveToNeighbour reports whether another export declares a Namespace with all the labels and annotations of this one's.
func (x *exporter) leaveToNeighbour(n *node) bool {
	for _, other := range x.Neighbours {
		var theirs unstructured.Unstructured
		if other.Files[n.file] == nil || x.isForAnotherCluster(other) || yaml.Unmarshal(other.Files[n.file], &theirs.Object) != nil {
			continue
		}
		apart := "if the two folders are not in one RootSync, " + advice.Pass(advice.Force)
		if !includes(theirs.GetLabels(), n.body.GetLabels()) || !includes(theirs.GetAnnotations(), n.body.GetAnnotations()) {
			x.refuse("namespace-shared", n.item, "is also declared by the export in "+other.Dir+", with other labels or annotations, and Config Sync refuses an object that is declared twice",
				"give that one these labels and annotations too; "+apart)
			return false
		}
		x.warn("namespace-shared", n.item, "is left out, since the export in "+other.Dir+" declares it too", "export this bundle again if you remove that one; "+apart)
		x.Omitted = append(x.Omitted, x.planner.Object(n.item.ID))
		return true
	}
	return false
}

// isForAnotherCluster reports whether a neighbour repeats some other object of the export, so that no RootSync can hold both.
func (x *exporter) isForAnotherCluster(other Neighbour) bool {
	return slices.ContainsFunc(x.graph.nodes, func(n *node) bool {
		_, repeated := other.Files[n.file]
		return repeated && !n.is(kinds.Namespace)
	})
}

func includes(all, some labels.Set) bool { return maps.Equal(labels.Merge(all, some), all) }
