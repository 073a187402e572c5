package wiring

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// hintControllers says that a custom resource becomes ready through its controllers.
func hintControllers(w *World, add func(Need)) {
	for _, d := range w.crds {
		for _, controller := range w.Controllers(d.Resource(d.Storage())) {
			for _, object := range w.byKind[d.GroupKind()] {
				if !controller.Finishes() {
					add(Need{From: Node{manifest.IDOf(object), Ready}, To: Node{controller.ID, Ready}, Tier: Hint})
				}
			}
		}
	}
}

// hintReferences says that a custom resource becomes ready through the objects
// that its spec names, by the API conventions: somethingRef.name, or secretName.
func hintReferences(w *World, add func(Need)) {
	for _, object := range w.objects {
		id := manifest.IDOf(object)
		if kinds.Builtin(id.Group) {
			continue
		}
		walkReferences("spec", object.Object["spec"], func(ref manifest.ID) {
			for _, to := range w.referents(cmp.Or(ref.Namespace, id.Namespace), ref.Kind, ref.Name) {
				add(Need{From: Node{id, Ready}, To: Node{to, Ready}, Tier: Hint})
			}
		})
	}
}

func (w *World) referents(namespace, kind, name string) []manifest.ID {
	found := filter(w.names().near(namespace, name), func(id manifest.ID) bool {
		return id.Kind == kind || kind == "" && (!kinds.Builtin(id.Group) || Is(id, kinds.Secret, kinds.ConfigMap))
	})
	if kind == kinds.Secret.Kind {
		found = append(found, w.issuersByName().near(namespace, name)...)
	}
	return found
}

func walkReferences(key string, value any, found func(ref manifest.ID)) {
	switch value := value.(type) {
	case string:
		if key == "secretName" {
			found(manifest.ID{Kind: kinds.Secret.Kind, Name: value})
		}
	case []any:
		for _, item := range value {
			walkReferences(strings.TrimSuffix(key, "s"), item, found)
		}
	case map[string]any:
		if name := manifest.Field[string](value, "name"); name != "" && strings.HasSuffix(key, "Ref") {
			found(manifest.ID{Kind: manifest.Field[string](value, "kind"), Namespace: manifest.Field[string](value, "namespace"), Name: name})
		}
		for _, field := range slices.Sorted(maps.Keys(value)) {
			walkReferences(field, value[field], found)
		}
	}
}
