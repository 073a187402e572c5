package diagnose

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	helmPolicy = "helm.sh/resource-policy"
	fluxGroup  = "kustomize.toolkit.fluxcd.io"
	// maxInCommand is how many CRDs a command in a fix names.
	maxInCommand = 20
)

// An owner is something whose deletion would delete a CRD.
type owner struct {
	name string
	// fix says how to keep the CRDs. Where it ends in a kubectl command, verb and arguments go around their names.
	fix, verb, arguments string
}

// Owners finds the CRDs that would be deleted along with something else. It returns one finding for each owner.
func Owners(s *Snapshot, crds []*unstructured.Unstructured) (findings []*Finding) {
	owned, installed := map[owner][]string{}, map[string]bool{}
	// Flux can keep a release's records in another namespace, so only its name counts.
	for _, r := range s.releases("") {
		installed[r.name] = installed[r.name] || wiring.Label(r.latest, "status") != "uninstalled"
	}
	for _, live := range crds {
		for _, o := range []owner{referencedOwner(s, live), helmOwner(live, installed), fluxOwner(s, live)} {
			if o.name != "" && live.GetDeletionTimestamp() == nil {
				owned[o] = append(owned[o], live.GetName())
			}
		}
	}
	for _, o := range slices.SortedFunc(maps.Keys(owned), func(a, b owner) int { return strings.Compare(a.name, b.name) }) {
		findings = append(findings, o.finding(slices.Sorted(slices.Values(owned[o]))))
	}
	return findings
}

func (o owner) finding(crds []string) *Finding {
	what := "CRD " + crds[0]
	if len(crds) > 1 {
		what = "the CRDs " + few(crds)
	}
	f := found(CRDOwned, wiring.IDOf(kinds.CRD, "", crds[0]), "deleting %s would also delete %s", o.name, what).rootedIn(o.name).advisory()
	for _, name := range crds {
		f.blocks(wiring.IDOf(kinds.CRD, "", name), "every object of %s would be deleted too", name)
	}
	if o.verb == "" {
		return f.fix("%s", o.fix)
	}
	fix := o.fix
	if len(crds) > maxInCommand {
		fix, crds = fix+" (here the first few; doctor then names the next)", crds[:maxInCommand]
	}
	return f.fix("%s", fix).run(advice.Kubectl.Command(o.verb + " crd " + strings.Join(crds, " ") + " " + o.arguments))
}

// referencedOwner follows the garbage collector, which deletes a CRD when its last
// owner has gone, and never if one of them is of a namespaced kind.
func referencedOwner(s *Snapshot, live *object) owner {
	var names []string
	for _, reference := range live.GetOwnerReferences() {
		if r, served := s.catalog().Preferred(schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()); served && r.Namespaced {
			return owner{}
		}
		names = append(names, reference.Kind+"/"+reference.Name)
	}
	return owner{
		name: strings.Join(names, " and "), fix: "unless that is intended, remove the ownerReferences",
		verb: "patch", arguments: `--type=merge -p '{"metadata":{"ownerReferences":null}}'`,
	}
}

// helmOwner finds a CRD among a chart's templates. Helm neither annotates nor deletes those of the crds folder.
func helmOwner(live *object, installed map[string]bool) owner {
	r := release{name: wiring.Annotation(live, "meta.helm.sh/release-name"), namespace: wiring.Annotation(live, "meta.helm.sh/release-namespace")}
	if r.name == "" || !installed[r.name] || wiring.Label(live, manifest.BundleLabel) != "" || keptByHelm(live) {
		return owner{}
	}
	return owner{name: r.String(), fix: "have the chart annotate its CRDs with " + helmPolicy + ": keep (many have a value such as crds.keep), and upgrade the release. " +
		"An annotation added with kubectl does not stop helm uninstall"}
}

// keptByHelm ignores a policy that was added by hand: helm uninstall reads only the release's own manifest.
func keptByHelm(live *object) bool {
	var writers []metav1.ManagedFieldsEntry
	for _, entry := range live.GetManagedFields() {
		if claim.FieldsOf(entry).Has(fieldpath.MakePathOrDie("metadata", "annotations", helmPolicy)) {
			writers = append(writers, entry)
		}
	}
	byHand := len(writers) == 1 && strings.HasPrefix(writers[0].Manager, "kubectl")
	return strings.EqualFold(strings.TrimSpace(wiring.Annotation(live, helmPolicy)), "keep") && !byHand
}

// fluxOwner finds a Kustomization that prunes what it applied when it is deleted.
func fluxOwner(s *Snapshot, live *object) owner {
	name, namespace := wiring.Label(live, fluxGroup+"/name"), wiring.Label(live, fluxGroup+"/namespace")
	disabled := func(key string) bool {
		return wiring.Annotation(live, key) == "disabled" || wiring.Label(live, key) == "disabled"
	}
	if name == "" || namespace == "" || disabled(fluxGroup+"/prune") || disabled(fluxGroup+"/reconcile") {
		return owner{}
	}
	resource, served := s.catalog().Preferred(schema.GroupKind{Group: fluxGroup, Kind: "Kustomization"})
	if !served {
		return owner{}
	}
	all, _ := s.list(resource, namespace, "")
	if !slices.ContainsFunc(all, func(o *object) bool { return o.GetName() == name && prunesOnDeletion(o) }) {
		return owner{}
	}
	return owner{name: "Flux Kustomization " + namespace + "/" + name, fix: "annotate the CRDs with " + fluxGroup + "/prune: disabled in the repository that Flux applies"}
}

func prunesOnDeletion(kustomization *object) bool {
	if policy := text(kustomization, "spec", "deletionPolicy"); policy != "" && policy != "MirrorPrune" {
		return policy != "Orphan"
	}
	return manifest.Field[bool](kustomization.Object, "spec", "prune")
}
