package manifest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// normalizeStringMaps turns "key:" into an empty string, which is what the API
// server makes of kubectl's null there, and refuses other types. Left to the
// API server, the refusal would quote the value, even a Secret's.
func normalizeStringMaps(o *Object) Problems {
	var problems Problems
	for _, path := range stringMapPaths(o) {
		switch value := Field[any](o.Object, path...).(type) {
		case nil:
		case map[string]any:
			problems = slices.Concat(problems, notStrings(o, path, fillStrings(value)), notBase64(o, path, value))
		default:
			field := strings.Join(path, ".")
			cause := fmt.Sprintf("%s: %s is %s, not a map", o.ID(), field, typeName(value))
			problems = append(problems, Problem{Origin: o.Locate(field), Cause: cause, Fix: `write one "key: value" on each line`, Reason: WrongType})
		}
	}
	return problems
}

// maxLocatedKeys keeps a huge map from taking quadratic time, as locating a key
// scans its map. Further problems get the line of the map itself.
const maxLocatedKeys = 200

func notStrings(o *Object, path, keys []string) Problems {
	var problems Problems
	var at Origin
	for i, key := range keys {
		parent, value := strings.Join(path, "."), MapAt(o.Object, path...)[key]
		field := parent + "[" + key + "]"
		if i < maxLocatedKeys {
			at = o.Locate(field)
		} else if i == maxLocatedKeys {
			at = o.Locate(parent)
		}
		problems = append(problems, Problem{Origin: at, Cause: fmt.Sprintf("%s: %s is %s, not a string", o.ID(), field, typeName(value)), Fix: stringFix(value), Reason: WrongType})
	}
	return problems
}

// notBase64 is checked here because the API server names neither the key nor the field.
func notBase64(o *Object, path []string, values map[string]any) Problems {
	plain, encoded := map[string]string{"Secret data": "stringData", "ConfigMap binaryData": "data"}[o.GetKind()+" "+path[0]]
	if !encoded {
		return nil
	}
	var problems Problems
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text, _ := values[key].(string)
		if _, err := base64.StdEncoding.DecodeString(text); err != nil && len(problems) < maxLocatedKeys {
			field := path[0] + "[" + key + "]"
			problems = append(problems, Problem{Origin: o.Locate(field), Cause: fmt.Sprintf("%s: %s is not base64", o.ID(), field), Fix: "encode it, or move it to " + plain, Reason: WrongType})
		}
	}
	return problems
}

// fillStrings replaces nulls, and returns the keys of values of other types.
func fillStrings(m map[string]any) (wrong []string) {
	for key, value := range m {
		switch value.(type) {
		case string:
		case nil:
			m[key] = ""
		default:
			wrong = append(wrong, key)
		}
	}
	slices.Sort(wrong)
	return wrong
}

func stringFix(value any) string {
	if _, ok := value.(bool); ok {
		return "put it in quotes: YAML reads yes, no, on, off, y and n as booleans too"
	}
	return "put it in quotes"
}

func stringMapPaths(o *Object) [][]string {
	paths := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	gk := o.GroupVersionKind().GroupKind()
	if pod, ok := podPath(gk); ok {
		paths = append(paths, slices.Concat(pod, []string{"spec", "nodeSelector"}))
		if len(pod) > 0 {
			paths = append(paths, slices.Concat(pod, paths[0]), slices.Concat(pod, paths[1]),
				[]string{"spec", "selector", "matchLabels"})
		}
	}
	switch gk.String() {
	case "ConfigMap":
		paths = append(paths, []string{"data"}, []string{"binaryData"})
	case "Secret":
		paths = append(paths, []string{"data"}, []string{"stringData"})
	case "Service", "ReplicationController":
		paths = append(paths, []string{"spec", "selector"})
	case "StorageClass.storage.k8s.io":
		paths = append(paths, []string{"parameters"})
	}
	return paths
}
