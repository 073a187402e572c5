# Roles for `slipway plan` and `slipway check`, which read each object of the bundle and write nothing.
# Add get and list for the bundle's custom resources, and for any built-in kind that is not here.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-plan
rules:
  - {apiGroups: [""], resources: [namespaces, serviceaccounts, services, configmaps, pods, persistentvolumeclaims, resourcequotas], verbs: [get, list]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [get, list]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses, networkpolicies], verbs: [get, list]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings, roles, rolebindings], verbs: [get, list]}
  - {apiGroups: [admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io], resources: ["*"], verbs: [get, list]}
  # Whether the bundle's controllers will get their leader locks: a review, which stores nothing.
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list]}
---
# Bind this with a RoleBinding in the state namespace, slipway-system, and in each namespace where the
# bundle has a Secret. An inventory holds the bundle's manifests, its Secrets included.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-plan-secrets
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get, list]}
