package kustomize

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// Kustomize writes a warning to the process's standard error for each deprecated field, and cannot be told not to.
// So it is given a kustomization that has none, and builds the same objects. Only vars has no such form.

// take removes a field, which kustomize accepts in any case, and returns its value or nil.
func (k *kustomization) take(field string) (value any) {
	for key, written := range k.written {
		if strings.EqualFold(key, field) {
			value = written
			delete(k.written, key)
		}
	}
	return value
}

var forcedGit = regexp.MustCompile(`(?i)^git::`)

// renameFields moves bases, imageTags and commonLabels to the fields that replace them, and drops the prefix git:: of addresses.
//
//nolint:staticcheck // the deprecated fields are the point
func (k *kustomization) renameFields() {
	k.take("bases")
	k.take("resources")
	// Without any field, kustomize would refuse it as empty.
	k.Resources, k.written["resources"] = append(k.Resources, k.Bases...), []string{}
	for _, addresses := range [][]string{k.Resources, k.Components} {
		for i, address := range addresses {
			addresses[i] = forcedGit.ReplaceAllString(address, "")
		}
	}
	if k.take("imageTags") != nil {
		k.take("images")
		k.written["images"] = append(k.Images, k.ImageTags...)
	}
	if k.take("commonLabels") != nil {
		k.take("labels")
		k.written["labels"] = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
	}
}

// beforeJSONPatches are the fields whose changes kustomize makes between those of the two deprecated lists of patches.
var beforeJSONPatches = []string{"patches", "namespace", "namePrefix", "nameSuffix", "labels", "commonAnnotations"}

// splitPatches takes out patchesStrategicMerge and patchesJson6902, and returns components that do their work.
// The field patches would apply them at another point and in another way. A kustomization's last component
// runs just before its own changes, so these keep the order, and they name the plugins that the fields use.
//
//nolint:staticcheck // the deprecated fields are the point
func (k *kustomization) splitPatches() (components []map[string]any) {
	if k.take("patchesStrategicMerge"); len(k.PatchesStrategicMerge) > 0 {
		plugin := builtin("PatchStrategicMergeTransformer", 0, map[string]any{"paths": k.PatchesStrategicMerge})
		components = append(components, map[string]any{"kind": types.ComponentKind, "transformers": []string{plugin}})
	}
	if k.take("patchesJson6902"); len(k.PatchesJson6902) == 0 {
		return components
	}
	var plugins []string
	for i, patch := range k.PatchesJson6902 {
		plugins = append(plugins, builtin("PatchJson6902Transformer", i, map[string]any{"target": patch.Target, "path": patch.Path, "jsonOp": patch.Patch}))
	}
	component := map[string]any{"kind": types.ComponentKind, "transformers": plugins}
	for _, field := range beforeJSONPatches {
		component[field] = k.take(field)
	}
	return append(components, component)
}

// builtin returns the configuration of one of kustomize's own plugins, as an item of transformers.
func builtin(kind string, index int, fields map[string]any) string {
	fields["apiVersion"], fields["kind"], fields["metadata"] = "builtin", kind, map[string]string{"name": fmt.Sprint("patch-", index)}
	text, _ := json.Marshal(fields) // it was read from JSON
	return string(text)
}

// hasLocalPatches reports whether the paths of all patches stay inside the folder, and so mean the same in a component.
//
//nolint:staticcheck // the deprecated fields are the point
func (k *kustomization) hasLocalPatches() bool {
	leaves := func(path string) bool { return filepath.IsAbs(path) || strings.HasPrefix(filepath.Clean(path), "..") }
	return !slices.ContainsFunc(k.PatchesStrategicMerge, func(patch types.PatchStrategicMerge) bool { return leaves(string(patch)) }) &&
		!slices.ContainsFunc(slices.Concat(k.Patches, k.PatchesJson6902), func(patch types.Patch) bool { return leaves(patch.Path) })
}

// componentFolder matches the folder of such a component. It is on no disk, and shows the files of the folder that it is in.
var componentFolder = regexp.MustCompile(`[/\\]\.slipway-component-\d`)

// replaceDeprecated rewrites the kustomization of a folder so that it has no deprecated field.
func (d *disk) replaceDeprecated(dir string, k *kustomization) {
	// That annotation would tell of the rewritten form.
	if d.asWritten = d.asWritten || slices.Contains(k.BuildMetadata, types.TransformerAnnotations); d.asWritten {
		return
	}
	if k.renameFields(); !k.hasLocalPatches() {
		return
	}
	for i, component := range k.splitPatches() {
		name := fmt.Sprint(".slipway-component-", i)
		d.components[filepath.Join(dir, name)], _ = json.Marshal(component) // it was read from JSON
		k.Components = append(k.Components, name)
	}
}
