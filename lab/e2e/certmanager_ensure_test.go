package e2e

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/certmanager"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/internal/stream"
	"github.com/slipway-k8s/slipway/source"
)

func certmanagerOptions(t testing.TB, version string) certmanager.Options {
	return certmanager.Options{
		RunOptions: slipway.RunOptions{Timeout: runLimit}, Version: version,
		Source: func(version string) source.Source {
			return source.Bytes("cert-manager.yaml", certmanagerManifest(t, version))
		},
	}
}

func certmanagerEnsure(o *operator, options certmanager.Options, action certmanager.Action, version, reason string) *certmanager.Result {
	o.t.Helper()
	result, err := certmanager.Ensure(o.t.Context(), o.user.Config, options)
	if err != nil && result.Run != nil {
		o.t.Log(troubleIn(result.Run))
	}
	labCheck(o.t, err)
	if result.Plan.Action != action || !strings.Contains(result.Plan.Reason, reason) || !result.Status.Answers || result.Status.Version != version {
		o.t.Fatalf("got %s (%s) and %+v, want %s (%s) and %s", result.Plan.Action, result.Plan.Reason, result.Status, action, reason, version)
	}
	return result
}

// certmanagerGiveUp ends an Ensure at the first cause of a kind that it waits for.
func certmanagerGiveUp(o *operator, options certmanager.Options, words string) {
	o.t.Helper()
	ctx, cancel := context.WithCancel(o.t.Context())
	defer cancel()
	options.OnEvent = func(e slipway.Event) {
		if e.Type == slipway.EventWaiting && strings.Contains(e.Cause.Message, words) {
			cancel()
		}
	}
	certmanagerQuietly(o, func() {
		result, err := certmanager.Ensure(ctx, o.user.Config, options)
		if !errors.Is(err, slipway.ErrNotConverged) || !strings.Contains(err.Error(), words) || result.Run != nil || result.Status.Answers {
			o.t.Errorf("got %v and %+v, want a wait for %q", err, result, words)
		}
	})
}

func TestCertManagerEnsureInstallsUpgradesAndNeverDowngrades(t *testing.T) {
	t.Parallel()
	c := fresh(t, lab.Options{ManagedKubeSystem: true})
	o := newOperator(t, c)
	_, err := c.Client.CoreV1().Nodes().Patch(t.Context(), lab.NodeName, types.MergePatchType,
		[]byte(`{"metadata": {"labels": {"eks.amazonaws.com/compute-type": "fargate"}}}`), metav1.PatchOptions{})
	labCheck(t, err)
	waitOnly := certmanagerOptions(t, "")
	waitOnly.WaitOnly = true
	certmanagerGiveUp(o, waitOnly, "cert-manager is not installed")

	changes := strings.Join(certmanagerEnsure(o, certmanagerOptions(t, "v1.20.3"), certmanager.ActionInstall, "v1.20.3", "").Plan.Changes, "\n")
	if !strings.Contains(changes, "gke-autopilot: leader election") || !strings.Contains(changes, "eks-fargate: the webhook listens on port 10260") {
		t.Errorf("the changes are:\n%s", changes)
	}
	labCheck(t, c.Apply(t.Context(), []byte(certchart.Issuers)))
	labAwaitSecret(t, c, "default", certchart.IssuedSecret)
	certmanagerQuietly(o, func() {
		plan, err := certmanager.PlanUpgrade(t.Context(), o.user.Config, certmanagerOptions(t, certchart.Version))
		if err != nil || plan.Action != certmanager.ActionUpgrade || plan.Current.Version != "v1.20.3" || plan.Version != certchart.Version {
			t.Errorf("got %+v, %v", plan, err)
		}
	})
	certmanagerEnsure(o, certmanagerOptions(t, certchart.Version), certmanager.ActionUpgrade, certchart.Version, "")
	certmanagerQuietly(o, func() {
		certmanagerEnsure(o, certmanagerOptions(t, certchart.Version), certmanager.ActionNone, certchart.Version, "up to date")
		certmanagerEnsure(o, certmanagerOptions(t, "v1.20.3"), certmanager.ActionNone, certchart.Version, "is newer than v1.20.3")
		certmanagerEnsure(o, waitOnly, certmanager.ActionNone, certchart.Version, "only waits")
	})
	labCheck(t, c.Client.CoreV1().Services("cert-manager").Delete(t.Context(), "cert-manager-webhook", metav1.DeleteOptions{}))
	labCheck(t, c.Client.AppsV1().Deployments("cert-manager").Delete(t.Context(), "cert-manager", metav1.DeleteOptions{}))
	certmanagerEnsure(o, certmanagerOptions(t, certchart.Version), certmanager.ActionReapply, certchart.Version, "")
}

