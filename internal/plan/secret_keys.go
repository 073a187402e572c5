package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// droppedKeys returns the keys that an object with generated values, which was used with a volume, no longer declares.
func (p *Planner) droppedKeys(item *Item, live *unstructured.Unstructured) (keys []string) {
	record := p.records[item.ID]
	if live == nil || record == nil || record.Values != state.Generated || len(record.Claims) == 0 {
		return nil
	}
	for _, key := range keysOf(child(live.Object, "data"), nil) {
		if !declaresKey(item, key) && ours(live).has(fieldPath("data", key)) {
			keys = append(keys, key)
		}
	}
	return keys
}

func declaresKey(item *Item, key string) bool {
	return at(item.Unstructured.Object, "data", key) != nil || at(item.Unstructured.Object, "stringData", key) != nil
}

// generatedKeys returns the keys whose values are generated once an item is applied. A stored revision does not tell.
func (p *Planner) generatedKeys(item *Item, earlier *state.Record) []string {
	kept := slices.DeleteFunc(slices.Clone(earlier.Generated), func(key string) bool { return p.Bundle.Sources != nil && declaresKey(item, key) })
	return slices.Compact(slices.Sorted(slices.Values(append(kept, item.Generated...))))
}

// overriddenKeys returns the keys whose generated values, which were used with a volume,
// the sources replace by values of their own. A key pair for TLS opens no volume.
func (p *Planner) overriddenKeys(item *Item, live *unstructured.Unstructured) []string {
	record := p.records[item.ID]
	if live == nil || record == nil || len(record.Claims) == 0 || IsTLS(live) {
		return nil
	}
	still, declared := p.generatedKeys(item, record), child(p.Body(item, nil).Object, "data")
	return slices.DeleteFunc(slices.Clone(record.Generated), func(key string) bool {
		value := text(live.Object, "data", key)
		return slices.Contains(still, key) || value == "" || value == declared[key]
	})
}

// retainedKeys returns the dropped keys that stay, as a Secret that is dropped whole would, and why.
func (p *Planner) retainedKeys(item *Item, live *unstructured.Unstructured) (keys []string, why string) {
	if keys = p.droppedKeys(item, live); len(keys) > 0 && !p.Options.DeleteData {
		if why = p.opensVolume(p.records[item.ID], live); why != "" {
			return keys, why
		}
	}
	return nil, ""
}

// dropsKeys reports whether an apply would take such keys away.
func (p *Planner) dropsKeys(item *Item, live *unstructured.Unstructured) bool {
	retained, _ := p.retainedKeys(item, live)
	return len(retained) < len(p.droppedKeys(item, live))
}

func (t *bodyBuilder) generatedValues() {
	keys, _ := t.retainedKeys(t.item, t.live)
	for _, key := range keys {
		set(t.edit(), t.liveAt("data", key), "data", key)
	}
}

const replacesValues = "replaces-values"

// checkValues names the values of a Secret or a ConfigMap that stay, and refuses to overwrite those that no source had.
func (p *builder) checkValues(item *Item) {
	live := p.Live(item.ID)
	if live == nil || !wiring.Is(item.ID, kinds.Secret, kinds.ConfigMap) {
		return
	}
	if keys, why := p.retainedKeys(item, live); len(keys) > 0 {
		p.warn(p.cause("holds-data", item.ID, "keeps "+strings.Join(keys, ", ")+", which it no longer declares: it "+why, advice.DeleteData.String()+" removes them after a backup"))
	}
	replaced := strings.Join(p.ReplacedKeys(item, live), ", ")
	switch owned := p.owns(item.ID, live); {
	case replaced == "", owned && p.Options.DeleteData:
	case owned:
		p.refuse(p.cause(replacesValues, item.ID, "would get different values for "+replaced+": it "+p.opensVolume(p.records[item.ID], live),
			"check the chart's values; if you mean it, "+advice.ApplyWithDeleteData.String()+" to replace them after a backup"))
	// Another tool's claim has a refusal of its own.
	case !p.Options.TakeOwnership && item.Hook == nil && len(p.Claims(item, live)) == 0:
		p.refuse(p.cause(replacesValues, item.ID, "already exists with different values for "+replaced+", which no rollback could bring back",
			"check the namespace and the name; if you mean it, "+advice.Pass(advice.TakeOwnership)+" to replace them after a backup"))
	default:
		p.warn(p.cause(replacesValues, item.ID, "is adopted, and loses its values of "+replaced+" after a backup", ""))
	}
}

// ReplacedKeys returns the keys of a Secret or a ConfigMap whose values an apply takes away, although no source could bring them back.
func (p *Planner) ReplacedKeys(item *Item, live *unstructured.Unstructured) (keys []string) {
	switch {
	case live == nil || item.CreateOnly:
		return nil
	case p.owns(item.ID, live):
		if keys = p.overriddenKeys(item, live); len(keys) > 0 && p.opensVolume(p.records[item.ID], live) == "" {
			keys = nil
		}
		if p.Options.DeleteData {
			keys = append(keys, p.droppedKeys(item, live)...)
		}
		return keys
	case !wiring.Is(item.ID, kinds.Secret):
		return nil
	}
	taken, _ := TakenOver(live)
	declared, owned := child(p.Body(item, taken).Object, "data"), ours(taken)
	return slices.DeleteFunc(filledKeys(live), func(key string) bool {
		return declared[key] == text(live.Object, "data", key) || declared[key] == nil && !owned.has(fieldPath("data", key))
	})
}

// backsUp reports whether a step may have to save something. Under a data flag, any deletion may come upon data.
func (p *builder) backsUp() bool {
	deletesData := p.Options.DeleteData || p.Options.DeleteTLSSecrets
	return slices.ContainsFunc(p.Steps, func(step *node) bool {
		if p.Options.AcceptDataLoss && (step.Action == event.ActionRoundTrip || step.Action == event.ActionMigrate) {
			return true
		}
		if !step.Writes() || step.Action != event.ActionApply {
			return step.Writes() && deletesData
		}
		live := p.Live(step.ID)
		return step.Change == event.Recreate && (deletesData || p.LostInRecreate(step.Item, live) != "") || len(p.ReplacedKeys(step.Item, live)) > 0 || p.HarmsObjects(step.ID)
	})
}
