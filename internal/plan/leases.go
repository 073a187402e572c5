package plan

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Lease outlives the pod that holds it, and the next installation waits until it expires.
// The rules in this file find those of a deleted bundle's pods. A holder's identity starts with its pod's name.

// A HeldLease is a Lease whose holder is named like a pod of one of the bundle's workloads.
type HeldLease struct {
	Lease    *unstructured.Unstructured
	Workload manifest.ID
	Pod      string
	// SameName holds the pods of that name, in any namespace. Searched is false if only the workload's could be read.
	SameName []corev1.Pod
	Searched bool
}

const (
	randomWord = `[b-df-hj-np-tv-xz2-9]`
	// uuidTail is all that may follow a hyphen where the rest could be part of another pod's name.
	uuidTail = `-[0-9a-f]{8}-[0-9a-f]{4}-`
)

// podNames match what follows a workload's name in the identity of one of its pods. The group completes the pod's name.
var podNames = map[string]*regexp.Regexp{
	kinds.Deployment.Kind:  regexp.MustCompile(`^(-` + randomWord + `{5,10}-` + randomWord + `{5})($|[^a-z0-9])`),
	kinds.DaemonSet.Kind:   regexp.MustCompile(`^(-` + randomWord + `{5})($|[^a-z0-9-]|` + uuidTail + `)`),
	kinds.ReplicaSet.Kind:  regexp.MustCompile(`^(-` + randomWord + `{5})($|[^a-z0-9-]|` + uuidTail + `)`),
	kinds.StatefulSet.Kind: regexp.MustCompile(`^(-\d+)($|[^a-z0-9-]|` + uuidTail + `)`),
	kinds.Pod.Kind:         regexp.MustCompile(`^()($|[^a-z0-9-]|` + uuidTail + `)`),
}

// WorkloadsToDelete returns the workloads that a delete removes, or that an earlier attempt at it has removed.
func (p *Planner) WorkloadsToDelete() (ids []manifest.ID) {
	for _, record := range p.stale {
		if p.Options.Operation != Delete || record.Orphan || !wiring.RunsPods(record.ID) || podNames[record.ID.Kind] == nil {
			continue
		}
		if fate, _ := p.Fate(record, p.Snapshot.Live[record.ID], Impact{}); fate.Goes() || fate == Gone {
			ids = append(ids, record.ID)
		}
	}
	return ids
}

// LeaseScopes returns the namespaces in which the bundle has workloads or gives them rights.
func (p *Planner) LeaseScopes() (namespaces []string) {
	for _, record := range p.stale {
		if wiring.RunsPods(record.ID) || wiring.Is(record.ID, kinds.RoleBinding) {
			namespaces = appendNew(namespaces, record.ID.Namespace)
		}
	}
	return namespaces
}

// holderIdentity returns the identity of a Lease's holder, or "".
func holderIdentity(lease *unstructured.Unstructured) string {
	return text(lease.Object, "spec", "holderIdentity")
}

// HoldingPod returns the name of a Lease's holder if it could be a pod of a workload, or "".
func (p *Planner) HoldingPod(lease *unstructured.Unstructured, workload manifest.ID) string {
	holder := strings.TrimPrefix(holderIdentity(lease), workload.Namespace+"/")
	if rest, found := strings.CutPrefix(holder, workload.Name); found {
		if match := podNames[workload.Kind].FindStringSubmatch(rest); match != nil {
			return workload.Name + match[1]
		}
	}
	// Kubernetes shortens a long name before it adds the random part.
	for _, pod := range p.Snapshot.Pods[workload] {
		if len(pod.Name) == validation.DNS1123LabelMaxLength && strings.HasPrefix(holder, pod.Name) {
			return pod.Name
		}
	}
	return ""
}

// Leaves reports whether a Lease stays whoever holds it: it is marked, or something else is in charge of it.
func (p *Planner) Leaves(lease *unstructured.Unstructured) bool {
	return p.records[manifest.IDOf(lease)] != nil || keepMark(lease) != "" || len(claim.Of(lease, nil)) > 0 || wiring.Label(lease, manifest.BundleLabel) != ""
}

// heldByOwnPod tells the bundle's pods from those of another installation, which may have the same names.
func (p *Planner) heldByOwnPod(h HeldLease) bool {
	own := func(pod corev1.Pod) bool {
		return slices.ContainsFunc(p.Snapshot.Pods[h.Workload], func(other corev1.Pod) bool { return other.UID == pod.UID })
	}
	namespace := h.Lease.GetNamespace()
	exists, others := slices.ContainsFunc(h.SameName, own), slices.DeleteFunc(slices.Clone(h.SameName), own)
	switch {
	case namespace == h.Workload.Namespace && exists:
		return true
	case len(others) > 0:
		return false
	case namespace == h.Workload.Namespace:
		return true
	case exists:
		return h.Searched || !wiring.Is(h.Workload, kinds.StatefulSet, kinds.Pod) // the other kinds' pods have random names
	}
	return h.Searched && slices.Contains(p.LeaseScopes(), namespace)
}

// addUnlocks returns the steps that delete the Leases of the bundle's pods.
func (p *builder) addUnlocks() (steps []*node) {
	for _, h := range p.Snapshot.Leases {
		if id := manifest.IDOf(h.Lease); p.heldByOwnPod(h) && !p.Leaves(h.Lease) && p.Step(id, event.ActionUnlock) == nil {
			step := p.add(id, event.ActionUnlock, "delete "+id.String()+", which a pod of "+h.Workload.String()+" holds")
			step.Change, step.UID, step.For = event.Delete, h.Lease.GetUID(), []manifest.ID{h.Workload}
			steps = append(steps, step)
		}
	}
	return steps
}

// StillHeld returns the pod that holds the Lease of a step now, which is "" if it has been released. It
// reports whether that is a pod that the plan saw, as when a standby took over while the leader stopped.
func (p *Planner) StillHeld(step *Step, lease *unstructured.Unstructured) (pod string, own bool) {
	workload := step.For[0]
	pod = p.HoldingPod(lease, workload)
	return pod, holderIdentity(lease) == "" || slices.ContainsFunc(p.Snapshot.Pods[workload], func(seen corev1.Pod) bool { return seen.Name == pod }) ||
		slices.ContainsFunc(p.Snapshot.Leases, func(h HeldLease) bool { return h.Lease.GetUID() == step.UID && h.Pod == pod })
}
