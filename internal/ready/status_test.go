package ready

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestAWorkloadThatScalesDownSaysSo(t *testing.T) {
	for _, kind := range []string{"Deployment", "StatefulSet", "ReplicaSet"} {
		status := map[string]any{}
		for _, field := range []string{"replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "fullyLabeledReplicas"} {
			status[field] = int64(2)
		}
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apps/v1", "kind": kind, "spec": map[string]any{"replicas": int64(1)}, "status": status}}
		if got := Judge(object, nil).Message; got != "it is scaling down from 2 pods to 1" {
			t.Errorf("%s: got %q", kind, got)
		}
	}
}

func TestAnObjectIsReadyOnlyWhenItsStatusProvesIt(t *testing.T) {
	const widget, job, pod = "example.test/v1, kind: Widget", "batch/v1, kind: Job", "v1, kind: Pod"
	column := []string{"Ready"}
	for _, test := range []struct {
		kind, rest string
		conditions []string
		want       Phase
	}{
		{widget, "", nil, Ready},
		{widget, "", column, Untouched},
		{widget, "status: {conditions: [{type: Issuing, status: 'True'}]}", column, Pending},
		{widget, "status: {conditions: [{type: Ready, status: 'False'}]}", nil, Pending},
		{widget, "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", column, Untouched},
		{widget, "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}", column, Ready},
		{widget, "status: {observedGeneration: 1}", nil, Untouched},
		{widget, "status: {observedGeneration: '1'}", nil, Untouched},
		{widget, "status: {observedGeneration: '2'}", nil, Ready},
		{widget, "status: {observedGeneration: 5bd7c}", nil, Ready},
		{widget, "status: {conditions: [{type: Ready, status: 'True', observedGeneration: '1'}]}", column, Untouched},
		{widget, "status: {conditions: [{type: Stalled, status: 'True'}]}", nil, Stalled},
		{widget, "status: {conditions: [{type: Accepted, status: Unknown}]}", nil, Ready},
		{widget, "status: {conditions: [{type: Succeeded, status: Unknown}]}", []string{"Succeeded"}, Pending},
		{widget, "status: {conditions: [{type: Succeeded, status: 'False'}]}", []string{"Succeeded"}, Stalled},
		{widget, "status: {conditions: [{type: Succeeded, status: 'False', observedGeneration: 1}]}", []string{"Succeeded"}, Untouched},
		{widget, "status: {conditions: [{type: Stalled, status: 'True', observedGeneration: 1}]}", nil, Untouched},
		{widget, "status: {conditions: [{type: Stalled, status: 'True', observedGeneration: 2}]}", nil, Stalled},
		{widget, "status: {conditions: text}", nil, Ready},
		{job, "status: {active: 1, startTime: '2026-01-01T00:00:00Z'}", nil, Pending},
		{job, "status: {conditions: [{type: Complete, status: 'True'}]}", nil, Ready},
		{job, "status: {conditions: [{type: Failed, status: 'True'}]}", nil, Failed},
		{pod, "status: {phase: Failed}", nil, Failed},
		{pod, "status: {phase: Pending}", nil, Pending},
		{"apps/v1, kind: Deployment", "spec: {replicas: 1}, status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}", nil, Pending},
		{"apps/v1, kind: StatefulSet", "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2}", nil, Pending},
		{"apps/v1, kind: DaemonSet", "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, desiredNumberScheduled: 1, numberReady: 1}", nil, Ready},
		{"v1, kind: ReplicationController", "spec: {replicas: 2}, status: {observedGeneration: 2, readyReplicas: 1}", nil, Pending},
		{"apps/v1, kind: Deployment", "spec: {paused: true}, status: {observedGeneration: 2}", nil, Stalled},
		{"v1, kind: Service", "spec: {type: LoadBalancer}", nil, Ready},
		{"apiextensions.k8s.io/v1, kind: CustomResourceDefinition", "status: {conditions: [{type: NamesAccepted, status: 'False'}]}", nil, Stalled},
	} {
		content, err := yaml.YAMLToJSON([]byte("{apiVersion: " + test.kind + ", metadata: {name: x, generation: 2}, " + test.rest + "}"))
		object := &unstructured.Unstructured{}
		if err != nil || object.UnmarshalJSON(content) != nil {
			t.Fatalf("cannot read %s", test.rest)
		}
		if got := Judge(object, test.conditions); got.Phase != test.want || (got.Message == "") != (test.want == Ready) {
			t.Errorf("%s with %s: %+v, want phase %d", test.kind, test.rest, got, test.want)
		}
	}
}

func TestASuspendedJobIsWaitedForOnlyAsAHook(t *testing.T) {
	for hook, want := range map[string]Phase{"": Ready, "pre-install": Pending} {
		job := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "batch/v1", "kind": "Job", "spec": map[string]any{"suspend": true}}}
		job.SetAnnotations(map[string]string{"helm.sh/hook": hook})
		if got := Judge(job, nil); got.Phase != want {
			t.Errorf("as hook %q: %+v, want phase %d", hook, got, want)
		}
	}
}

func TestAWorkloadsStateCountsItsPods(t *testing.T) {
	for rest, want := range map[string]string{
		"kind: Deployment, status: {observedGeneration: 1}":                                                                                 "its controller has not seen it yet",
		"kind: Deployment, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1}":                                                "0/1 pods are ready",
		"kind: Deployment, spec: {replicas: 1}, status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, readyReplicas: 1}":         "the rollout has not finished (pods wanted: 1, new: 1, old: 1, ready: 1)",
		"kind: DaemonSet, status: {observedGeneration: 2, desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2}": "0/2 pods are ready",
	} {
		content, err := yaml.YAMLToJSON([]byte("{apiVersion: apps/v1, metadata: {name: x, generation: 2}, " + rest + "}"))
		object := &unstructured.Unstructured{}
		if err != nil || object.UnmarshalJSON(content) != nil {
			t.Fatalf("cannot read %s", rest)
		}
		if got := Judge(object, nil).Message; got != want {
			t.Errorf("%s: %q, want %q", rest, got, want)
		}
	}
}
