package plan

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Kubernetes reads a claim template only when it creates a claim. The rules in this file bring the existing claims along.

// ClaimScopes returns the namespaces in which the run writes a StatefulSet that has claim templates.
func (p *Planner) ClaimScopes() (namespaces []string) {
	for _, item := range p.items {
		if wiring.Is(item.ID, kinds.StatefulSet) && len(claimTemplates(item.Content())) > 0 && p.Decide(item, p.Live(item.ID)) != event.Unchanged {
			namespaces = appendNew(namespaces, item.ID.Namespace)
		}
	}
	return namespaces
}

// claimTemplates returns a StatefulSet's templates by the names of their claims, up to the ordinal.
func claimTemplates(set *unstructured.Unstructured) map[string]map[string]any {
	templates := map[string]map[string]any{}
	if set != nil {
		for i, prefix := range claimPrefixes(set) {
			templates[prefix], _ = list(set.Object, "spec", "volumeClaimTemplates")[i].(map[string]any)
		}
	}
	return templates
}

// ClassOf returns the StorageClass of a claim. Its name is empty if there is none.
func ClassOf(claim *unstructured.Unstructured) manifest.ID {
	name := cmp.Or(wiring.Annotation(claim, corev1.BetaStorageClassAnnotation), text(claim.Object, "spec", "storageClassName"))
	return wiring.IDOf(kinds.StorageClass, "", name)
}

func storageOf(claim map[string]any) *resource.Quantity {
	value := at(claim, "spec", "resources", "requests", "storage")
	size, _ := quantity(value)
	if written, isText := value.(string); isText {
		size, _ = resource.ParseQuantity(written) // the API server reports a bad one
	}
	return &size
}

// Smaller reports whether a claim asks for less than a size.
func Smaller(claim *unstructured.Unstructured, size resource.Quantity) bool {
	return storageOf(claim.Object).Cmp(size) < 0
}

// addExpansions grows the claims of a StatefulSet, those of ordinals that are scaled down included. They
// go first, so that the run which finishes a killed one still finds the StatefulSet changed, and looks at them.
func (p *builder) addExpansions(item *Item) {
	if !wiring.Is(item.ID, kinds.StatefulSet) || !p.changes(item.ID) {
		return
	}
	templates, earlier := claimTemplates(item.Content()), claimTemplates(p.Live(item.ID))
	claims, known := p.Snapshot.Claims[item.ID.Namespace]
	unchanged := map[string][]manifest.ID{}
	for _, claim := range claims {
		id, prefix := manifest.IDOf(claim), withoutOrdinal(claim.GetName())
		template := templates[prefix]
		if template == nil || prefix == id.Name || terminating(claim) || p.byID[id] != nil {
			continue
		}
		reasons := cannotFollow(claim, template, earlier[prefix])
		if size := storageOf(template); Smaller(claim, *size) {
			if why := p.cannotGrow(claim); why != "" {
				reasons = append(reasons, "not grown to "+size.String()+", since "+why)
			} else {
				p.addExpansion(item, claim, *size)
			}
		}
		for _, reason := range reasons {
			unchanged[reason] = append(unchanged[reason], id)
		}
	}
	p.warnOfClaims(item, unchanged)
	if live := p.Live(item.ID); !known && live != nil && otherItems(at(item.Unstructured.Object, "spec", "volumeClaimTemplates"), at(live.Object, "spec", "volumeClaimTemplates")) && len(templates) > 0 {
		p.warn(p.cause(ClaimUnchanged, item.ID, "changes its claim templates, but its existing claims stay as they are, since you may not list them", ClaimFix))
	}
}

func (p *builder) addExpansion(item *Item, claim *unstructured.Unstructured, size resource.Quantity) {
	id := manifest.IDOf(claim)
	step := p.add(id, event.ActionExpand, "grow "+id.String()+" from "+storageOf(claim.Object).String()+" to "+size.String())
	step.Change, step.UID, step.For = event.Update, claim.GetUID(), []manifest.ID{item.ID}
	step.Expansion = &Expansion{From: *storageOf(claim.Object), To: size}
	step.need(p.writing(ClassOf(claim)), wiring.Structure, ClassOf(claim).String()+", which has to allow volume expansion")
	p.justBefore(p.Step(item.ID, event.ActionApply), step, id.String()+" expanded to the size in its template")
}

// An Expansion is the growth of a volume claim.
type Expansion struct{ From, To resource.Quantity }

// cannotGrow says why a claim cannot be expanded, or returns "". If its class could not be read, the API server will tell.
func (p *Planner) cannotGrow(claim *unstructured.Unstructured) string {
	id := ClassOf(claim)
	class, known := p.Snapshot.Classes[id]
	if declared := p.World.Object(id); declared != nil {
		class, known = declared, true
	}
	switch {
	case text(claim.Object, "status", "phase") != string(corev1.ClaimBound):
		return "only a bound claim can be expanded"
	case id.Name == "":
		return "only a claim with a StorageClass can be expanded"
	case known && class == nil:
		return id.String() + " does not exist"
	case known && class.Object["allowVolumeExpansion"] != true:
		return id.String() + " does not set allowVolumeExpansion"
	}
	return ""
}

// cannotFollow lists the changes from an earlier template, which may be nil, that no existing claim can make.
func cannotFollow(claim *unstructured.Unstructured, template, earlier map[string]any) (reasons []string) {
	if earlier == nil {
		return nil
	}
	if size := storageOf(template); size.Cmp(*storageOf(earlier)) < 0 && size.Cmp(*storageOf(claim.Object)) < 0 {
		reasons = append(reasons, "not reduced to "+size.String()+", since a volume cannot shrink")
	}
	for _, field := range []string{"storageClassName", "accessModes", "volumeMode"} {
		if declared := at(template, "spec", field); departs(declared, at(earlier, "spec", field)) && departs(declared, at(claim.Object, "spec", field)) {
			reasons = append(reasons, "not given the new "+field+", since that cannot change")
		}
	}
	return reasons
}

// The ID and the fix of the warning that existing claims differ from their template.
const (
	ClaimUnchanged = "claim-unchanged"
	ClaimFix       = "new claims follow the template; edit the existing ones by hand where Kubernetes allows it, or copy their data to new ones"
)

func (p *builder) warnOfClaims(item *Item, byReason map[string][]manifest.ID) {
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		claims, subject := byReason[reason], " is "
		if len(claims) > 1 {
			subject = " and " + count(len(claims)-1, "other claim") + " are "
		}
		cause := p.Cause(ClaimUnchanged, item.ID, claims[0].String()+subject+reason, ClaimFix)
		if len(claims) > 1 {
			cause.Evidence = few(claims)
		}
		p.warn(AtField(cause, item, "spec.volumeClaimTemplates"))
	}
}
