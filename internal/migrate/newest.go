package migrate

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// newestObjects are the youngest of the objects seen. They are known by their UIDs,
// since a time of creation has whole seconds. The zero value precedes every object.
type newestObjects struct {
	created time.Time
	members map[types.UID]bool
}

func (c *newestObjects) add(object *unstructured.Unstructured) {
	created := object.GetCreationTimestamp().Time
	if c.members == nil || created.After(c.created) {
		c.created, c.members = created, map[types.UID]bool{}
	}
	if created.Equal(c.created) {
		c.members[object.GetUID()] = true
	}
}

// precedes reports whether an object may have been created after those seen.
func (c *newestObjects) precedes(object *unstructured.Unstructured) bool {
	return !object.GetCreationTimestamp().Time.Before(c.created) && !c.members[object.GetUID()]
}
