package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An Impact is what the deletion of an object would hit, apart from what the run
// deletes anyway: the contents of a CRD or a Namespace, or the pods that need it.
type Impact struct {
	// Users lists the live pods and unfinished Jobs that name a ConfigMap, a Secret or a ServiceAccount.
	Users []manifest.ID
	// Wanted is true if another bundle has come to declare the object since the plan was made.
	Wanted bool
	// Data lists what the bundle did not declare. TLS and Finalized are parts of it.
	Data, TLS, Finalized []manifest.ID
	// Descendants counts the objects that exist only for objects which go.
	Descendants int
	// Failure says why the contents are not known.
	Failure string
	// Passing is true where that is a fault of the network or the server, which may clear.
	Passing bool
}

// Container reports whether deleting an object deletes others inside it.
func Container(id manifest.ID) bool { return wiring.Is(id, kinds.CRD, kinds.Namespace) }

// UIDsToDelete returns the UIDs of the objects that the run deletes, other than containers.
func (p *Planner) UIDsToDelete() map[types.UID]bool {
	toDelete := map[types.UID]bool{}
	for _, record := range p.stale {
		live := p.Snapshot.Live[record.ID]
		if fate, _ := p.Fate(record, live, p.Snapshot.Impacts[record.ID]); fate.Goes() && !Container(record.ID) {
			toDelete[live.GetUID()] = true
		}
	}
	return toDelete
}

// StillGoes reports whether an object that the run would delete is still to be deleted, as it is now.
func (p *Planner) StillGoes(live *unstructured.Unstructured) bool {
	record := p.records[manifest.IDOf(live)]
	if record == nil || terminating(live) {
		return true
	}
	fate, _ := p.Fate(record, live, p.Snapshot.Impacts[record.ID])
	return fate.Goes()
}

// AddToImpact adds an object that the run does not delete itself to an impact.
// Descends is true when all its owners go.
func (p *Planner) AddToImpact(h *Impact, object *unstructured.Unstructured, descends bool) {
	id := manifest.IDOf(object)
	switch {
	case descends && !p.IsData(object):
		h.Descendants++
		return
	case p.disposable(object), slices.ContainsFunc(p.others, func(other *Planner) bool { return other.Removes() && other.disposable(object) }):
		return
	}
	h.Data = append(h.Data, id)
	if IsTLS(object) && !p.ownKey(id) {
		h.TLS = append(h.TLS, id)
	}
	if slices.ContainsFunc(object.GetFinalizers(), thirdPartyFinalizer) {
		h.Finalized = append(h.Finalized, id)
	}
}

func thirdPartyFinalizer(name string) bool {
	return name != metav1.FinalizerOrphanDependents && name != metav1.FinalizerDeleteDependents
}

// IsTLS reports whether an object is a TLS Secret.
func IsTLS(object *unstructured.Unstructured) bool {
	return wiring.Is(manifest.IDOf(object), kinds.Secret) && text(object.Object, "type") == string(corev1.SecretTypeTLS)
}

// ownKey finds the key pair of the add-on itself, which serves nobody once that is gone.
func (p *Planner) ownKey(secret manifest.ID) bool {
	return p.records[secret] != nil ||
		slices.ContainsFunc(p.World.Workloads(), func(w *wiring.Workload) bool {
			return w.ID.Namespace == secret.Namespace && slices.ContainsFunc(w.Uses(), func(use wiring.Use) bool { return use.ID == secret })
		})
}

// disposable finds events, locks, what every namespace is born with, and what
// Kubernetes makes for the bundle's objects without an owner reference.
func (p *Planner) disposable(object *unstructured.Unstructured) bool {
	id := manifest.IDOf(object)
	recorded := func(r kinds.Resource, name string) bool { return p.records[wiring.IDOf(r, id.Namespace, name)] != nil }
	switch {
	case id.Kind == kinds.Event.Kind && kinds.Builtin(id.Group), wiring.Is(id, kinds.Lease):
		return true
	case id.Group == "" && wiring.Annotation(object, "control-plane.alpha.kubernetes.io/leader") != "":
		return len(child(object.Object, "data"))+len(child(object.Object, "binaryData")) == 0
	case wiring.Is(id, kinds.ServiceAccount):
		return defaultAccount(id.Name, object)
	case wiring.Is(id, kinds.ConfigMap):
		return slices.Contains([]string{"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"}, id.Name)
	case wiring.Is(id, kinds.RoleBinding):
		return slices.Contains([]string{"system:image-pullers", "system:image-builders", "system:deployers"}, id.Name)
	case wiring.Is(id, kinds.Secret):
		account := wiring.Annotation(object, corev1.ServiceAccountNameKey)
		return account != "" && strings.HasPrefix(id.Name, account+"-token-") && (account == "default" || recorded(kinds.ServiceAccount, account))
	case id.Group == "" && id.Kind == "Endpoints":
		return recorded(kinds.Service, id.Name)
	}
	// Only a delete takes a hook's objects along, apart from the Jobs and pods that have run.
	record := p.records[id]
	return record != nil && record.Hook && (p.Options.Operation == Delete || wiring.RunsPods(id)) && p.marked(object) &&
		!p.IsData(object) && len(p.othersKeys(object)) == 0 && p.irreplaceable(record, object) == ""
}

// defaultAccount knows OpenShift's accounts by the pull secret that they are given.
func defaultAccount(name string, account *unstructured.Unstructured) bool {
	return name == "default" || (name == "builder" || name == "deployer") && len(list(account.Object, "imagePullSecrets")) > 0
}

// Regenerated reports whether Kubernetes makes an object again from its owner, so that restoring it would double it.
func Regenerated(object *unstructured.Unstructured) bool {
	id := manifest.IDOf(object)
	return metav1.GetControllerOf(object) != nil && (wiring.Is(id, kinds.Pod, kinds.ReplicaSet, kinds.EndpointSlice) || id.Kind == "ControllerRevision")
}

// Standalone returns an object as a backup holds it. A CRD keeps only the
// version in which its objects are saved, since its webhook will be gone.
func Standalone(live *unstructured.Unstructured) *unstructured.Unstructured {
	definition := readCRD(live)
	if definition == nil || !definition.Converts {
		return live
	}
	name, alone := definition.Readable().Version, live.DeepCopy()
	for _, item := range list(alone.Object, "spec", "versions") {
		if version, _ := item.(map[string]any); version["name"] == name {
			version["storage"] = true
			set(alone.Object, []any{version}, "spec", "versions")
		}
	}
	unstructured.RemoveNestedField(alone.Object, "spec", "conversion")
	return alone
}

// ConvertsOnRead reports whether an object is a CRD that serves a version other than the stored one.
func ConvertsOnRead(object *unstructured.Unstructured) bool {
	d := readCRD(object)
	return d != nil && slices.ContainsFunc(d.Served(), func(version string) bool { return version != d.Storage() })
}
