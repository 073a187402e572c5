package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// DataKinds returns the kinds in which to look for data that descends from an object.
func DataKinds(owner manifest.ID) []kinds.Resource {
	inside := []kinds.Resource{kinds.Secret, kinds.VolumeClaim}
	if owner.Namespace != "" {
		return inside
	}
	return append(inside, kinds.Namespace, kinds.CRD, kinds.Volume)
}

// IsData reports whether an object is data even when it descends from the bundle's.
func (p *Planner) IsData(object *unstructured.Unstructured) bool {
	return IsTLS(object) && !p.servingKey(object) || storesData(object) || p.markedToStay(object) || len(p.claimsOf(object)) > 0
}

// markedToStay passes over the marks that Kubernetes copies from a template or an owner.
func (p *Planner) markedToStay(object *unstructured.Unstructured) bool {
	return keepMark(object) != "" && !Regenerated(object)
}

// servingKey finds the key pair that an add-on hangs on its own workload or Service.
func (p *Planner) servingKey(secret *unstructured.Unstructured) bool {
	return p.Options.Operation == Delete && p.ownKey(manifest.IDOf(secret)) &&
		!slices.ContainsFunc(secret.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
			owner := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
			return ActedOn(manifest.ID{Group: owner.Group, Kind: owner.Kind})
		})
}

// ActedOn reports whether an add-on's controller may make things for objects of a kind.
func ActedOn(id manifest.ID) bool { return !kinds.Builtin(id.Group) || id.Kind == "Ingress" }

// FateOfDescendant says what becomes of an object whose owner is deleted. It is
// Kept if it has to be saved from the garbage collector.
func (p *Planner) FateOfDescendant(object *unstructured.Unstructured, impact Impact) Fate {
	id, options := manifest.IDOf(object), p.Options
	record := p.records[id]
	switch {
	case p.byID[id] != nil && p.byID[id].Hook == nil, p.markedToStay(object):
		return Kept
	case record != nil && !record.Orphan && record.UID == object.GetUID():
		// Its own step decides, and makes the backup.
		if fate, _ := p.Fate(record, object, impact); fate != Deleted || Container(id) {
			return Kept
		}
		return Deleted
	case Container(id) && p.indispensable(id, object) != "":
		return Kept
	case wiring.Is(id, kinds.CRD) && len(impact.Data) > 0:
		// No purge would save the Secrets of its objects.
		return Kept
	case Container(id), storesData(object):
		fate, _ := p.fateOfData(object, impact)
		return fate
	case len(p.claimsOf(object)) > 0 && !options.DeleteData:
		return Kept
	case len(p.claimsOf(object)) > 0:
		return BackedUp
	case IsTLS(object) && !p.servingKey(object) && !options.DeleteTLSSecrets:
		return Kept
	case wiring.Is(id, kinds.Secret) && (options.DeleteData || options.DeleteTLSSecrets):
		return BackedUp
	}
	return Deleted
}

// Dependents returns the bundle's own objects that have owners.
func (p *Planner) Dependents() []*unstructured.Unstructured {
	var objects []*unstructured.Unstructured
	for _, live := range p.Snapshot.Live {
		if at(live.Object, "metadata", "ownerReferences") != nil {
			objects = append(objects, live)
		}
	}
	return objects
}
