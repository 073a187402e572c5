package claim

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Retire keeps Helm or clusterctl from deleting the adopted objects, and
// returns a note for the user. It does nothing for other tools, and can be
// repeated. For clusterctl, call it before TakeOver, which removes the marks that lead to it.
func Retire(ctx context.Context, c Cluster, claim Claim, adopted []manifest.ID) (note string, err error) {
	switch claim.Tool {
	case Helm:
		note, err = retireHelm(ctx, c, claim, newAdoption(adopted))
	case Clusterctl:
		note, err = retireClusterctl(ctx, c, claim, newAdoption(adopted))
	}
	if err != nil {
		return "", fmt.Errorf("cannot remove the adopted objects from %s: %w", claim, err)
	}
	return note, nil
}

// An adoption is the set of objects that their old owner must no longer delete.
type adoption struct {
	objects    map[manifest.ID]bool
	namespaces map[string]bool
	kinds      map[schema.GroupKind]bool
}

func newAdoption(ids []manifest.ID) adoption {
	a := adoption{map[manifest.ID]bool{}, map[string]bool{}, map[schema.GroupKind]bool{}}
	for _, id := range ids {
		a.objects[id], a.kinds[id.GroupKind()] = true, true
		if id.Namespace != "" {
			a.namespaces[id.Namespace] = true
		}
	}
	return a
}

// holds reports whether deleting an object would delete an adopted one with it.
func (a adoption) holds(id manifest.ID, object map[string]any) bool {
	switch id.GroupKind() {
	case kinds.Namespace.GroupKind():
		return a.namespaces[id.Name]
	case kinds.CRD.GroupKind():
		group := manifest.StringAt(object, "spec", "group")
		kind := manifest.StringAt(object, "spec", "names", "kind")
		return a.kinds[schema.GroupKind{Group: group, Kind: kind}]
	}
	return false
}

// some names the first few objects.
func some(ids []manifest.ID) string {
	var names []string
	for _, id := range slices.Compact(slices.SortedFunc(slices.Values(ids), manifest.ID.Compare)) {
		names = append(names, shown(id.Kind+"/"+id.Name))
	}
	return event.Some(names, 5)
}
