package kinds

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	admission = "admissionregistration.k8s.io"
	rbac      = "rbac.authorization.k8s.io"
)

// The resources that Slipway reads or writes on its own account. Every
// supported release of Kubernetes serves them in these versions.
var (
	APIService         = builtin("apiregistration.k8s.io", "APIService")
	ClusterRole        = builtin(rbac, "ClusterRole")
	ClusterRoleBinding = builtin(rbac, "ClusterRoleBinding")
	ConfigMap          = builtin("", "ConfigMap")
	CRD                = builtin("apiextensions.k8s.io", "CustomResourceDefinition")
	DaemonSet          = builtin("apps", "DaemonSet")
	Deployment         = builtin("apps", "Deployment")
	EndpointSlice      = builtin("discovery.k8s.io", "EndpointSlice")
	Event              = builtin("", "Event")
	Autoscaler         = builtin("autoscaling", "HorizontalPodAutoscaler")
	Job                = builtin("batch", "Job")
	Lease              = builtin("coordination.k8s.io", "Lease")
	Mutating           = builtin(admission, "MutatingWebhookConfiguration")
	Namespace          = builtin("", "Namespace")
	Pod                = builtin("", "Pod")
	ReplicaSet         = builtin("apps", "ReplicaSet")
	ResourceQuota      = builtin("", "ResourceQuota")
	Role               = builtin(rbac, "Role")
	RoleBinding        = builtin(rbac, "RoleBinding")
	Secret             = builtin("", "Secret")
	Service            = builtin("", "Service")
	ServiceAccount     = builtin("", "ServiceAccount")
	StatefulSet        = builtin("apps", "StatefulSet")
	StorageClass       = builtin("storage.k8s.io", "StorageClass")
	Validating         = builtin(admission, "ValidatingWebhookConfiguration")
	Volume             = builtin("", "PersistentVolume")
	VolumeClaim        = builtin("", "PersistentVolumeClaim")
)

// MutatingPolicy is served only by recent releases, and in other versions too.
var MutatingPolicy = builtin(admission, "MutatingAdmissionPolicy")

// clusterScoped lists every group that Kubernetes itself serves, with its
// kinds that have no namespace.
var clusterScoped = map[string][]string{
	"": {"Namespace", "Node", "PersistentVolume", "ComponentStatus"},
	admission: {
		"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "MutatingAdmissionPolicy",
		"MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
	},
	rbac:                           {"ClusterRole", "ClusterRoleBinding"},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"apps":                         nil,
	"authentication.k8s.io":        {"TokenReview", "SelfSubjectReview"},
	"authorization.k8s.io":         {"SubjectAccessReview", "SelfSubjectAccessReview", "SelfSubjectRulesReview"},
	"autoscaling":                  nil,
	"batch":                        nil,
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"coordination.k8s.io":          nil,
	"discovery.k8s.io":             nil,
	"events.k8s.io":                nil,
	"extensions":                   {"PodSecurityPolicy"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"policy":                       {"PodSecurityPolicy"},
	"resource.k8s.io":              {"DeviceClass", "DeviceTaintRule", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
	"storagemigration.k8s.io":      {"StorageVersionMigration"},
}

// Builtin reports whether Kubernetes itself serves the group.
func Builtin(group string) bool {
	_, ok := clusterScoped[group]
	return ok
}

// Guess returns the likely resource of a kind that no catalog lists. It is
// exact for built-in kinds; any other kind is taken to be namespaced.
func Guess(gvk schema.GroupVersionKind) Resource {
	return Resource{
		Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Plural: plural(strings.ToLower(gvk.Kind)),
		Namespaced: !slices.Contains(clusterScoped[gvk.Group], gvk.Kind),
	}
}

// plural follows English, as CRD generators do. The guess in apimachinery makes "gatewaies".
func plural(kind string) string {
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(kind, ending) })
	}
	switch {
	case kind == "", endsIn("endpoints"):
		return kind
	case endsIn("s", "x", "ch", "sh"):
		return kind + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy", "uy"):
		return strings.TrimSuffix(kind, "y") + "ies"
	}
	return kind + "s"
}

func builtin(group, kind string) Resource {
	return Guess(schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind})
}
