package claim

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A NextOwner is who gets an object that a bundle lets go of.
type NextOwner struct {
	// Manager is the field manager that gets Slipway's fields, so that its next
	// server-side apply meets no conflict, and removes what it no longer declares.
	Manager string
	// Release is set for an object of a Helm release, other than a hook.
	Release Claim
}

// The next owners of the objects that are in no release.
var (
	ToKubectl  = NextOwner{Manager: serverSideApply}
	ToHelmHook = NextOwner{Manager: helmManager}
)

// ToHelm returns the next owner of the objects of a release.
func ToHelm(namespace, name string) NextOwner {
	return NextOwner{Manager: helmManager, Release: Claim{Tool: Helm, Namespace: namespace, Name: name}}
}

func (h NextOwner) marks() map[mark]string {
	if h.Release == (Claim{}) {
		return nil
	}
	return map[mark]string{managedBy: string(Helm), releaseName: h.Release.Name, releaseNamespace: h.Release.Namespace}
}

var slipwayMarks = []mark{
	label(manifest.BundleLabel), annotation(manifest.StateAnnotation), annotation(manifest.RetainedAnnotation),
	annotation(manifest.UsersAnnotation), annotation(manifest.UsedElsewhereAnnotation),
}

// LetGo returns the next change to an object's metadata on its way to a next owner, as a merge patch, or nil if none is
// left. Helm's marks come in a write of their own, since the server gives new fields to whoever writes them.
// declared may be nil.
func LetGo(live, declared *unstructured.Unstructured, nextOwner NextOwner) map[string]any {
	patch := map[string]any{}
	for m, value := range nextOwner.marks() {
		if m.value(live) != value {
			_ = unstructured.SetNestedField(patch, value, m.field, m.key) // the patch holds only maps
		}
	}
	if len(patch) > 0 {
		return patch
	}
	for _, m := range slipwayMarks {
		if _, present := m.on(live); present {
			_ = unstructured.SetNestedField(patch, nil, m.field, m.key)
		}
	}
	if entries := live.GetManagedFields(); slices.ContainsFunc(entries, isSlipways) {
		patch["managedFields"] = passFields(live, declared, nextOwner)
	}
	if len(patch) == 0 {
		return nil
	}
	return patch
}

func isSlipways(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == kube.Manager || strings.HasPrefix(entry.Manager, kube.Manager+"-")
}

// passFields returns the field managers of an object once what Slipway applied is the next owner's.
func passFields(live, declared *unstructured.Unstructured, nextOwner NextOwner) (entries []metav1.ManagedFieldsEntry) {
	own := metav1.ManagedFieldsEntry{Manager: nextOwner.Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: live.GetAPIVersion()}
	passed := fieldpath.NewSet()
	var others []metav1.ManagedFieldsEntry
	for _, entry := range live.GetManagedFields() {
		applied := entry.Operation == own.Operation && entry.Subresource == ""
		switch {
		case applied && (IsOwn(entry) || entry.Manager == nextOwner.Manager):
			passed = passed.Union(FieldsOf(entry))
			if isSlipways(entry) {
				own.APIVersion, own.Time = entry.APIVersion, entry.Time
			}
		case !isSlipways(entry):
			others = append(others, entry)
		}
	}
	passed = passed.Difference(notPassed(passed, declared))
	for m := range nextOwner.marks() {
		passed.Insert(m.path())
	}
	for _, entry := range others {
		// An earlier installer that still shares a field would be a conflict for the next owner.
		if fields := FieldsOf(entry); !isInstaller(live, entry, fields) {
			entries = append(entries, entry)
		} else if rest := fields.Difference(passed); !rest.Empty() {
			entries = append(entries, WithFields(entry, rest))
		}
	}
	if passed.Empty() && entries == nil {
		return []metav1.ManagedFieldsEntry{{}} // the server ignores an empty list
	} else if passed.Empty() {
		return entries
	}
	return append(entries, WithFields(own, passed))
}

// notPassed returns Slipway's marks, and the replicas and CAs that it has applied only to
// keep them in place. A next owner that does not declare those would remove them.
func notPassed(applied *fieldpath.Set, declared *unstructured.Unstructured) *fieldpath.Set {
	left := fieldpath.NewSet()
	for _, m := range slipwayMarks {
		left.Insert(m.path())
	}
	if declared == nil {
		return left
	}
	text, _ := json.Marshal(declared.Object) // it was read from JSON
	hasCA, hasReplicas := strings.Contains(string(text), `"caBundle":"`), manifest.MapAt(declared.Object, "spec")["replicas"] != nil
	for path := range applied.All() {
		if name := Dotted(path); name == "spec.replicas" && !hasReplicas || strings.HasSuffix(name, ".caBundle") && !hasCA {
			left.Insert(path)
		}
	}
	return left
}
