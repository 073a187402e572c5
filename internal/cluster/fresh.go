package cluster

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	// staleFor is how long a reply that contradicts what the client has seen is
	// doubted. After it, the reply is believed: etcd may have been restored.
	staleFor = 5 * time.Second
	// staleAttempts take about two and a half seconds.
	staleAttempts = 9
	// absentAttempts is low, since someone else may really have deleted the object.
	absentAttempts = 4
)

// A versionCache holds the newest resourceVersions that a client has seen, to notice
// a stale reply: from a caching proxy, or from an API server that has yet to
// learn of a kind. Its size is fixed, and an entry may push out another.
type versionCache struct {
	seed    maphash.Seed
	mu      sync.Mutex
	entries [2048]seenVersion
}

type seenVersion struct {
	key     uint64
	version string
	at      time.Time
	// writtenIn is the API version in which the object should exist, since this client wrote it.
	writtenIn string
}

func newVersionCache() *versionCache { return &versionCache{seed: maphash.MakeSeed()} }

// with passes change the entry of an object, or of a resource if the name is empty.
func (v *versionCache) with(ref kube.Ref, change func(*seenVersion)) {
	if ref.Name == "" {
		ref.Namespace = ""
	}
	key := maphash.Comparable(v.seed, [...]string{ref.Group, ref.Plural, ref.Namespace, ref.Name})
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := &v.entries[key%uint64(len(v.entries))]
	if entry.key != key || time.Since(entry.at) > staleFor {
		*entry = seenVersion{key: key}
	}
	change(entry)
}

func (v *versionCache) get(ref kube.Ref) (known seenVersion) {
	v.with(ref, func(s *seenVersion) { known = *s })
	return known
}

func (s *seenVersion) see(version string) {
	if !s.newerThan(version) {
		s.version, s.at = version, time.Now()
	}
}

// newerThan is false for the versions of an aggregated API that have no order.
func (s seenVersion) newerThan(version string) bool {
	if s.version == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(s.version, version)
	return err == nil && order > 0
}

func (v *versionCache) wrote(ref kube.Ref, object *unstructured.Unstructured) {
	version := object.GetResourceVersion()
	if ref.Name = object.GetName(); version == "" || ref.Name == "" {
		return
	}
	v.with(ref, func(s *seenVersion) {
		s.see(version)
		if s.writtenIn = ref.Version; object.GetDeletionTimestamp() != nil {
			s.writtenIn = ""
		}
	})
	v.with(kube.In(ref.Resource, ""), func(s *seenVersion) { s.see(version) })
}

// exists notes an object that a create has met: perhaps its own, whose reply was lost.
func (v *versionCache) exists(ref kube.Ref) {
	v.with(ref, func(s *seenVersion) { s.writtenIn, s.at = ref.Version, time.Now() })
}

func (v *versionCache) deleting(ref kube.Ref) { v.with(ref, func(s *seenVersion) { s.writtenIn = "" }) }

// fresh repeats a read, which returns the resourceVersion of its reply, while
// that is older than one the client had seen before it asked.
func (v *versionCache) fresh(ctx context.Context, ref kube.Ref, read func() (version string, err error)) error {
	known := v.get(ref)
	for attempt := 1; ; attempt++ {
		version, err := read()
		var doubted bool
		switch kube.Classify(err).Class {
		case kube.None:
			if doubted = known.newerThan(version) && attempt < staleAttempts; !doubted {
				v.with(ref, func(s *seenVersion) { s.see(version) })
			}
		case kube.NotServed:
			doubted = known.writtenIn == ref.Version && attempt < staleAttempts
		case kube.NotFound:
			doubted = known.writtenIn == ref.Version && attempt < absentAttempts
		}
		if !doubted {
			if kube.Absent(err) {
				v.deleting(ref)
			}
			return err
		}
		if err := Pause(ctx, doubling(10*time.Millisecond, attempt)); err != nil {
			return err
		}
	}
}
