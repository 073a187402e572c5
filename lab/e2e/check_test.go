package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// checkReader returns a client that has some of the shipped roles, once they are in force.
func checkReader(t *testing.T, c *lab.Cluster, name, file string, roles ...string) (*slipway.Client, lab.User) {
	t.Helper()
	user := doctorUser(t, c, name, file, roles...)
	client, err := slipway.New(user.Config, slipway.Options{})
	labCheck(t, err)
	labEventually(t, func(ctx context.Context) error {
		report, err := client.Check(ctx, bundleOf("", []byte(`{apiVersion: v1, kind: Service, metadata: {name: absent}, spec: {ports: [{port: 1}]}}`)), slipway.CheckOptions{})
		if err == nil && len(report.Unchecked) > 0 {
			err = fmt.Errorf("the roles are not in force: %v", report.Unchecked)
		}
		return err
	})
	return client, user
}

// checkSummary returns each finding of a severity as its ID and, if so, "handled".
func checkSummary(report *slipway.CheckReport, severity slipway.Severity) (all []string) {
	for _, f := range report.Findings {
		if f.Severity == severity && f.HandledByApply {
			all = append(all, f.ID+" handled")
		} else if f.Severity == severity {
			all = append(all, f.ID)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestCheckFindsWhatAnUpgradeOfHelmsReleaseBreaks(t *testing.T) {
	t.Parallel()
	c, addon := shared(t), testaddon.Options{Name: "checked", NoFinalizer: true}.Complete()
	objects := upgradeObjects(t, string(addon.Manifest()))
	for _, object := range objects {
		object.SetAnnotations(map[string]string{"meta.helm.sh/release-name": addon.Name, "meta.helm.sh/release-namespace": addon.Namespace})
	}
	labCheck(t, c.Apply(t.Context(), testaddon.YAML(objects...)))
	labEventually(t, func(ctx context.Context) error {
		return c.Apply(ctx, fmt.Appendf(nil, `{apiVersion: %s/v1, kind: Widget, metadata: {name: big, namespace: %s}, spec: {size: 7}}`, addon.Group, addon.Namespace))
	})
	edited := func(from, to string) []byte {
		if !strings.Contains(string(addon.Manifest()), from) {
			t.Fatalf("the manifest lacks %q", from)
		}
		return []byte(strings.Replace(string(addon.Manifest()), from, to, 1))
	}
	without := func(kind string) []byte {
		all := upgradeObjects(t, string(addon.Manifest()))
		i := slices.Index(all, upgradeFind(all, kind, ""))
		return testaddon.YAML(slices.Delete(all, i, i+1)...)
	}
	misdirected := upgradeObjects(t, string(addon.Manifest()))
	labCheck(t, unstructured.SetNestedField(upgradeFirstWebhook(upgradeFind(misdirected, "ValidatingWebhookConfiguration", "")), "other", "clientConfig", "service", "name"))
	reselected := addon
	reselected.ChangedSelector = true
	retyped := edited("type: integer", "type: boolean")

	lister, user := checkReader(t, c, "check-lister", "doctor.yaml", "slipway-doctor-contents")
	for name, test := range map[string]struct {
		manifest      []byte
		faults, risks []string
	}{
		"the same release":   {manifest: addon.Manifest()},
		"the next release":   {manifest: addon.At(2).Manifest(), risks: []string{"apply-order handled", "webhook-path-changed"}},
		"a skipped release":  {addon.At(3).Manifest(), []string{"no-common-version", "stored-version-dropped"}, []string{"webhook-path-changed"}},
		"another type":       {manifest: retyped, faults: []string{"schema-invalid"}},
		"a renamed field":    {manifest: edited("size:", "length:"), faults: []string{"schema-pruned"}},
		"another selector":   {reselected.Manifest(), []string{"immutable-field handled"}, []string{"apply-order handled"}},
		"no replica":         {manifest: edited("replicas: 1", "replicas: 0"), faults: []string{"no-backend"}},
		"no Service":         {manifest: without("Service"), faults: []string{"no-backend"}},
		"a mistyped Service": {manifest: testaddon.YAML(misdirected...), faults: []string{"service-missing"}},
		"no Deployment":      {manifest: without("Deployment"), faults: []string{"no-backend"}},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := lister.Check(t.Context(), bundleOf("", test.manifest), slipway.CheckOptions{})
			labCheck(t, err)
			got := [][]string{checkSummary(report, slipway.SeverityFault), checkSummary(report, slipway.SeverityRisk)}
			if diff := cmp.Diff([][]string{test.faults, test.risks}, got); diff != "" || len(report.Unchecked) > 0 {
				t.Errorf("%s\n%+v", diff, report)
			}
		})
	}
	requests, err := c.Requests(user.Name)
	labCheck(t, err)
	for _, r := range requests {
		if r.Verb != "get" && r.Verb != "list" {
			t.Errorf("it sent %s", r)
		}
	}

	t.Run("objects that may not be listed are unchecked", func(t *testing.T) {
		planner, _ := checkReader(t, c, "check-planner", "plan.yaml", "slipway-plan")
		report, err := planner.Check(t.Context(), bundleOf("", retyped), slipway.CheckOptions{})
		labCheck(t, err)
		if len(report.Findings) > 0 || !slices.ContainsFunc(report.Unchecked, func(gap slipway.Gap) bool { return strings.Contains(gap.What, addon.CRD()) }) {
			t.Errorf("got %+v", report)
		}
	})
}

// checkHasNoFault fails the test if a report has a fault.
func checkHasNoFault(t *testing.T, what string, report *slipway.CheckReport, err error) {
	t.Helper()
	labCheck(t, err)
	for _, f := range report.Findings {
		if f.Severity == slipway.SeverityFault {
			t.Errorf("%s: %s: %s %q", what, f.ID, f.Cause, f.Evidence)
		} else {
			t.Logf("%s: risk %s: %s", what, f.ID, f.Cause)
		}
	}
	for _, gap := range report.Unchecked {
		t.Logf("%s: could not %s: %s", what, gap.What, gap.Why)
	}
}

func TestCheckFindsNoFaultInTheCorpus(t *testing.T) {
	t.Parallel()
	corpus(t, ".")
	for _, old := range []bool{false, true} {
		t.Run(fmt.Sprint("on the oldest Kubernetes: ", old), func(t *testing.T) {
			c := checkEmptyCluster(t, old)
			reader, _ := checkReader(t, c, "check-corpus", "plan.yaml", "slipway-plan")
			for _, row := range corpusClusters {
				for _, install := range row.installs {
					if row.old != old || !row.sampled && !*sweep {
						continue
					}
					bundle := install.bundle(t)
					bundle.Name = ""
					report, err := slipway.CheckOffline(t.Context(), bundle, slipway.CheckOptions{})
					checkHasNoFault(t, install.paths[0]+" offline", report, err)
					report, err = reader.Check(t.Context(), bundle, slipway.CheckOptions{})
					checkHasNoFault(t, install.paths[0], report, err)
				}
			}
		})
	}
}

// checkEmptyCluster returns one without the add-ons that are checked. Only the shared one may have others.
func checkEmptyCluster(t *testing.T, old bool) *lab.Cluster {
	switch {
	case old:
		onlyInSweep(t)
		return fresh(t, oldest(t))
	case *sweep:
		return fresh(t, lab.Options{})
	}
	return shared(t)
}

// checkUpgrades lists releases of which each can follow the one before. The rows of a group share a cluster.
var checkUpgrades = []struct {
	old  bool
	rows [][]string
}{
	{rows: [][]string{
		{"ingress-nginx/v1.11.3", "ingress-nginx/v1.15.1"}, {"metallb/v0.13.12", "metallb/v0.16.1"}, {"metrics-server/v0.7.2", "metrics-server/v0.8.1"},
		{"cert-manager/v1.1.0", "cert-manager/v1.5.3", "cert-manager/v1.6.1", "cert-manager/v1.7.1", "cert-manager/v1.11.1", "cert-manager/v1.20.2", "cert-manager/v1.21.1"},
		{"cluster-api/v1.11.0", "cluster-api/v1.12.0"}, {"gatekeeper/v3.14.0", "gatekeeper/v3.23.0"},
	}},
	{old: true, rows: [][]string{{"cert-manager/v0.15.1", "cert-manager/v0.16.1", "cert-manager/v1.1.0"}}},
}

func TestCheckFindsNoFaultInTheUpgradesOfTheCorpus(t *testing.T) {
	t.Parallel()
	onlyInSweep(t)
	corpus(t, ".")
	for _, group := range checkUpgrades {
		t.Run(group.rows[0][0], func(t *testing.T) {
			c := checkEmptyCluster(t, group.old)
			reader, _ := checkReader(t, c, "check-upgrades", "doctor.yaml", "slipway-doctor-contents")
			o := newOperator(t, c)
			for _, row := range group.rows {
				for _, release := range row {
					bundle := one(release + ".yaml").bundle(t)
					unnamed := slipway.Bundle{Sources: bundle.Sources}
					report, err := reader.Check(t.Context(), unnamed, slipway.CheckOptions{})
					checkHasNoFault(t, "before "+release, report, err)
					o.apply(bundle, slipway.ApplyOptions{NoWaitFor: []string{"Service", "DaemonSet"}})
					report, err = reader.Check(t.Context(), unnamed, slipway.CheckOptions{})
					checkHasNoFault(t, "after "+release, report, err)
				}
			}
		})
	}
}

func TestCheckKnowsWhatAReleasePrunes(t *testing.T) {
	t.Parallel()
	c := shared(t)
	const (
		ofHelm   = `annotations: {meta.helm.sh/release-name: pruning, meta.helm.sh/release-namespace: default}`
		ofFlux   = `labels: {kustomize.toolkit.fluxcd.io/name: pruning, kustomize.toolkit.fluxcd.io/namespace: default}`
		rendered = "# Source: pruning/templates/all.yaml\n"
	)
	definition := func(plural, kind, marks, fields string) string {
		return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.pruning.example, %s}, spec: {group: pruning.example,
  scope: Cluster, names: {kind: %s, plural: %[1]s}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {%[4]s}}}}]}}
