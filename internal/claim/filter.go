package claim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

var documentStart = regexp.MustCompile(`(?m)^---`)

// A manifestFilter removes adopted objects from the manifests of one revision.
type manifestFilter struct {
	adoption
	namespace string
	// removed counts the objects removed. Of those, holders were not adopted but
	// hold something that was.
	removed int
	holders []manifest.ID
	left    []manifest.ID
}

// withoutAdopted edits r, and returns what it did and what is left outside of hooks.
func withoutAdopted(r *release, a adoption) (manifestFilter, error) {
	s := manifestFilter{adoption: a, namespace: r.Namespace}
	var hooks []hook
	for _, h := range r.Hooks {
		before := s.removed
		if _, err := s.stream(h.Manifest); err != nil {
			return s, fmt.Errorf("a hook of revision %d: %w", r.Version, err)
		}
		if s.removed == before {
			hooks = append(hooks, h)
		}
	}
	s.left = nil
	rest, err := s.stream(r.Manifest)
	if err != nil {
		return s, fmt.Errorf("the manifest of revision %d: %w", r.Version, err)
	}
	r.Manifest, r.Hooks = rest, hooks
	return s, nil
}

// stream returns the documents that remain, with their text untouched.
func (s *manifestFilter) stream(text string) (string, error) {
	var rest strings.Builder
	start := 0
	for i, next := range append(documentStart.FindAllStringIndex(text, -1), []int{len(text)}) {
		document := text[start:next[0]]
		start = next[0]
		var object map[string]any
		if yaml.Unmarshal([]byte(strings.TrimPrefix(document, "---")), &object) != nil {
			return "", fmt.Errorf("document %d is not a YAML object", max(i, 1))
		}
		before := s.removed
		if !s.keeps(object) {
			continue
		}
		if s.removed > before {
			list, err := yaml.Marshal(object)
			if err != nil {
				return "", err
			}
			document = "---\n" + string(list)
		}
		rest.WriteString(document)
	}
	return rest.String(), nil
}

// keeps reports whether anything of an object or a list remains. It edits a list.
func (s *manifestFilter) keeps(object map[string]any) bool {
	id := manifest.IDOf(&unstructured.Unstructured{Object: object})
	items, isList := object["items"].([]any)
	switch {
	case isList && len(items) > 0 && strings.HasSuffix(id.Kind, "List"):
		items = slices.DeleteFunc(items, func(item any) bool {
			member, _ := item.(map[string]any)
			return !s.keeps(member)
		})
		object["items"] = items
		return len(items) > 0
	case id.Name == "":
		return true
	case s.isAdopted(id):
	case s.holds(id, object):
		s.holders = append(s.holders, id)
	default:
		s.left = append(s.left, id)
		return true
	}
	s.removed++
	return false
}

// isAdopted allows for what a chart may write: no namespace, a namespace on a
// kind that has none, and the group from which a kind has since moved.
func (s *manifestFilter) isAdopted(id manifest.ID) bool {
	groups := []string{id.Group}
	if id.Group == "extensions" {
		groups = append(groups, "apps", "networking.k8s.io", "policy")
	}
	namespace := cmp.Or(id.Namespace, s.namespace)
	return slices.ContainsFunc(groups, func(group string) bool {
		return s.objects[manifest.ID{Group: group, Kind: id.Kind, Namespace: namespace, Name: id.Name}] ||
			s.objects[manifest.ID{Group: group, Kind: id.Kind, Name: id.Name}]
	})
}

// runsOnRemoval covers the hooks that an uninstall or a rollback starts.
func runsOnRemoval(h hook) bool {
	return slices.ContainsFunc(h.Events, func(event string) bool {
		return strings.HasSuffix(event, "-delete") || strings.HasSuffix(event, "-rollback")
	})
}