func TestCertManagerEnsureAdoptsFromClusterctlOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	objects, err := stream.Decode(certmanagerManifest(t, "v1.20.3"))
	labCheck(t, err)
	var labelled [][]byte
	for _, object := range objects {
		labels := map[string]string{"clusterctl.cluster.x-k8s.io": "", "clusterctl.cluster.x-k8s.io/core": "cert-manager"}
		maps.Copy(labels, object.GetLabels())
		object.SetLabels(labels)
		content, err := object.MarshalJSON()
		labCheck(t, err)
		labelled = append(labelled, content)
	}
	c := fresh(t, lab.Options{})
	o := newOperator(t, c)
	labCheck(t, c.Apply(t.Context(), labelled...))
	options := certmanagerOptions(t, certchart.Version)
	certmanagerQuietly(o, func() { certmanagerEnsure(o, options, certmanager.ActionNone, "v1.20.3", "clusterctl") })

	before := certmanagerDeployment(t, c, "cert-manager", "cert-manager")
	options.AdoptClusterctl = true
	certmanagerEnsure(o, options, certmanager.ActionUpgrade, certchart.Version, "")
	if after := certmanagerDeployment(t, c, "cert-manager", "cert-manager"); after.UID != before.UID || after.Labels["clusterctl.cluster.x-k8s.io/core"] != "" {
		t.Errorf("the controller was not adopted in place: %v", after.ObjectMeta)
	}
	certmanagerQuietly(o, func() { certmanagerEnsure(o, options, certmanager.ActionNone, certchart.Version, "up to date") })
}

func TestCertManagerEnsureLeavesHelmsInstallAloneEvenWhileItIsDown(t *testing.T) {
	t.Parallel()
	helm, home := helmBinary(t), t.TempDir()
	chart, err := certchart.Dir(t.Context(), home, "v1.20.3")
	labCheck(t, err)
	c := fresh(t, lab.Options{})
	o := newOperator(t, c)
	cmd := exec.CommandContext(t.Context(), helm, "install", "cm", chart, "--namespace=certs", "--create-namespace", "--set=crds.enabled=true", "--no-hooks")
	cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + c.Kubeconfig}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("helm install: %v\n%s", err, output)
	}
	options := certmanagerOptions(t, certchart.Version)
	options.AdoptClusterctl = true
	certmanagerQuietly(o, func() { certmanagerEnsure(o, options, certmanager.ActionNone, "v1.20.3", "Helm release certs/cm") })

	_, err = c.Client.AppsV1().Deployments("certs").Patch(t.Context(), "cm-cert-manager-webhook", types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`), metav1.PatchOptions{})
	labCheck(t, err)
	labEventually(t, func(ctx context.Context) error {
		status, err := certmanager.Check(ctx, o.user.Config)
		if err == nil && status.Answers {
			return errors.New("it still answers")
		}
		return err
	})
	certmanagerGiveUp(o, options, "Deployment certs/cm-cert-manager-webhook")

	install := []string{"install", "cert-manager", "--from", chart, "--name", "cm"}
	labCheck(t, c.Apply(t.Context(), []byte("{apiVersion: v1, kind: Namespace, metadata: {name: slipway-system}}"))) // for the lock
	certmanagerQuietly(o, func() { certmanagerRun(o, 1, install, "--take-ownership") })
	certmanagerRun(o, 0, append(slices.Clip(install), "--take-ownership"))
	certmanagerQuietly(o, func() {
		options.Bundle = "cm"
		certmanagerEnsure(o, options, certmanager.ActionNone, "v1.20.3", "managed by")
	})
}

func TestCertManagerEnsureAsksForTheReleaseThatFitsTheOldestKubernetes(t *testing.T) {
	onlyInSweep(t)
	t.Parallel()
	options, manifest := oldest(t), corpus(t, "cert-manager/v1.11.1.yaml")
	certmanagerEnsure(newOperator(t, fresh(t, options)), certmanager.Options{Source: func(version string) source.Source {
		if !strings.HasPrefix(version, "v1.11.") {
			t.Errorf("it asks for %s", version)
		}
		return source.Path(manifest)
	}}, certmanager.ActionInstall, "v1.11.1", "")
}

func TestCertManagerAndClusterAPIGoInOneRun(t *testing.T) {
	onlyInSweep(t)
	t.Parallel()
	manifest := labFile(t, "cert-manager.yaml", certmanagerManifest(t, certchart.Version))
	releases := []string{corpus(t, "cluster-api/v1.11.0.yaml"), corpus(t, "cluster-api/v1.12.0.yaml")}
	c := fresh(t, lab.Options{})
	o := newOperator(t, c)
	for i, version := range []string{"v1.11.0", "v1.12.0"} {
		certmanagerRun(o, 0, []string{"apply", "capi", "--substitute", "-f", releases[i], "-f", manifest})
		manager := certmanagerDeployment(t, c, "capi-system", "capi-controller-manager").Spec.Template.Spec.Containers[0]
		if !strings.HasSuffix(manager.Image, version) || !slices.Contains(manager.Args, "--diagnostics-address=:8443") {
			t.Errorf("the manager runs %s with %q", manager.Image, manager.Args)
		}
		registration, err := c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(t.Context(), "capi-validating-webhook-configuration", metav1.GetOptions{})
		labCheck(t, err)
		if !bytes.Equal(registration.Webhooks[0].ClientConfig.CABundle, certmanagerIssued(t, c, "capi-system", "capi-webhook-service-cert")) {
			t.Error("the API server does not trust the certificate that cert-manager issued")
		}
		// The webhooks fail closed, so this passes only if they serve with that certificate.
		labCheck(t, c.Client.Discovery().RESTClient().Post().AbsPath("/apis/cluster.x-k8s.io/v1beta2/namespaces/default/clusters").Param("dryRun", "All").
			Body([]byte(`{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": {"name": "a"}, "spec": {"paused": true}}`)).Do(t.Context()).Error())
	}
}
