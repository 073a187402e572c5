package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Fate is what becomes of a recorded object that is no longer wanted.
type Fate int

// The fates.
const (
	// Gone means that there is nothing to do.
	Gone Fate = iota
	// Disowned objects are no longer the bundle's, and are not touched.
	Disowned
	// Kept objects stay, without the bundle's marks.
	Kept
	// Retained objects stay in the bundle, and each later run judges them again.
	Retained
	// Shared CRDs stay for their other users, and the bundle leaves their list.
	Shared
	Deleted
	// BackedUp objects are deleted once they and what they hold are in the backup.
	BackedUp
)

// Goes reports whether the object is deleted.
func (f Fate) Goes() bool { return f == Deleted || f == BackedUp }

// Fate is the one guard of prune and delete. It is asked again just before the
// deletion, with the object and its impact as they are then.
func (p *Planner) Fate(record *state.Record, live *unstructured.Unstructured, impact Impact) (Fate, *event.Cause) {
	switch {
	case live == nil:
		return Gone, nil
	case record.Orphan && live.GetUID() == record.UID && len(live.GetOwnerReferences()) == 0:
		return Deleted, nil
	case record.Orphan:
		return Gone, nil
	case p.leavesToOthers(live):
		return Shared, p.whyShared(live)
	}
	if owner := p.newOwner(record, live); owner != "" {
		return Disowned, p.cause(event.IDNotOwned, record.ID, owner, "")
	}
	if impact.Wanted {
		return Disowned, p.cause(event.IDNotOwned, record.ID, "is declared by another bundle", "")
	}
	if mark := p.keptBy(live); mark != "" {
		return Kept, p.cause("keep-annotation", record.ID, "is marked "+mark, "")
	}
	if p.Bundle.Sources.omits(record.ID) && p.byID[record.ID] == nil {
		return Kept, p.cause("skipped", record.ID, "is among the CRDs that are now skipped, so it stays in the cluster and leaves the bundle", "")
	}
	if why := p.indispensable(record.ID, live); why != "" {
		return Kept, p.cause("still-needed", record.ID, why, "")
	}
	if p.undoing && record.Adopted && !record.Retained {
		return Kept, p.cause("existed-before", record.ID, "existed before the bundle adopted it, so the rollback leaves it in the cluster", "")
	}
	fate, cause := p.fateOfContent(record, live, impact)
	if fate == Kept && p.Options.Operation != Delete && p.byID[record.ID] == nil {
		return Retained, cause
	}
	return fate, cause
}

// fateOfContent guards what an earlier revision could not bring back, and what pods still need.
func (p *Planner) fateOfContent(record *state.Record, live *unstructured.Unstructured, impact Impact) (Fate, *event.Cause) {
	fate, cause := p.fateOfData(live, impact)
	if fate != Deleted || p.Options.Operation != Delete && p.byID[record.ID] != nil {
		return fate, cause // the second is a hook that asks to be deleted
	}
	if why := p.irreplaceable(record, live); why != "" {
		cause = p.cause("holds-data", record.ID, why, p.toDelete(deleteDataFix))
	} else if len(impact.Users) > 0 {
		cause = p.stillUsed(record.ID, impact.Users)
	} else {
		return Deleted, nil
	}
	if p.Options.DeleteData {
		return BackedUp, nil
	}
	return Kept, cause
}

// newOwner says why an object is no longer the bundle's, or returns "".
func (p *Planner) newOwner(record *state.Record, live *unstructured.Unstructured) string {
	twin, declared := p.declaredAs()[live.GetUID()]
	switch claims := p.laterClaims(live); {
	case declared && twin != record.ID:
		return "is still declared, in another API group"
	case len(claims) > 0:
		return "now belongs to " + claims[0].String()
	case record.UID != live.GetUID() && (record.Hash != "" || !labelledBySlipway(live)):
		return "was replaced by someone else since the bundle created it"
	case !p.marked(live):
		return "no longer has the bundle's label"
	}
	return ""
}

// labelledBySlipway reports whether Slipway gave an object the bundle's label: by an apply, or when it put the object back.
func labelledBySlipway(live *unstructured.Unstructured) bool {
	return ours(live).has(bundleLabelPath) || slices.Contains(otherManagers(live).of(bundleLabelPath), kube.Manager+"-edit")
}

// laterClaims returns the claims whose marks Slipway did not apply itself, other than the bundle's.
func (p *Planner) laterClaims(live *unstructured.Unstructured) []claim.Claim {
	applied := &unstructured.Unstructured{Object: map[string]any{}}
	if owned := ours(live); !owned.none() {
		applied.Object, _ = owned.extract(live.Object).(map[string]any)
	}
	return slices.DeleteFunc(claim.Of(live, applied), func(c claim.Claim) bool { return c.Tool == claim.Slipway && p.marked(live) })
}

func systemNamespace(name string) bool {
	return slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}, name)
}

