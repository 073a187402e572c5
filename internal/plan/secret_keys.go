package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// droppedKeys returns the keys that a Secret with generated values, which was used with a volume, no longer declares.
func (p *Planner) droppedKeys(item *Item, live *unstructured.Unstructured) (keys []string) {
	record := p.records[item.ID]
	if live == nil || record == nil || record.Values != state.Generated || len(record.Claims) == 0 {
		return nil
	}
	for _, key := range keysOf(child(live.Object, "data"), nil) {
		if ours(live).has("f:data", "f:"+key) && at(item.Unstructured.Object, "data", key) == nil && at(item.Unstructured.Object, "stringData", key) == nil {
			keys = append(keys, key)
		}
	}
	return keys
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

func (t *tailor) generatedValues() {
	keys, _ := t.retainedKeys(t.item, t.live)
	for _, key := range keys {
		set(t.edit(), t.liveAt("data", key), "data", key)
		t.conditional = true
	}
}

// checkSecret names the values that stay, and refuses to adopt a Secret by overwriting values that no file had.
func (p *builder) checkSecret(item *Item) {
	live := p.Live(item.ID)
	if live == nil || !wiring.Is(item.ID, kinds.Secret) {
		return
	}
	if keys, why := p.retainedKeys(item, live); len(keys) > 0 {
		p.warn(p.cause("holds-data", item.ID, "keeps "+strings.Join(keys, ", ")+", which it no longer declares: it "+why, "--delete-data removes them after a backup"))
	}
	if p.Step(item.ID, event.ActionApply).Change != event.Adopt {
		return
	}
	replaced := p.ReplacedKeys(item, live)
	taken, _ := TakenOver(live)
	// What kubectl apply wrote is presumably in a file, and another tool's claim has a refusal of its own.
	unique := slices.DeleteFunc(undeclaredKeys(taken), func(key string) bool { return !slices.Contains(replaced, key) })
	switch {
	case len(unique) > 0 && !p.Options.TakeOwnership && item.Hook == nil && len(p.Claims(item, live)) == 0:
		p.refuse(p.cause("replaces-values", item.ID, "exists with other values of "+strings.Join(unique, ", ")+", which no revision could bring back",
			"check the namespace and the name; if you mean it, pass --take-ownership to replace them after a backup"))
	case len(replaced) > 0:
		p.warn(p.cause("replaces-values", item.ID, "is adopted, and loses its values of "+strings.Join(replaced, ", ")+" after a backup", ""))
	}
}

// ReplacedKeys returns the keys of a Secret whose values an apply takes away, although no source could bring them back.
func (p *Planner) ReplacedKeys(item *Item, live *unstructured.Unstructured) (keys []string) {
	switch {
	case live == nil || item.CreateOnly || !wiring.Is(item.ID, kinds.Secret):
		return nil
	case p.owns(item.ID, live) && p.dropsKeys(item, live):
		return p.droppedKeys(item, live)
	case p.owns(item.ID, live):
		return nil
	}
	taken, _ := TakenOver(live)
	declared := child(p.Body(item, taken).Object, "data")
	for _, key := range keysOf(child(live.Object, "data"), nil) {
		value := text(live.Object, "data", key)
		if value != "" && declared[key] != value && (declared[key] != nil || ours(taken).has("f:data", "f:"+key)) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (p *builder) backsUp() bool {
	asked := p.Options.DeleteData || p.Options.DeleteTLSSecrets || p.Options.AllowRecreate
	return slices.ContainsFunc(p.Steps, func(step *node) bool {
		return step.Writes() && (asked || step.Action == event.ActionApply && len(p.ReplacedKeys(step.Item, p.Live(step.ID))) > 0)
	})
}
