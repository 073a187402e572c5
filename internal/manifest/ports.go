package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
)

func portKey(field string) func(map[string]any) string {
	return func(port map[string]any) string {
		number, ok := port[field].(int64)
		if !ok {
			return ""
		}
		return fmt.Sprintf("port %d/%s", number, cmp.Or(StringAt(port, "protocol"), defaultProtocol))
	}
}

// mergeContainerPorts refuses two names for a port, since a Service or a probe
// may refer to either.
func mergeContainerPorts(a, b map[string]any) map[string]any {
	// A host port without an address listens on all of them.
	if a["hostPort"] != nil && b["hostPort"] != nil && StringAt(a, "hostIP") != StringAt(b, "hostIP") {
		return nil
	}
	return union(a, b)
}

func mergeServicePorts(a, b map[string]any) map[string]any {
	if !reflect.DeepEqual(cmp.Or(a["targetPort"], a["port"]), cmp.Or(b["targetPort"], b["port"])) {
		return nil
	}
	return union(a, b)
}

// union returns the fields of both, or nil if they disagree on one.
func union(a, b map[string]any) map[string]any {
	merged := maps.Clone(a)
	for key, value := range b {
		if existing, ok := merged[key]; ok && !reflect.DeepEqual(existing, value) {
			return nil
		}
		merged[key] = value
	}
	return merged
}
