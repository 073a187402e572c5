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

// A memory holds the newest resourceVersions that a client has seen, to notice
// a stale reply: from a caching proxy, or from an API server that has yet to
// learn of a kind. Its size is fixed, and an entry may push out another.
type memory struct {
	seed    maphash.Seed
	mu      sync.Mutex
	entries [2048]sight
}

type sight struct {
	key     uint64
	version string
	at      time.Time
	// writtenIn is the API version in which the object should exist, since this client wrote it.
	writtenIn string
}

func newMemory() *memory { return &memory{seed: maphash.MakeSeed()} }

// with passes change the entry of an object, or of a resource if the name is empty.
func (m *memory) with(ref kube.Ref, change func(*sight)) {
	if ref.Name == "" {
		ref.Namespace = ""
	}
	key := maphash.Comparable(m.seed, [...]string{ref.Group, ref.Plural, ref.Namespace, ref.Name})
	m.mu.Lock()
	defer m.mu.Unlock()
	entry := &m.entries[key%uint64(len(m.entries))]
	if entry.key != key || time.Since(entry.at) > staleFor {
		*entry = sight{key: key}
	}
	change(entry)
}

func (m *memory) recall(ref kube.Ref) (known sight) {
	m.with(ref, func(s *sight) { known = *s })
	return known
}

func (s *sight) see(version string) {
	if !s.newerThan(version) {
		s.version, s.at = version, time.Now()
	}
}

// newerThan is false for the versions of an aggregated API that have no order.
func (s sight) newerThan(version string) bool {
	if s.version == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(s.version, version)
	return err == nil && order > 0
}

func (m *memory) wrote(ref kube.Ref, object *unstructured.Unstructured) {
	version := object.GetResourceVersion()
	if ref.Name = object.GetName(); version == "" || ref.Name == "" {
		return
	}
	m.with(ref, func(s *sight) {
		s.see(version)
		if s.writtenIn = ref.Version; object.GetDeletionTimestamp() != nil {
			s.writtenIn = ""
		}
	})
	m.with(kube.In(ref.Resource, ""), func(s *sight) { s.see(version) })
}

// exists notes an object that a create has met: perhaps its own, whose reply was lost.
func (m *memory) exists(ref kube.Ref) {
	m.with(ref, func(s *sight) { s.writtenIn, s.at = ref.Version, time.Now() })
}

func (m *memory) deleting(ref kube.Ref) { m.with(ref, func(s *sight) { s.writtenIn = "" }) }

// fresh repeats a read, which returns the resourceVersion of its reply, while
// that is older than one the client had seen before it asked.
func (m *memory) fresh(ctx context.Context, ref kube.Ref, read func() (version string, err error)) error {
	known := m.recall(ref)
	for attempt := 1; ; attempt++ {
		version, err := read()
		var doubted bool
		switch kube.Classify(err).Class {
		case kube.None:
			if doubted = known.newerThan(version) && attempt < staleAttempts; !doubted {
				m.with(ref, func(s *sight) { s.see(version) })
			}
		case kube.NotServed:
			doubted = known.writtenIn == ref.Version && attempt < staleAttempts
		case kube.NotFound:
			doubted = known.writtenIn == ref.Version && attempt < absentAttempts
		}
		if !doubted {
			if kube.Absent(err) {
				m.deleting(ref)
			}
			return err
		}
		if err := Pause(ctx, doubling(10*time.Millisecond, attempt)); err != nil {
			return err
		}
	}
}