---
`, plural, marks, kind, fields)
	}
	settings := func(name, marks string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default, %s}}\n---\n", name, marks)
	}
	const size, length = "size: {type: integer}", "length: {type: integer}"
	helm, flux := settings("pruning-helm", ofHelm), settings("pruning-flux", ofFlux)
	used, own := definition("useds", "Used", ofHelm, size), definition("owns", "Own", ofHelm, size)
	labCheck(t, c.Apply(t.Context(), []byte(helm+flux+used+own+definition("fluxes", "Flux", ofFlux, size))))
	labEventually(t, func(ctx context.Context) error {
		return c.Apply(ctx, []byte(`{apiVersion: pruning.example/v1, kind: Used, metadata: {name: a}, size: 1}
---
{apiVersion: pruning.example/v1, kind: Flux, metadata: {name: a}, size: 1}
---
{apiVersion: pruning.example/v1, kind: Own, metadata: {name: a, `+ofHelm+`}, size: 1}`))
	})
	lister, _ := checkReader(t, c, "check-pruning", "doctor.yaml", "slipway-doctor-contents")
	dropped, renamed := []string{"crd-dropped handled"}, definition("owns", "Own", ofHelm, length)
	for name, test := range map[string]struct {
		manifest      string
		faults, risks []string
	}{
		"a CRD with a user's object":         {manifest: rendered + helm + own, faults: dropped},
		"a chart that has only CRDs":         {manifest: rendered + own, faults: dropped},
		"a CRD with the release's object":    {manifest: rendered + helm + used},
		"what may be one file of a release":  {manifest: flux, risks: dropped},
		"a field of an object that goes":     {manifest: rendered + helm + used + renamed},
		"a field of an object that may stay": {manifest: helm + used + renamed, faults: []string{"schema-pruned"}},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := lister.Check(t.Context(), bundleOf("", []byte(test.manifest)), slipway.CheckOptions{})
			labCheck(t, err)
			got := [][]string{checkSummary(report, slipway.SeverityFault), checkSummary(report, slipway.SeverityRisk)}
			if diff := cmp.Diff([][]string{test.faults, test.risks}, got); diff != "" || len(report.Unchecked) > 0 {
				t.Errorf("%s\n%+v", diff, report)
			}
		})
	}
}
