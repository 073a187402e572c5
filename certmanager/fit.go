package certmanager

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	kubeletPort int64 = 10250
	// sparePort is the one that cert-manager's documentation suggests.
	sparePort int64 = 10260
)

// fit edits a release for its platforms, and says what it changed. Editing what
// was rendered serves a chart and a manifest alike. A setting that the user has
// moved off its default stays.
func fit(objects []*object, platforms []Platform) (changes []string) {
	home := controller.among(objects)
	var names []string
	for _, platform := range platforms {
		note := func(changed bool, format string, args ...any) {
			if changed {
				changes = append(changes, string(platform)+": "+fmt.Sprintf(format, args...))
			}
		}
		switch names = append(names, string(platform)); platform {
		case GKEAutopilot, ManagedKubeSystem:
			note(moveElection(objects, home.GetNamespace()), "leader election and its Roles are in namespace %s, since kube-system refuses Leases", home.GetNamespace())
		case EKSOverlay:
			note(useHostNetwork(objects), "the webhook is on the host network, since the API server cannot reach an overlay network")
			fallthrough
		case EKSFargate:
			note(movePort(objects), "the webhook listens on port %d, because the kubelet uses port %d", sparePort, kubeletPort)
		}
	}
	if len(names) > 0 {
		annotate(home, platformAnnotation, strings.Join(names, ","))
	}
	return changes
}

func annotate(o *object, key, value string) {
	_ = unstructured.SetNestedField(o.Object, value, "metadata", "annotations", key) // the parser has checked the metadata
}

func moveElection(objects []*object, namespace string) (changed bool) {
	if namespace == metav1.NamespaceSystem {
		return false
	}
	for _, o := range objects {
		if wiring.Is(manifest.IDOf(o), kinds.Role, kinds.RoleBinding) && o.GetNamespace() == metav1.NamespaceSystem && strings.Contains(o.GetName(), "leaderelection") {
			o.SetNamespace(namespace)
			changed = true
		}
	}
	rolesMoved := changed
	for _, part := range []component{controller, injector} {
		if c := part.in(part.among(objects)); c != nil {
			// Without the flag, the Roles tell whether the default is in use.
			if value, set := c.flag("--leader-election-namespace"); value == metav1.NamespaceSystem || value == "" && rolesMoved {
				set(namespace)
				changed = true
			}
		}
	}
	return changed
}

func useHostNetwork(objects []*object) bool {
	deployment := webhook.among(objects)
	if deployment == nil || podSpec(deployment)["hostNetwork"] == true {
		return false
	}
	podSpec(deployment)["hostNetwork"], podSpec(deployment)["dnsPolicy"] = true, string(corev1.DNSClusterFirstWithHostNet)
	return true
}

func movePort(objects []*object) bool {
	deployment := webhook.among(objects)
	c := webhook.in(deployment)
	value, set := c.flag("--secure-port")
	if !renumber(manifest.Maps(c, "ports"), "containerPort") && value != strconv.FormatInt(kubeletPort, 10) {
		return false
	}
	set(strconv.FormatInt(sparePort, 10))
	for _, o := range objects {
		if wiring.Is(manifest.IDOf(o), kinds.Service) && wiring.Selects(o, wiring.ReadWorkload(deployment)) {
			renumber(manifest.Maps(o.Object, "spec", "ports"), "targetPort")
		}
		if o.GetKind() == "NetworkPolicy" {
			for _, rule := range manifest.Maps(o.Object, "spec", "ingress") {
				renumber(manifest.Maps(rule, "ports"), "port")
			}
		}
	}
	return true
}

func renumber(ports []map[string]any, key string) (changed bool) {
	for _, port := range ports {
		if port[key] == kubeletPort {
			port[key], changed = sparePort, true
		}
	}
	return changed
}
