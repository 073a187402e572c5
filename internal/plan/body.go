package plan

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Body returns what to apply for an item, over a live object that may be nil:
// the declared object without what is not Slipway's to own.
// The result may be the item's own content, and must not be changed.
func (p *Planner) Body(item *Item, live *unstructured.Unstructured) *unstructured.Unstructured {
	t := bodyBuilder{Planner: p, item: item, live: live, body: item.Content()}
	if live != nil {
		t.body = claim.Carry(live, t.body)
	}
	for _, rule := range []func(){t.createOnly, t.stringData, t.emptyValues, t.generatedValues, t.aggregatedRules, t.replicas, t.ipFamilyPolicy, t.endpointCA, t.webhooks} {
		rule()
	}
	return t.body
}

// A bodyBuilder is a body in the making. It copies the declared object before its first change.
type bodyBuilder struct {
	*Planner
	item       *Item
	live, body *unstructured.Unstructured
	copied     bool
	// parsed is true once own and others hold the live object's managedFields, which few bodies need.
	parsed bool
	own    fields
	others fieldManagers
}

// managers reports whether Slipway owns a live field, and names the others that do.
func (t *bodyBuilder) managers(path fieldpath.Path) (own bool, others []string) {
	if !t.parsed {
		t.parsed, t.own, t.others = true, ours(t.live), otherManagers(t.live)
	}
	return t.own.has(path), t.others.of(path)
}

func (t *bodyBuilder) onlyOurs(path fieldpath.Path) bool {
	own, others := t.managers(path)
	return own && len(others) == 0
}

func (t *bodyBuilder) edit() map[string]any {
	if !t.copied {
		t.body, t.copied = t.body.DeepCopy(), true
	}
	return t.body.Object
}

func (t *bodyBuilder) liveAt(path ...string) any {
	if t.live == nil {
		return nil
	}
	return at(t.live.Object, path...)
}

// leave gives a field up. While Slipway is its only manager, leaving it out
// would remove it, so it is applied as it stands.
func (t *bodyBuilder) leave(path ...string) {
	if value := t.liveAt(path...); value != nil && t.onlyOurs(fieldPath(path...)) {
		set(t.edit(), value, path...)
	} else if at(t.body.Object, path...) != nil {
		unstructured.RemoveNestedField(t.edit(), path...)
	}
}

func (t *bodyBuilder) createOnly() {
	if wiring.Annotation(t.body, manifest.CreateOnlyAnnotation) != "" {
		unstructured.RemoveNestedField(t.edit(), "metadata", "annotations", manifest.CreateOnlyAnnotation)
	}
}

// stringData is applied as data, since only data has managers.
func (t *bodyBuilder) stringData() {
	if !wiring.Is(t.item.ID, kinds.Secret) || child(t.body.Object, "stringData") == nil {
		return
	}
	content := t.edit()
	for key := range child(content, "stringData") {
		set(content, base64.StdEncoding.EncodeToString([]byte(text(content, "stringData", key))), "data", key)
	}
	delete(content, "stringData")
}

// emptyValues are left to whoever has filled them. In a ConfigMap, where an
// empty value may be a setting, that has to be a controller.
func (t *bodyBuilder) emptyValues() {
	if !Fillable(t.item) {
		return
	}
	for key, value := range child(t.edit(), "data") {
		if filled, _ := t.liveAt("data", key).(string); value != "" || filled == "" {
			continue
		}
		if own, others := t.managers(fieldPath("data", key)); !own && (wiring.Is(t.item.ID, kinds.Secret) || slices.ContainsFunc(others, isProgram)) {
			unstructured.RemoveNestedField(t.body.Object, "data", key)
		}
	}
}

func (t *bodyBuilder) aggregatedRules() {
	if wiring.Is(t.item.ID, kinds.ClusterRole) && child(t.body.Object, "aggregationRule") != nil {
		t.leave("rules")
	}
}

// ipFamilyPolicy is given its default, since a Service keeps the one that it has when an update names none.
func (t *bodyBuilder) ipFamilyPolicy() {
	spec, live := child(t.body.Object, "spec"), t.liveAt("spec", "ipFamilyPolicy")
	if !wiring.Is(t.item.ID, kinds.Service) || live == nil || spec["ipFamilyPolicy"] != nil || spec["type"] == "ExternalName" {
		return
	}
	wanted := defaultFamilyPolicy(spec)
	if live == wanted {
		return
	}
	wasDefault := live == defaultFamilyPolicy(child(t.live.Object, "spec"))
	if own, others := t.managers(fieldPath("spec", "ipFamilyPolicy")); len(others) == 0 && (wasDefault || own) {
		set(t.edit(), wanted, "spec", "ipFamilyPolicy")
	}
}

func defaultFamilyPolicy(spec map[string]any) string {
	if spec["clusterIP"] == "None" && len(child(spec, "selector")) == 0 {
		return "RequireDualStack"
	}
	return "SingleStack"
}

// endpointCA covers a conversion webhook and an aggregated API.
func (t *bodyBuilder) endpointCA() {
	if !wiring.Is(t.item.ID, kinds.CRD, kinds.APIService) {
		return
	}
	for _, e := range wiring.Endpoints(t.item.Content()) {
		path := wiring.CAPath(t.body, e)
		switch current, _ := named(wiring.Endpoints(t.live), e.Name); {
		case t.declaresCA(e, current):
		case t.keepsCA(e, current):
			t.leave(path...)
		case at(t.body.Object, path...) != nil:
			unstructured.RemoveNestedField(t.edit(), path...)
		}
		// The server refuses a CA beside insecureSkipTLSVerify, whoever manages it.
		if e.Insecure && t.liveAt(path...) != nil {
			set(t.edit(), "", path...)
		}
	}
}

// isProgram tells a controller from a person's tools and from installers. Only a controller would change a field straight back.
func isProgram(manager string) bool {
	return !claim.ByHand(manager) && !slices.ContainsFunc([]string{"helm", "Terraform", "pulumi", "before-first-apply", "slipway"},
		func(tool string) bool { return manager == tool || strings.HasPrefix(manager, tool+"-") })
}

// Fillable reports whether an item is a Secret or ConfigMap with an empty value, which someone may fill at any moment.
func Fillable(item *Item) bool {
	if !wiring.Is(item.ID, kinds.Secret, kinds.ConfigMap) {
		return false
	}
	values := slices.AppendSeq(slices.Collect(maps.Values(child(item.Unstructured.Object, "data"))), maps.Values(child(item.Unstructured.Object, "stringData")))
	return slices.Contains(values, "")
}