// indispensable says why no flag deletes a Namespace or a CRD, or returns "".
func (p *Planner) indispensable(id manifest.ID, live *unstructured.Unstructured) string {
	isNamespace, definition := wiring.Is(id, kinds.Namespace), readCRD(live)
	holds := func(other manifest.ID) bool {
		return isNamespace && other.Namespace == id.Name || definition != nil && other.GroupKind() == definition.GroupKind()
	}
	switch {
	case !isNamespace && definition == nil:
		return ""
	case isNamespace && systemNamespace(id.Name):
		return "is part of Kubernetes"
	case isNamespace && id.Name == p.Bundle.StateNamespace:
		return "holds Slipway's state"
	}
	for _, item := range p.Bundle.Items {
		if p.Options.Operation != Delete && holds(item.ID) {
			return "holds " + item.ID.String() + ", which the bundle still declares"
		}
	}
	for _, other := range p.others {
		if i := slices.IndexFunc(other.Bundle.Items, func(item *Item) bool { return holds(item.ID) }); i >= 0 && other.Options.Operation != Delete {
			return "holds " + other.Bundle.Items[i].ID.String() + ", which bundle " + other.Bundle.Name + " declares"
		}
	}
	if i := slices.IndexFunc(p.spared, holds); i >= 0 { // it is on its way to another bundle
		return "holds " + p.spared[i].String() + ", which stays"
	}
	for _, record := range p.stale {
		if kept := p.Snapshot.Live[record.ID]; holds(record.ID) && kept != nil && keepMark(kept) != "" {
			return "holds " + record.ID.String() + ", which is marked " + keepMark(kept)
		}
	}
	return ""
}

var (
	deleteDataFix = advice.DeleteData.String() + " deletes it after a backup"
	deleteTLSFix  = advice.DeleteTLSSecrets.String() + " deletes it after a backup"
)

// toDelete completes the fix for an object that stays. After a delete it is in no bundle, so a flag alone does nothing.
func (p *Planner) toDelete(fix string) string {
	if p.Options.Operation == Delete {
		return fix + "; after this run, you must first apply a bundle that declares it"
	}
	return "it stays in the bundle; " + fix
}

func (p *Planner) fateOfData(live *unstructured.Unstructured, impact Impact) (Fate, *event.Cause) {
	id := manifest.IDOf(live)
	var cause *event.Cause
	permitted := p.Options.DeleteData
	switch keys := p.othersKeys(live); {
	case impact.Failure != "":
		return Kept, p.cause("holds-data", id, "may hold objects that the bundle did not declare: "+impact.Failure, "check that it is empty, then delete it with kubectl")
	case len(impact.TLS) > 0 && !p.Options.DeleteTLSSecrets:
		cause, permitted = p.cause("holds-data", id, "holds "+count(len(impact.TLS), "TLS Secret"), p.toDelete(deleteTLSFix)), false
		cause.Evidence = few(impact.TLS)
	case len(impact.Data) > 0:
		cause = p.cause("holds-data", id, "holds "+count(len(impact.Data), "object")+" that the bundle did not declare", p.toDelete(deleteDataFix))
		cause.Evidence = few(impact.Data)
	case len(keys) > 0:
		cause = p.cause("holds-data", id, "holds values that the bundle did not declare: "+strings.Join(keys, ", "), p.toDelete(deleteDataFix))
	case storesData(live):
		cause = p.cause("holds-data", id, "may hold data that Slipway cannot back up", p.toDelete(advice.DeleteData.String()+" deletes it"))
	default:
		return Deleted, nil
	}
	if permitted {
		return BackedUp, nil
	}
	return Kept, cause
}

// filledKeys returns the keys of a Secret or a ConfigMap that have a value.
func filledKeys(object *unstructured.Unstructured) []string {
	data, binary := child(object.Object, "data"), child(object.Object, "binaryData")
	keys := slices.DeleteFunc(keysOf(data, binary), func(key string) bool { return text(data, key)+text(binary, key) == "" })
	return append([]string(nil), keys...)
}

// undeclaredKeys returns the keys of a Secret or a ConfigMap whose values someone else wrote.
func undeclaredKeys(live *unstructured.Unstructured) []string {
	if !wiring.Is(manifest.IDOf(live), kinds.Secret, kinds.ConfigMap) || text(live.Object, "type") == string(corev1.SecretTypeServiceAccountToken) {
		return nil
	}
	owned := ours(live)
	return slices.DeleteFunc(filledKeys(live), func(key string) bool {
		return owned.has(fieldPath("data", key)) || owned.has(fieldPath("binaryData", key))
	})
}

// othersKeys is undeclaredKeys without drift: an edit of a value that the bundle gave to a ConfigMap.
func (p *Planner) othersKeys(live *unstructured.Unstructured) []string {
	var declared []string
	id := manifest.IDOf(live)
	if object := p.Bundle.Declared(id); object != nil && wiring.Is(id, kinds.ConfigMap) {
		declared = filledKeys(object)
	} else if record := p.records[id]; record != nil {
		declared = record.Keys
	}
	return slices.DeleteFunc(undeclaredKeys(live), func(key string) bool { return slices.Contains(declared, key) })
}

// storesData is false for a claim that never got a volume, and for a pod's ephemeral one.
func storesData(live *unstructured.Unstructured) bool {
	id := manifest.IDOf(live)
	if ephemeral(live) {
		return false
	}
	return wiring.Is(id, kinds.Volume) || wiring.Is(id, kinds.VolumeClaim) && (text(live.Object, "spec", "volumeName") != "" || text(live.Object, "status", "phase") == "Bound")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
