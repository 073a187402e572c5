package plan

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Dependent is a live object with the UIDs of its owners, and of theirs.
type Dependent struct {
	Object    *unstructured.Unstructured
	Ancestors []types.UID
}

// Volumes describes the volume claims of some namespaces.
type Volumes struct {
	Claims []manifest.ID
	// ByOwner lists the claims under each of their ancestors. Those of a
	// StatefulSet's templates count as its dependents, with or without a reference.
	ByOwner map[types.UID][]manifest.ID
	// Sets are the StatefulSets that have claims.
	Sets []Dependent
	// Unknown says, by namespace, why its claims or their owners are not all known. "" stands for the cluster.
	Unknown map[string]string
}

// VolumeScopes returns the namespaces whose claims decide what the run may delete, or only "" for all of them.
func (p *Planner) VolumeScopes() []string {
	var namespaces []string
	for _, item := range p.items {
		if live := p.Live(item.ID); len(p.droppedKeys(item, live))+len(p.overriddenKeys(item, live)) > 0 {
			namespaces = append(namespaces, item.ID.Namespace)
		}
	}
	for _, record := range p.stale {
		switch id := record.ID; {
		case !p.Removes() || !p.mayExist(id):
		case id.Namespace != "":
			namespaces = append(namespaces, id.Namespace)
		case !kinds.Builtin(id.Group):
			return []string{metav1.NamespaceAll}
		}
	}
	return sortedSet(namespaces)
}

// Add takes in the claims and the StatefulSets of one scope, and why they are not all known, if so.
func (v *Volumes) Add(namespace string, claims, sets []Dependent, unknown string) {
	if v.ByOwner == nil {
		v.ByOwner, v.Unknown = map[types.UID][]manifest.ID{}, map[string]string{}
	}
	v.Unknown[namespace] = unknown
	byTemplate := map[manifest.ID][]manifest.ID{}
	for _, claim := range claims {
		if id := manifest.IDOf(claim.Object); !terminating(claim.Object) && !ephemeral(claim.Object) {
			v.Claims = append(v.Claims, id)
			v.addOwners(claim.Ancestors, id)
			template := wiring.IDOf(kinds.VolumeClaim, id.Namespace, withoutOrdinal(id.Name))
			byTemplate[template] = append(byTemplate[template], id)
		}
	}
	for _, set := range sets {
		if prefixes := claimPrefixes(set.Object); len(prefixes) > 0 {
			v.Sets = append(v.Sets, set)
			for _, prefix := range prefixes {
				v.addOwners(set.Ancestors, byTemplate[wiring.IDOf(kinds.VolumeClaim, set.Object.GetNamespace(), prefix)]...)
			}
		}
	}
}

func (v *Volumes) addOwners(owners []types.UID, claims ...manifest.ID) {
	for _, owner := range owners {
		for _, claim := range claims {
			v.ByOwner[owner] = appendNew(v.ByOwner[owner], claim)
		}
	}
}

// ephemeral finds a claim that lives and dies with one pod.
func ephemeral(claim *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOf(claim)
	return owner != nil && owner.APIVersion == "v1" && owner.Kind == kinds.Pod.Kind
}

// claimPrefixes returns the names of a StatefulSet's claims, up to their ordinals.
func claimPrefixes(set *unstructured.Unstructured) (prefixes []string) {
	for _, template := range manifest.Items[map[string]any](set.Object, "spec", "volumeClaimTemplates") {
		prefixes = append(prefixes, text(template, "metadata", "name")+"-"+set.GetName()+"-")
	}
	return prefixes
}

func withoutOrdinal(name string) string { return strings.TrimRight(name, "0123456789") }

// claimsOf returns the volume claims among the descendants of a custom resource.
func (p *Planner) claimsOf(object *unstructured.Unstructured) []manifest.ID {
	if kinds.Builtin(manifest.IDOf(object).Group) {
		return nil
	}
	return p.Snapshot.Volumes.ByOwner[object.GetUID()]
}
