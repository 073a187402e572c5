apiVersion: v1
kind: Namespace
metadata: {name: batch}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata: {name: standard}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Cohort
metadata: {name: research}
spec:
  fairSharing: {weight: "2"}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: team}
spec:
  cohort: research
  namespaceSelector: {}
  queueingStrategy: StrictFIFO
  flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}
  preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: standard
          resources:
            - {name: cpu, nominalQuota: 2, borrowingLimit: 500m}
            - {name: memory, nominalQuota: 4Gi}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: main, namespace: batch}
spec: {clusterQueue: team}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 1000
---
# It fits the quota, and runs until the test ends.
apiVersion: batch/v1
kind: Job
metadata:
  name: running
  namespace: batch
  labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: urgent}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: work, image: lab.example/hang:1, resources: {requests: {cpu: 1, memory: 1Gi}}}
---
# It never fits.
apiVersion: batch/v1
kind: Job
metadata:
  name: waiting
  namespace: batch
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: work, image: lab.example/hang:1, resources: {requests: {cpu: 8}}}
