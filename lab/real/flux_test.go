package real

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/flux"
	"github.com/slipway-k8s/slipway/lab/testaddon"
	"github.com/slipway-k8s/slipway/source"
)

// The upgrade changes an argument of both controllers.
func TestFlux(t *testing.T) {
	var repo *repository
	syncs := func(name string) func(*scene) {
		return func(s *scene) {
			s.set(strings.ReplaceAll(fluxSync, "URL", repo.url))
			repo.commit(map[string]string{"cluster/" + name + ".yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", namespace: default}}"})
			s.await(configMaps, "default/"+name)
		}
	}
	life{
		programs: fluxPrograms(t),
		prepare:  func(s *scene) { repo = newRepository(s) },
		from:     fluxBundle(t, "--log-level=info"), to: fluxBundle(t, "--log-level=error"),
		usersObjects: strings.ReplaceAll(fluxSync, "URL", "http://git.default.svc"),
		installed:    syncs("first"), upgraded: syncs("second"),
		deleted: func(s *scene) {
			if s.object(configMaps, "default/first") == nil {
				s.Error("what Flux had applied went with it")
			}
		},
	}.run(t)
}

// withFlux returns the repository of a cluster that Flux keeps in sync with it.
func withFlux(t *testing.T, programs ...lab.Program) *repository {
	s := newScene(t, append(fluxPrograms(t), programs...)...)
	s.apply(fluxBundle(t, "--requeue-dependency=1s"))
	repo := newRepository(s)
	s.set(strings.ReplaceAll(fluxSync, "URL", repo.url))
	return repo
}

func TestFluxRunsAnExportAndSlipwayTakesItOver(t *testing.T) {
	r := withFlux(t)
	bundle := slipway.Bundle{Name: "cert-manager", Sources: []source.Source{certManager(t), source.Bytes("issuers.yaml", []byte(certchart.Issuers))}}
	stages := []string{"cert-manager-crds", "cert-manager-workloads", "cert-manager-resources"}
	r.awaitApplied(r.export(bundle.Name, bundle.Sources...), stages...)
	issued := r.object("secrets.v1.", "default/"+certchart.IssuedSecret)
	if issued == nil {
		t.Fatal("the last stage is ready, and the certificate is not issued")
	}
	// Flux corrects drift, so it would fight over anything that the export should have left to others.
	before := r.generations()
	for _, stage := range stages {
		r.reconcile(stage)
	}
	r.wantGenerations("a second pass of Flux", before)

	takeover := slipway.ApplyOptions{}
	takeover.TakeOwnership = true
	result, err := r.client.Apply(t.Context(), bundle, takeover)
	if err == nil || !slices.ContainsFunc(result.Refusals, func(c slipway.Cause) bool { return c.ID == "reconciler-active" }) {
		t.Fatalf("a takeover while Flux is at work: %v\n%s", err, troubleIn(result))
	}
	for _, stage := range stages {
		r.merge(kustomizations, "flux-system/"+stage, `{"spec":{"suspend":true}}`)
	}
	r.must("the takeover", applying(bundle, takeover))
	r.commit(map[string]string{"cluster/cert-manager": "", "cluster/README.md": "Slipway has cert-manager now."})
	for _, stage := range stages {
		r.awaitGone(kustomizations, "flux-system/"+stage)
	}
	r.wantGenerations("the takeover", before)
	if now := r.object("secrets.v1.", "default/"+certchart.IssuedSecret); now == nil || now.GetResourceVersion() != issued.GetResourceVersion() {
		t.Error("the takeover changed the certificate's Secret")
	}
	r.wantNoWrite(applying(bundle, slipway.ApplyOptions{}))
	r.wantQuietDoctor()
}

// generations holds the UID and generation of each pod, ReplicaSet and Certificate.
func (s *scene) generations() map[string]string {
	found := map[string]string{}
	for _, resource := range []string{"pods.v1.", "replicasets.v1.apps", "certificates.v1.cert-manager.io"} {
		for _, o := range s.list(resource) {
			found[resource+" "+o.GetName()] = fmt.Sprint(o.GetUID(), " ", o.GetGeneration())
		}
	}
	return found
}

