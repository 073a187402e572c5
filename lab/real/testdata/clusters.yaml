# A stand-in for an infrastructure provider: its kinds, with no controller.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: labclusters.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta1: v1beta1}
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: LabCluster, plural: labclusters}
  versions:
    - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: labmachines.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta1: v1beta1}
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: LabMachine, plural: labmachines}
  versions:
    - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: labmachinetemplates.infrastructure.cluster.x-k8s.io
  labels: {cluster.x-k8s.io/v1beta1: v1beta1}
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: {kind: LabMachineTemplate, plural: labmachinetemplates}
  versions:
    - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: v1
kind: Namespace
metadata: {name: fleet}
---
apiVersion: v1
kind: Namespace
metadata: {name: others}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: LabCluster
metadata: {name: production, namespace: fleet}
spec: {region: north}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: LabMachineTemplate
metadata: {name: small, namespace: fleet}
spec: {template: {spec: {size: small}}}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: production, namespace: fleet, labels: {tier: gold}}
spec:
  clusterNetwork:
    apiServerPort: 6443
    serviceDomain: cluster.local
    pods: {cidrBlocks: [192.168.0.0/16]}
    services: {cidrBlocks: [10.128.0.0/12]}
  controlPlaneEndpoint: {host: production.example.test, port: 6443}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: LabCluster, name: production}
---
# The newer release's webhook denies any write of a Cluster that refers to nothing.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: paused, namespace: fleet}
spec: {paused: true}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: workers, namespace: fleet}
spec:
  clusterName: production
  replicas: 2
  minReadySeconds: 30
  selector: {}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 2, maxUnavailable: 0, deletePolicy: Oldest}
  template:
    spec:
      clusterName: production
      version: v1.31.0
      failureDomain: north-1
      nodeDrainTimeout: 5m
      bootstrap: {dataSecretName: workers-bootstrap}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: LabMachineTemplate, name: small}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineHealthCheck
metadata: {name: workers, namespace: fleet}
spec:
  clusterName: production
  maxUnhealthy: 40%
  nodeStartupTimeout: 1h
  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: workers}}
  unhealthyConditions:
    - {type: Ready, status: Unknown, timeout: 300s}
---
apiVersion: addons.cluster.x-k8s.io/v1beta1
kind: ClusterResourceSet
metadata: {name: network, namespace: fleet}
spec:
  clusterSelector: {matchLabels: {tier: silver}}
  resources: [{kind: ConfigMap, name: network}]
