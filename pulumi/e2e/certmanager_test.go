package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
)

// One cluster serves the whole life of the resource, from the move to its end.
func TestCertManagerTakesOverAFailedReleaseWhereKubeSystemIsManaged(t *testing.T) {
	t.Parallel()
	c := fresh(t, lab.Options{ManagedKubeSystem: true})
	kubeconfig, from := operator(t, c), chart(t)
	release, helm := failedRelease(t, kubeconfig, from)
	controller, injector := release+"-cert-manager", release+"-cert-manager-cainjector"
	before := deployment(t, c, controller).UID

	e := start(t, object{"kubeconfig": read(t, kubeconfig)})
	e.file("issuers.yaml", certchart.Issuers)
	r := e.resource("CertManager", "certs")
	// These are in the component's terms, most of which the chart's schema would refuse.
	values := object{
		"installCRDs": true, "global": object{"logLevel": 2}, "startupapicheck": object{"timeout": "2m"}, "no_proxy": []any{"a.test", "b.test"},
		"extraVolumes": []any{object{"name": "scratch", "emptyDir": object{}}}, "extraVolumeMounts": []any{object{"name": "scratch", "mountPath": "/scratch"}},
		"cainjector": object{"podSecurityContext": object{"runAsUser": 1234}, "timeoutSeconds": 5}, "prometheus": object{"serviceMonitor": object{"string": "10s"}},
	}
	inputs := object{"from": from, "files": []any{"issuers.yaml"}, "values": values}
	_, err := r.preview(inputs)
	refused(t, err, "would be a second installation", "Helm release cert-manager/"+release, "the `name` of the existing release")
	inputs["name"] = release
	if refused(t, r.up(inputs), "pass `takeOwnership`"); r.id != "" {
		t.Fatal("a create that changed nothing is in the state")
	}
	inputs["takeOwnership"] = true
	must(t, r.up(inputs))
	must(t, issued(t.Context(), c, certchart.IssuedSecret))
	says(t, e.output(), "STATUS ", "leader election and its Roles are in namespace cert-manager", "timeoutSeconds` has no effect", "adopted")
	if r.get("version") != certchart.Version || r.get("namespace") != "cert-manager" || r.get("ready") != true {
		t.Errorf("the state is %v", r.state.AsMap())
	}

	// Pulumi now deletes the component.
	if output, err := helm("uninstall", release); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	r.wantDiff(inputs, "")
	if now := deployment(t, c, controller); now.UID != before {
		t.Error("the controller was installed again")
	}
	says(t, deployment(t, c, controller).String(), "/scratch", "a.test,b.test")
	says(t, deployment(t, c, injector).String(), "RunAsUser:*1234")
	usersCertificate(t, c)

	_, err = r.preview(with(inputs, object{"namespace": "elsewhere"}))
	refused(t, err, "would be a second installation")
	values["webhook"] = object{"replicaCount": 2}
	r.wantDiff(inputs, "values.webhook")
	must(t, c.Client.AppsV1().Deployments("cert-manager").Delete(t.Context(), injector, metav1.DeleteOptions{}))
	r.refresh()
	says(t, r.state.Fields["problems"].String(), injector+": missing")
	r.wantDiff(inputs, "problems ready values.webhook")
	must(t, r.up(inputs))
	if deployment(t, c, controller+"-webhook").Status.ReadyReplicas != 2 || deployment(t, c, injector).Status.ReadyReplicas != 1 {
		t.Error("the update did not scale the webhook and restore the injector")
	}

	imported := e.resource("CertManager", "imported")
	imported.id = release
	if imported.refresh(); imported.inputs.AsMap()["version"] != certchart.Version || imported.get("ready") != true {
		t.Errorf("the import has the inputs %v and the state %v", imported.inputs, imported.state)
	}
	r.destroy()
	removedButForUsersData(t, c, controller)
}
