package plan

import (
	"iter"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Snapshot is what was seen of the cluster. With a nil Catalog it is offline,
// and stands for an empty cluster.
type Snapshot struct {
	Now     time.Time
	Catalog *kinds.Catalog
	Version *version.Version
	// Live holds the declared and the recorded objects that exist, and their namespaces.
	Live map[manifest.ID]*unstructured.Unstructured
	// Unreadable holds the server's words for each of those that could not be read.
	Unreadable map[manifest.ID]string
	// Peers is empty unless an agent runs the bundle.
	Peers Peers

	// The rest answers the questions that a Planner asks.

	// Autoscaled holds the workloads that an autoscaler in the cluster targets.
	Autoscaled map[manifest.ID]bool
	// Definitions holds the CRDs that the bundle lacks for the objects that it changes.
	Definitions map[manifest.ID]*unstructured.Unstructured
	// Children holds the ReplicaSets or pods of the workloads that will be recreated.
	Children map[manifest.ID][]*unstructured.Unstructured
	// Pods holds those of the StatefulSets that may be stuck, and of the workloads that a delete removes.
	Pods map[manifest.ID][]corev1.Pod
	// Claims holds the volume claims of the namespaces in which a StatefulSet changes, and Classes
	// their StorageClasses, with nil for one that does not exist. Both lack what may not be read.
	Claims  map[string][]*unstructured.Unstructured
	Classes map[manifest.ID]*unstructured.Unstructured
	// Leases holds those that the pods of a deleted bundle may hold.
	Leases []HeldLease
	// Audits holds, for each CRD that changes, what that does to stored objects.
	Audits map[manifest.ID]Audit
	// Impacts holds what is inside each CRD and Namespace that would go, and who uses the other objects.
	Impacts map[manifest.ID]Impact
	// Created holds objects as a first install would create them, where the server has shown that.
	Created map[manifest.ID]*unstructured.Unstructured
	// Earlier holds the manifests that were last applied to the objects that change and were edited by hand.
	Earlier map[manifest.ID]*unstructured.Unstructured
	// Volumes describes the volume claims near the objects that would go.
	Volumes Volumes
	// HelmReleases holds, for a release to Helm, the charts and what Helm has of them.
	HelmReleases []HelmRelease
	// Others holds registrations that are not the bundle's, where those matter.
	Others []*unstructured.Unstructured
}

// NewSnapshot returns a snapshot of nothing.
func NewSnapshot(now time.Time, catalog *kinds.Catalog, server *version.Version) *Snapshot {
	return &Snapshot{
		Now: now, Catalog: catalog, Version: server,
		Live: map[manifest.ID]*unstructured.Unstructured{}, Unreadable: map[manifest.ID]string{},
		Autoscaled: map[manifest.ID]bool{}, Children: map[manifest.ID][]*unstructured.Unstructured{},
		Pods: map[manifest.ID][]corev1.Pod{}, Claims: map[string][]*unstructured.Unstructured{}, Classes: map[manifest.ID]*unstructured.Unstructured{},
		Created: map[manifest.ID]*unstructured.Unstructured{},
		Audits:  map[manifest.ID]Audit{}, Impacts: map[manifest.ID]Impact{}, Definitions: map[manifest.ID]*unstructured.Unstructured{},
	}
}

// An Audit is the result of checking stored objects against a new schema.
type Audit struct {
	Harm []crd.Harm
	// Failure is the server's words if the objects could not be read.
	Failure string
}

// NamespaceLabels returns the labels of the namespaces in which objects can be created.
func (s *Snapshot) NamespaceLabels() map[string]map[string]string {
	all := map[string]map[string]string{}
	for id, live := range s.Live {
		if wiring.Is(id, kinds.Namespace) && !terminating(live) {
			all[id.Name] = live.GetLabels()
		}
	}
	return all
}

func terminating(live *unstructured.Unstructured) bool {
	return live != nil && text(live.Object, "metadata", "deletionTimestamp") != ""
}

func hasReadyPod(workload *unstructured.Unstructured) bool {
	return !covers(at(workload.Object, "status", "readyReplicas"), nil) || !covers(at(workload.Object, "status", "numberReady"), nil)
}

func namespaceID(name string) manifest.ID { return wiring.IDOf(kinds.Namespace, "", name) }

// sortedLive yields the live objects of the chosen identities, in order.
func (p *Planner) sortedLive(chosen func(manifest.ID) bool) iter.Seq2[manifest.ID, *unstructured.Unstructured] {
	var ids []manifest.ID
	for id := range p.Snapshot.Live {
		if chosen(id) {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, manifest.ID.Compare)
	return func(yield func(manifest.ID, *unstructured.Unstructured) bool) {
		for _, id := range ids {
			if !yield(id, p.Snapshot.Live[id]) {
				return
			}
		}
	}
}
