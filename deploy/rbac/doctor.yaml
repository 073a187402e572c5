# Roles for `slipway doctor`. Bind them with ClusterRoleBindings. They only read, so they allow no dry-run
# and no call through the Service proxy. Doctor says what it left out, and then exits 4 in place of 0.
# With the first alone it also reads no Secret and no custom resource.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-doctor
rules:
  # The wiring.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations, validatingadmissionpolicies]
    verbs: [get, list]
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces, services, pods, events, persistentvolumeclaims], verbs: [get, list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list]}
  # Whether a webhook survives a node drain.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  # Who injects a CA or holds a finalizer, and whether it can take its lock. A review stores nothing.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings, roles, rolebindings], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # Why a pod crashes.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
# Certificates in Secrets, Helm's records, Slipway's inventories, and the objects of any CRD or stuck namespace.
# RBAC has no way to say "every custom resource", so this can read everything, Secrets included.
# Do not add get to the first rule: on subresources such as pods/exec and nodes/proxy, it runs commands.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-doctor-contents
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [list]}
  - {apiGroups: [""], resources: [secrets, configmaps], verbs: [get]}
  - {apiGroups: [cert-manager.io], resources: [certificates], verbs: [get]}
