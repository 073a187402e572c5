package kustomize

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"
)

type kustomization struct {
	types.Kustomization
	written map[string]any
}

// parseKustomization fails for one that kustomize is about to refuse in its own words.
func parseKustomization(text string) (*kustomization, bool) {
	k := &kustomization{}
	return k, k.Unmarshal([]byte(text)) == nil && k.CheckEmpty() == nil && yaml.Unmarshal([]byte(text), &k.written) == nil
}

// marshal changes only our fields: a round trip through kustomize's type would
// turn "resources: []" into an empty kustomization, which it refuses.
func (k *kustomization) marshal() ([]byte, error) {
	for field, list := range map[string][]string{"resources": k.Resources, "buildMetadata": k.BuildMetadata} {
		if len(list) > 0 {
			k.written[field] = list
		}
	}
	return yaml.Marshal(k.written)
}

// recordOrigins reports whether the kustomization did so already.
func (k *kustomization) recordOrigins() bool {
	if slices.Contains(k.BuildMetadata, types.OriginAnnotations) {
		return true
	}
	k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	return false
}

// Other URLs may be repositories, which kustomize clones.
var manifestURL = regexp.MustCompile(`(?i)^https?://[^?#]+\.(ya?ml|json)([?#].*)?$`)

func (k *kustomization) replaceDownloads(standIn func(address string) string) {
	for i, resource := range k.Resources {
		if manifestURL.MatchString(resource) {
			k.Resources[i] = standIn(resource)
		}
	}
}

func (k *kustomization) clonesLocally() bool {
	bases := slices.Concat(k.Resources, k.Bases, k.Components, k.Generators, k.Transformers, k.Validators) //nolint:staticcheck // Bases still works
	return slices.ContainsFunc(bases, func(base string) bool {
		return strings.HasPrefix(strings.TrimPrefix(strings.ToLower(base), "git::"), "file:")
	})
}