func (s *scene) wantGenerations(what string, before map[string]string) {
	s.Helper()
	if diff := cmp.Diff(before, s.generations()); diff != "" {
		s.Errorf("%s changed or replaced objects (-before +after):\n%s", what, diff)
	}
}

// Two copies of the test add-on store v2 and declare a Widget of v1. Neither has an admission webhook.
func TestAnExportGetsFluxPastADeadConversionWebhook(t *testing.T) {
	r := withFlux(t)
	plain, exported := testaddon.Options{Name: "plain", Release: 2}.Complete(), testaddon.Options{Name: "exported", Release: 2}.Complete()
	manifest := func(addon testaddon.Options, extra ...*unstructured.Unstructured) []byte {
		objects := slices.DeleteFunc(addon.Objects(), func(o *unstructured.Unstructured) bool { return o.GetKind() == "MutatingWebhookConfiguration" })
		for _, o := range objects {
			if webhooks, ok := o.Object["webhooks"].([]any); ok {
				// Its pods are not ready without the configuration, so that stays and takes nothing.
				webhooks[0].(map[string]any)["objectSelector"] = map[string]any{"matchLabels": map[string]any{"takes": "nothing"}}
			}
		}
		return testaddon.YAML(append(objects, extra...)...)
	}
	// One Kustomization cannot even install it in one commit, so the Widget follows in a second.
	r.commit(map[string]string{"plain/addon.yaml": string(manifest(plain)), "cluster/plain.yaml": `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization,
  metadata: {name: plain, namespace: flux-system}, spec: {sourceRef: {kind: GitRepository, name: flux-system}, path: ./plain, prune: true, interval: 10m, retryInterval: 2s}}`})
	r.awaitCondition(deployments, plain.Namespace+"/plain", "Available", "True")
	r.commit(map[string]string{"plain/addon.yaml": string(manifest(plain, plain.Widget("v1", "default", "one", 7)))})
	hash := r.export("exported", source.Bytes("addon.yaml", manifest(exported, exported.Widget("v1", "default", "one", 7))))
	r.awaitApplied(hash, "plain", "exported-resources")

	for _, addon := range []testaddon.Options{plain, exported} {
		r.drop(deployments, addon.Namespace+"/"+addon.Name)
		r.eventually(func(ctx context.Context) error {
			_, err := r.cluster.Dynamic.Resource(addon.Widgets("v1")).Namespace("default").Get(ctx, "one", metav1.GetOptions{})
			if err == nil || !strings.Contains(err.Error(), "conversion webhook") {
				return fmt.Errorf("the conversion webhook of %s is not dead yet: %w", addon.Name, err)
			}
			return nil
		})
	}
	for _, name := range []string{"plain", "exported-resources"} {
		r.reconcile(name)
		r.awaitCondition(kustomizations, "flux-system/"+name, "Ready", "conversion webhook")
	}
	r.reconcile("exported-workloads")
	r.awaitApplied(hash, "exported-workloads", "exported-resources")
	if size, _ := testaddon.Size(r.await("widgets.v1."+exported.Group, "default/one")); size != 7 {
		t.Errorf("the Widget has the size %d, want 7", size)
	}
	r.reconcile("plain")
	r.awaitCondition(kustomizations, "flux-system/plain", "Ready", "conversion webhook")
	if r.object(deployments, plain.Namespace+"/plain") != nil {
		t.Error("one Kustomization restored the webhook, so the stages prove nothing")
	}
}

func TestFluxRunsAnExportOfGatekeeperWithATemplateAndItsConstraint(t *testing.T) {
	r := withFlux(t, gatekeeper.plays(t, "gatekeeper"))
	engine := edited(source.Path(gatekeeper.path(t, "deploy/gatekeeper.yaml")), "replicas: 3", "replicas: 1")
	owned, _, _ := strings.Cut(ownedAndNot, "---")
	hash := r.export("policy", engine, source.Path(requiredLabels), source.Bytes("map.yaml", []byte(owned)))
	stages, err := flux.Kustomizations(filepath.Join(r.dir, "cluster", "policy"))
	check(t, err)
	for _, stage := range stages {
		r.awaitApplied(hash, stage.Name)
	}
	r.await(configMaps, "default/owned")
	r.wantDenied("owner")
}
