# The role for `slipway wait`. Bind it with a ClusterRoleBinding. It only reads, and no Secret.
# So it allows no dry-run: wait sees that each webhook has a CA and a ready backend, and reports it as unverified.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-wait
rules:
  # What serves the API.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list]
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, list]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list]}
  # Whether a workload that is still starting may register webhooks.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [list]}
  # Whether a backend is ready, and why not. slipway-doctor, in doctor.yaml, follows a cause further.
  - {apiGroups: [""], resources: [services, pods, events], verbs: [get, list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list]}
