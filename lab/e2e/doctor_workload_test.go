package e2e

import (
	"context"
	"errors"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/lab"
)

func TestDoctorSaysWhyAnObjectIsNotReady(t *testing.T) {
	t.Parallel()
	const namespace = "doctor-objects"
	c := shared(t)
	workload := func(r kinds.Resource, name, pod string) []byte {
		spec := fmt.Sprintf("selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%s}}", name, pod)
		switch r {
		case kinds.Job:
			spec = "backoffLimit: 0, template: {spec: {restartPolicy: Never, " + pod + "}}"
		case kinds.Pod:
			spec = "restartPolicy: Never, " + pod
		case kinds.VolumeClaim:
			spec = pod
		}
		return fmt.Appendf(nil, "---\n{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s}, spec: {%s}}", r.GroupVersion(), r.Kind, name, namespace, spec)
	}
	image := func(name string) string { return fmt.Sprintf("containers: [{name: main, image: %q}]", name) }
	cases := []struct {
		resource   kinds.Resource
		name, spec string
		want       diagnose.ID
		says       string
	}{
		{kinds.StatefulSet, "unpullable", image(lab.UnpullableImage), diagnose.ImagePull, "no such host"},
		{kinds.DaemonSet, "crashing", image(lab.CrashingImage), diagnose.CrashLoop, "always crashes"},
		{kinds.Job, "failing", image(lab.CrashingImage), diagnose.JobFailed, "always crashes"},
		{kinds.Pod, "bare", image(lab.CrashingImage), diagnose.PodFailed, "exit code 1"},
		{kinds.Deployment, "init", "initContainers: [{name: first, image: '" + lab.CrashingImage + "'}], " + image("app"), diagnose.CrashLoop, "container first"},
		{kinds.Deployment, "no-account", "serviceAccountName: absent, " + image("app"), diagnose.PodsRefused, "create the ServiceAccount"},
		{kinds.Job, "no-account-job", "serviceAccountName: absent, " + image("app"), diagnose.PodsRefused, "create the ServiceAccount"},
		{kinds.DaemonSet, "no-account-set", "serviceAccountName: absent, " + image("app"), diagnose.PodsRefused, "create the ServiceAccount"},
		{kinds.Deployment, "no-map", "containers: [{name: main, image: app, envFrom: [{configMapRef: {name: absent}}]}]", diagnose.MissingConfigMap, "ConfigMap doctor-objects/absent"},
		{kinds.VolumeClaim, "data", "storageClassName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}", diagnose.VolumePending, `"absent" not found`},
		{kinds.Deployment, "no-volume", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], " + image("app"), diagnose.VolumePending, "PersistentVolumeClaim doctor-objects/data"},
		{kinds.Deployment, "cured", image(lab.UnpullableImage), diagnose.ImagePull, lab.UnpullableImage},
	}
	manifests := [][]byte{doctorNamespace(namespace)}
	for _, test := range cases {
		manifests = append(manifests, workload(test.resource, test.name, test.spec))
	}
	labCheck(t, c.Apply(t.Context(), manifests...))
	t.Cleanup(func() {
		_ = c.Client.CoreV1().Namespaces().Delete(context.Background(), namespace, metav1.DeleteOptions{})
	})
	for _, test := range cases {
		doctorSays(t, doctorObject(t, c, test.resource, namespace, test.name, test.want), test.says)
	}

	// The new pod is still starting, and the old one's fault no longer counts.
	labCheck(t, c.Apply(t.Context(), workload(kinds.Deployment, "cured", image(lab.HangingImage))))
	var live *unstructured.Unstructured
	labEventually(t, func(ctx context.Context) (err error) {
		if live, err = doctorGet(ctx, c, kinds.Deployment, namespace, "cured"); err != nil {
			return err
		}
		if seen, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration"); seen != live.GetGeneration() {
			return errors.New("the controller has not seen the change")
		}
		return nil
	})
	if f := examine.Object(t.Context(), doctorClient(t, c.Config), live); f != nil {
		t.Errorf("a pod that is starting gives %+v", f)
	}
}
