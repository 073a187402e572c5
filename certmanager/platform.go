package certmanager

import (
	"context"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Platform is a kind of cluster on which cert-manager needs other settings.
type Platform string

// The platforms. Later releases may add more.
const (
	// Generic changes nothing, and forgets the changes of earlier runs.
	Generic Platform = "generic"
	// GKEAutopilot moves leader election out of kube-system.
	GKEAutopilot Platform = "gke-autopilot"
	// ManagedKubeSystem does the same, on any other cluster that refuses Leases there.
	ManagedKubeSystem Platform = "managed-kube-system"
	// EKSFargate moves the webhook off the kubelet's port.
	EKSFargate Platform = "eks-fargate"
	// EKSOverlay puts the webhook on the host network, and so also off that port.
	EKSOverlay Platform = "eks-overlay"
)

// Platforms lists the platforms.
func Platforms() []Platform {
	return []Platform{Generic, GKEAutopilot, ManagedKubeSystem, EKSFargate, EKSOverlay}
}

// platformsFor keeps the platforms of the last run unless one is named, so that
// neither a forgotten flag nor a node that has gone undoes a change.
func platformsFor(ctx context.Context, c *cluster.Client, named Platform, live, declared *object) []Platform {
	if named == Generic {
		return nil
	}
	found := map[Platform]bool{named: true}
	if named == "" {
		for earlier := range strings.SplitSeq(wiring.Annotation(live, platformAnnotation), ",") {
			found[Platform(earlier)] = true
		}
		if !found[EKSFargate] && !found[EKSOverlay] {
			found[observeNetwork(ctx, c).platform()] = true
		}
	}
	if !found[GKEAutopilot] && !found[ManagedKubeSystem] {
		found[leasePlatform(ctx, c, declared)] = true
	}
	return slices.DeleteFunc(Platforms(), func(p Platform) bool { return !found[p] })
}

// leasePlatform returns the platform of a cluster that refuses Leases in kube-system, or "".
// It asks the authorizers in the controller's name, and then admission, which only a dry-run reaches.
func leasePlatform(ctx context.Context, c *cluster.Client, declared *object) Platform {
	leases := kube.In(kinds.Lease, metav1.NamespaceSystem)
	review, _ := c.Review(ctx, wiring.ReadWorkload(declared).Account(), "create", leases)
	reason := review.Reason
	if !review.Denied {
		fault := kube.Classify(probe.DryRunEmpty(ctx, c, leases))
		if fault.Class != kube.Denied && fault.Class != kube.Forbidden {
			return ""
		}
		// A caller who may write a Lease nowhere learns nothing about kube-system from a refusal.
		if fault.Class == kube.Forbidden && !strings.Contains(fault.Message, "GKE") {
			if may, err := c.May(ctx, "create", kube.In(kinds.Lease, declared.GetNamespace())); !may && err == nil {
				return ""
			}
		}
		reason = fault.Message
	}
	if strings.Contains(reason, "GKE") {
		return GKEAutopilot
	}
	return ManagedKubeSystem
}

// network is what tells how the API server reaches pods. What the caller may not read counts as absent.
type network struct {
	fargate, eks bool
	// plugins holds the names of the DaemonSets.
	plugins map[string]bool
	// native is true where Cilium gives pods the VPC's own addresses.
	native bool
}

func (n network) platform() Platform {
	overlay := slices.ContainsFunc(slices.Collect(maps.Keys(n.plugins)), func(name string) bool {
		return slices.Contains([]string{"calico-node", "canal", "weave-net", "kube-flannel-ds", "antrea-agent"}, name) || name == "cilium" && !n.native
	})
	switch {
	case n.fargate: // It has no host network.
		return EKSFargate
	case n.eks && overlay && !n.plugins["aws-node"]: // Beside the VPC's plugin, the others only enforce policies.
		return EKSOverlay
	}
	return ""
}

func observeNetwork(ctx context.Context, c *cluster.Client) network {
	hasNode := func(selector string) bool {
		node, _ := c.First(ctx, kube.In(kinds.Resource{Version: "v1", Kind: "Node", Plural: "nodes"}, ""), kube.Filter{Labels: selector})
		return node != nil
	}
	server, _ := c.GitVersion(ctx)
	n := network{fargate: hasNode("eks.amazonaws.com/compute-type=fargate"), plugins: map[string]bool{}}
	if n.eks = strings.Contains(server, "-eks-") || hasNode("eks.amazonaws.com/nodegroup"); !n.eks {
		return n
	}
	sets, _ := cluster.ListAs[appsv1.DaemonSet](ctx, c, kube.In(kinds.DaemonSet, ""), kube.Filter{})
	for _, set := range sets {
		// The VPC's plugin is switched off with a node selector that nothing matches.
		if set.Name != "aws-node" || set.Status.DesiredNumberScheduled > 0 {
			n.plugins[set.Name] = true
		}
		if set.Name == "cilium" {
			settings, _ := cluster.GetAs[corev1.ConfigMap](ctx, c, kube.At(kinds.ConfigMap, set.Namespace, "cilium-config"))
			n.native = settings != nil && settings.Data["ipam"] == "eni"
		}
	}
	return n
}
