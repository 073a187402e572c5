package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/ssa"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/flux"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// TestFluxInstallsAndHealsAnExport uses one cluster, in this order.
func TestFluxInstallsAndHealsAnExport(t *testing.T) {
	t.Parallel()
	p := newPlot(t, fresh(t, lab.Options{}))
	repo := newExportRepo(t, "flux")
	manifests, addon := exportStack(t)
	repo.export("stack", manifests...)
	controller := newFlux(t, p.cluster)

	repo.syncFlux(controller, "stack")
	expectStack(p, addon)

	// Flux corrects drift, so anything that the export should have left to others would be fought over.
	var all []*unstructured.Unstructured
	for _, stage := range repo.stages("stack") {
		objects, err := flux.Build(filepath.Join(repo.root, stage.Spec.Path))
		labCheck(t, err)
		changes, err := controller.Apply(t.Context(), stage.Name, objects)
		labCheck(t, err)
		for _, change := range changes.Entries {
			if change.Action != ssa.UnchangedAction && change.Action != ssa.SkippedAction {
				t.Errorf("a second pass: %s", change)
			}
		}
		all = append(all, objects...)
	}

	killWebhook(p)
	if _, err := controller.Apply(t.Context(), "together", all); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
		t.Errorf("the same objects in one Kustomization: %v, want a dead webhook", err)
	}
	if p.get(deploymentKind, webhookName) != nil {
		t.Fatal("one Kustomization restored the webhook, so the stages prove nothing")
	}
	repo.syncFlux(controller, "stack")
	expectStack(p, addon)

	// Flux prunes what the source drops, but no CRD or Namespace.
	repo.export("stack", manifests[:2]...)
	repo.syncFlux(controller, "stack")
	if p.get("v1 Service", addon.Namespace+"/"+addon.Name) != nil {
		t.Error("the add-on's Service was not pruned")
	}
	for kind, name := range map[string]string{"apiextensions.k8s.io/v1 CustomResourceDefinition": addon.CRD(), "v1 Namespace": addon.Namespace} {
		if kept := p.get(kind, "/"+name); kept == nil || kept.GetDeletionTimestamp() != nil {
			t.Errorf("%s was pruned", name)
		}
	}
}

func TestConfigSyncInstallsAndHealsAnExport(t *testing.T) {
	t.Parallel()
	p := newPlot(t, fresh(t, lab.Options{}))
	repo := newExportRepo(t, "config-sync")
	manifests, addon := exportStack(t)
	repo.export("stack", manifests...)

	repo.syncConfigSync(p.cluster, "stack")
	expectStack(p, addon)

	killWebhook(p)
	repo.syncConfigSync(p.cluster, "stack")
	expectStack(p, addon)
}

// The add-on is not ready until its registration exists, has another that takes
// its own pods, serves an APIService and defines a kind at run time.
func TestAnExportInstallsAnAddOnWithCycles(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"flux", "config-sync"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			p, repo := newPlot(t, shared(t)), newExportRepo(t, tool)
			addon := p.addon(testaddon.Options{Release: 2, Guard: true, APIService: true, RuntimeCRD: true, ReportsReady: true, NoFinalizer: true})
			output := repo.export(p.name, addon.Manifest(addon.Widget("v2", p.name, "one", 1), addon.Gadget(p.name, "two")))
			if !strings.Contains(output, "can block the change that would fix it") {
				t.Errorf("no warning of the webhook that takes its own pods:\n%s", output)
			}
			if tool == "flux" {
				repo.syncFlux(newFlux(t, p.cluster), p.name)
			} else {
				repo.syncConfigSync(p.cluster, p.name)
			}
			p.expect("NAME.example.test/v2 Widget", "one", "spec tier", testaddon.DefaultTier)
			p.expect("NAME.example.test/v1 Gadget", "two", "kind", "Gadget")
			labFailsWith(t, "must not be negative", labProbe(p.cluster, addon, -1))
		})
	}
}

func TestTheCorpusInstallsThroughFlux(t *testing.T) {
	t.Parallel()
	onlyInSweep(t)
	for _, row := range corpusClusters {
		t.Run(row.installs[0].paths[0], func(t *testing.T) {
			t.Parallel()
			options := lab.Options{}
			if row.old {
				options = oldest(t)
			}
			controller, repo := newFlux(t, fresh(t, options)), newExportRepo(t, "flux")
			for i, install := range row.installs {
				name := fmt.Sprint("addon-", i)
				repo.run(append(install.exportFlags(t), name, "--secrets=write")...)
				repo.syncFlux(controller, name)
			}
		})
	}
}

func (c corpusInstall) exportFlags(t *testing.T) []string {
	var flags []string
	for _, path := range c.paths {
		if flags = append(flags, "-f", corpus(t, path)); strings.HasPrefix(path, "cluster-api") {
			flags = append(flags, "--substitute")
		}
	}
	for object := range c.stuck {
		flags = append(flags, "--no-wait-for", strings.Replace(object, " ", "/", 1))
	}
	if c.namespace != "" {
		flags = append(flags, "--namespace", c.namespace)
	}
	return flags
}

const webhookName = "cert-manager/cert-manager-webhook"

// exportStack returns cert-manager, its issuers, and an add-on that gets its certificate from it.
func exportStack(t *testing.T) ([][]byte, testaddon.Options) {
	addon := testaddon.Options{Release: 2, CertManager: true, ReportsReady: true, NoFinalizer: true}.Complete()
	return [][]byte{certmanagerManifest(t, certchart.Version), []byte(certchart.Issuers), addon.Manifest(addon.Widget("v2", "default", "one", 1))}, addon
}

func expectStack(p *plot, addon testaddon.Options) {
	p.t.Helper()
	labAwaitSecret(p.t, p.cluster, "default", certchart.IssuedSecret)
	p.expect(deploymentKind, webhookName, "status availableReplicas", "1")
	p.expect(addon.Group+"/v2 Widget", "default/one", "spec tier", testaddon.DefaultTier)
	labEventually(p.t, touchIssuer(p))
}

// killWebhook returns once cert-manager's webhook refuses the export's own issuers.
func killWebhook(p *plot) {
	p.t.Helper()
	p.delete(deploymentKind, webhookName)
	p.delete("v1 Service", webhookName)
	labFailsWith(p.t, "failed calling webhook", touchIssuer(p))
}

// touchIssuer dry-runs a change that cert-manager's webhook has to admit.
func touchIssuer(p *plot) func(context.Context) error {
	issuers, name := p.resource("cert-manager.io/v1 ClusterIssuer", "/demo")
	return func(ctx context.Context) error {
		_, err := issuers.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"labels":{"touched":"yes"}}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
}
