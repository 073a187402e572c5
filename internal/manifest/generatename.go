package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
)

const (
	helmHook = "helm.sh/hook"
	// These are the lengths of the two parts of a name that the API server generates.
	longestPrefix, suffixLength = 58, 5
)

// nameHook names a Helm hook that has only a generateName. The name is the same in every
// run, so that a run can find the hook that the one before it started.
func nameHook(o *Object) {
	annotations := MapAt(o.Object, "metadata", "annotations")
	if name := Field[any](o.Object, "metadata", "name"); name != nil && name != "" || o.GetGenerateName() == "" || annotations[helmHook] == nil {
		return
	}
	seed := []any{annotations[helmHook], annotations[helmHook+"-weight"]}
	// A Job or a Pod is replaced to run again, and a name must not give a Secret away.
	// Any other kind is created anew when its content changes.
	if kind := o.GetKind(); kind != "Job" && kind != "Pod" && kind != "Secret" {
		seed = append(seed, o.Object)
	}
	o.generateName(seed)
}

func (o *Object) generateName(seed any) {
	text, _ := json.Marshal(seed) // it was read from YAML or JSON
	sum, prefix := sha256.Sum256(text), o.GetGenerateName()
	o.SetName(prefix[:min(len(prefix), longestPrefix)] + hex.EncodeToString(sum[:])[:suffixLength])
}

// NameIsGenerated reports whether an object is a Helm hook that was named after its generateName.
func (o *Object) NameIsGenerated() bool {
	prefix := o.GetGenerateName()
	suffix, found := strings.CutPrefix(o.GetName(), prefix[:min(len(prefix), longestPrefix)])
	return prefix != "" && found && len(suffix) == suffixLength && MapAt(o.Object, "metadata", "annotations")[helmHook] != nil
}

// separateHooks renames hooks that were given the same name, since Helm runs each of them.
func separateHooks(objects []*Object) {
	taken := map[ID]bool{}
	for _, o := range objects {
		if !o.NameIsGenerated() {
			continue
		}
		for n := 0; taken[o.ID()]; n++ {
			o.generateName([]any{o.GetName(), n})
		}
		taken[o.ID()] = true
	}
}
