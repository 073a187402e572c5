package plan

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// irreplaceable says why applying an earlier revision would not bring a deleted object back, or returns "".
func (p *Planner) irreplaceable(record *state.Record, live *unstructured.Unstructured) string {
	for _, rule := range []func(*state.Record, *unstructured.Unstructured) string{
		p.ownsVolume, p.secretOfStore, p.opensVolume, adoptedSecret, foundInstalled,
	} {
		if why := rule(record, live); why != "" {
			return why
		}
	}
	return ""
}

// ownsVolume finds a custom resource such as a database. Its operator deletes
// the volume with it, or gives its successor an empty one and a new password.
func (p *Planner) ownsVolume(record *state.Record, live *unstructured.Unstructured) string {
	if claims := p.claimsOf(live); len(claims) > 0 {
		return "owns " + strings.Join(few(claims), ", ")
	}
	if why := p.claimsUnknown(record.ID.Namespace); why != "" && !kinds.Builtin(record.ID.Group) {
		return "may own a volume claim: " + why
	}
	return ""
}

func (p *Planner) claimsUnknown(namespace string) string {
	return cmp.Or(p.Snapshot.Volumes.Unknown[namespace], p.Snapshot.Volumes.Unknown[metav1.NamespaceAll])
}

// secretOfStore finds a Secret that such a custom resource names.
func (p *Planner) secretOfStore(record *state.Record, _ *unstructured.Unstructured) string {
	if !wiring.Is(record.ID, kinds.Secret) {
		return ""
	}
	for _, namespace := range []string{record.ID.Namespace, ""} {
		if store, named := p.storesNaming()[wiring.IDOf(kinds.Secret, namespace, record.ID.Name)]; named {
			return "is used by " + store.String() + ", which owns a volume claim"
		}
	}
	return ""
}

// opensVolume finds a generated password that a volume may have been set up with.
func (p *Planner) opensVolume(record *state.Record, _ *unstructured.Unstructured) string {
	names := p.ClaimsUsedWith(record)
	if len(names) == 0 {
		return ""
	}
	values := "holds generated values"
	if record.Values != state.Generated {
		values = "may hold generated values"
	}
	for _, claim := range p.Snapshot.Volumes.Claims {
		used := slices.Contains(names, claim.Name) || slices.Contains(names, withoutOrdinal(claim.Name))
		if used && claim.Namespace == record.ID.Namespace && !p.deletesClaim(claim) {
			return values + ", which the data in " + claim.String() + " may need"
		}
	}
	if why := p.claimsUnknown(record.ID.Namespace); why != "" {
		return values + ", which the data on a volume may need: " + why
	}
	return ""
}

func (p *Planner) deletesClaim(id manifest.ID) bool {
	if p.records[id] == nil || p.byID[id] != nil {
		return false
	}
	fate, _ := p.Fate(p.records[id], p.Snapshot.Live[id], Impact{})
	return fate == Deleted
}

// adoptedSecret finds a Secret that someone made before the bundle, and may rely on without it.
func adoptedSecret(record *state.Record, _ *unstructured.Unstructured) string {
	if !record.Adopted || !wiring.Is(record.ID, kinds.Secret) {
		return ""
	}
	return "existed before the bundle adopted it"
}

// foundInstalled finds a CRD that many charts carry a copy of. Helm leaves it to whoever came first.
func foundInstalled(record *state.Record, live *unstructured.Unstructured) string {
	if wiring.Annotation(live, manifest.UsedElsewhereAnnotation) != "" {
		return "was shared with an add-on that is not a bundle, which may still need it"
	}
	if !record.Adopted || !wiring.Is(record.ID, kinds.CRD) || !record.Origin.InCRDsFolder() {
		return ""
	}
	return "was already installed when the bundle's crds/ folder declared it, so another release may need it"
}

// ClaimsUsedWith returns, as a record holds them, the volume claims that are or were used together
// with generated values. A Secret may hold such values unless it is known not to.
func (p *Planner) ClaimsUsedWith(record *state.Record) []string {
	if record.Values != state.Generated && (record.Values == state.Declared || !wiring.Is(record.ID, kinds.Secret)) {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.Claims, p.claimsUsedWith()[record.ID]))))
}

// indexClaimsBySecret goes by the workloads and custom resources as they are declared, and as they are.
func (p *Planner) indexClaimsBySecret() map[manifest.ID][]string {
	objects := contents(p.Bundle.Items)
	for _, live := range p.Snapshot.Live {
		objects = append(objects, live)
	}
	for _, set := range p.Snapshot.Volumes.Sets {
		objects = append(objects, set.Object)
	}
	index := map[manifest.ID][]string{}
	for _, object := range objects {
		if claims := p.claimNames(object); len(claims) > 0 {
			for _, secret := range secretsNamedBy(object) {
				index[secret] = append(index[secret], claims...)
			}
		}
	}
	return index
}

// claimNames returns the claims that a workload mounts, or that a custom resource owns.
func (p *Planner) claimNames(object *unstructured.Unstructured) (names []string) {
	for _, claim := range p.claimsOf(object) {
		names = append(names, claim.Name)
	}
	if workload := wiring.ReadWorkload(object); workload != nil {
		names = claimPrefixes(object)
		for _, claim := range workload.UsesOf(kinds.VolumeClaim) {
			names = append(names, claim.Name)
		}
	}
	return names
}

// indexStoresBySecret covers the custom resources that own claims, each as the run leaves it.
func (p *Planner) indexStoresBySecret() map[manifest.ID]manifest.ID {
	index := map[manifest.ID]manifest.ID{}
	for id, live := range p.sortedLive(func(id manifest.ID) bool { return !kinds.Builtin(id.Group) }) {
		if len(p.claimsOf(live)) == 0 {
			continue
		}
		users := []*unstructured.Unstructured{live}
		if item := p.byID[id]; item != nil {
			users[0] = item.Content()
		}
		for _, set := range p.Snapshot.Volumes.Sets {
			if p.byID[id] == nil && slices.Contains(set.Ancestors, live.GetUID()) {
				users = append(users, set.Object)
			}
		}
		for _, user := range users {
			for _, secret := range secretsNamedBy(user) {
				index[secret] = id
			}
		}
	}
	return index
}

// secretsNamedBy returns the Secrets and ConfigMaps of a workload's pods. In a custom resource any text of the spec may name a Secret.
func secretsNamedBy(object *unstructured.Unstructured) (secrets []manifest.ID) {
	if workload := wiring.ReadWorkload(object); workload != nil {
		return workload.UsesOf(kinds.Secret, kinds.ConfigMap)
	}
	for _, name := range texts(object.Object["spec"]) {
		secrets = append(secrets, wiring.IDOf(kinds.Secret, object.GetNamespace(), name))
	}
	return secrets
}
