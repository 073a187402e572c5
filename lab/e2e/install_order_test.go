package e2e

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func TestAnObjectWaitsForACRDThatAnOperatorCreates(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	addon := p.addon(testaddon.Options{RuntimeCRD: true})
	bundle := p.bundle(addon.Manifest(addon.Gadget(p.name, "late")))
	p.apply(bundle, slipway.ApplyOptions{})
	p.expect("NAME.example.test/v1 Gadget", "late", "metadata name", "late")
	writesOnlyItsLock(t, p.cluster, bundle, slipway.ApplyOptions{})
}

func job(name, image, extra string) string {
	return `{apiVersion: batch/v1, kind: Job, metadata: {name: ` + name + `}, spec: {backoffLimit: 0, ` + extra + `
		template: {spec: {restartPolicy: Never, containers: [{name: main, image: "` + image + `"}]}}}}`
}

func TestAJobThatIsDeletedAsItFinishesCountsAsDoneAndRunsOnce(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	bundle := p.bundle(p.text(job("once", "example.test/job:1", "ttlSecondsAfterFinished: 0,")))
	p.apply(bundle, slipway.ApplyOptions{})
	labEventually(t, func(context.Context) error {
		if p.get("batch/v1 Job", "once") != nil {
			return errors.New("the Job is still there")
		}
		return nil
	})
	writesOnlyItsLock(t, p.cluster, bundle, slipway.ApplyOptions{})

	changed := p.apply(p.bundle(p.text(job("once", "example.test/job:2", "ttlSecondsAfterFinished: 0,"))), slipway.ApplyOptions{})
	if change := outcomeOf(t, changed, "Job "+p.name+"/once").Change; change != slipway.ChangeCreate {
		t.Errorf("the changed Job: %s", change)
	}
}

func TestEachKindOfFailureNamesItsCauseAndBlocksOnlyItsDependents(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	result, err := p.try(p.bundle(
		p.text(job("broken", lab.CrashingImage, "")),
		p.text("{apiVersion: v1, kind: ConfigMap, metadata: {name: after, annotations: {config.kubernetes.io/depends-on: batch/namespaces/NAME/Job/broken}}}"),
		p.text("apiVersion: v1\nkind: Service\nmetadata: {name: invalid}\nspec:\n  ports:\n  - port: 99999\n"),
		p.text("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: typo}\ndatta: {}\n"),
		p.text("{apiVersion: v1, kind: ConfigMap, metadata: {name: homeless, namespace: NAME-missing}}"),
		p.text("{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, metadata: {name: olds.NAME.example.test}, spec: {group: NAME.example.test, version: v1, names: {kind: Old, plural: olds}}}"),
		p.text("{apiVersion: NAME.example.test/v1, kind: Old, metadata: {name: one}}"),
		p.text("{apiVersion: v1, kind: ConfigMap, metadata: {name: fine}}"),
		p.text("{apiVersion: v1, kind: LimitRange, metadata: {name: quantity, namespace: default}, spec: {limits: [{type: Container, max: {memory: 1GB}}]}}"),
	), slipway.ApplyOptions{})
	gaveUp(t, err)
	if cause := p.fails(result, "Job NAME/broken", slipway.StateFailed, "job-failed"); len(cause.Evidence) == 0 {
		t.Errorf("no log lines: %+v", cause)
	}
	p.fails(result, "ConfigMap NAME/after", slipway.StateBlocked, "job-failed")
	if cause := p.fails(result, "Service NAME/invalid", slipway.StateFailed, "invalid"); cause.File != "3.yaml" || cause.Line != 6 {
		t.Errorf("the invalid port is at %s", cause)
	}
	if cause := p.fails(result, "ConfigMap NAME/typo", slipway.StateFailed, "unknown-field"); cause.Line != 4 {
		t.Errorf("the unknown field is at %s", cause)
	}
	if cause := p.fails(result, "LimitRange default/quantity", slipway.StateFailed, "invalid"); !strings.Contains(cause.Message, "spec.limits[0].max[memory]") {
		t.Errorf("the bad quantity is not named: %s", cause)
	}
	p.fails(result, "ConfigMap NAME-missing/homeless", slipway.StateFailed, "namespace-missing")
	if cause := p.fails(result, "Old NAME/one", slipway.StateBlocked, "kind-not-served"); !strings.Contains(cause.Message, "no longer serves") {
		t.Errorf("cause: %s", cause)
	}
	p.expect("v1 ConfigMap", "fine", "metadata name", "fine")
}

func TestATerminatingNamespaceIsExplainedAwaitedAndCreatedAgain(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	labCheck(t, p.cluster.Apply(t.Context(), p.text("{apiVersion: v1, kind: ConfigMap, metadata: {name: anchor, namespace: NAME, finalizers: [example.test/anchor]}}")))
	p.delete("v1 Namespace", "/NAME")
	named := false
	p.apply(p.bundle(p.text("{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}")), onEvent(func(e slipway.Event) {
		if !named && e.Cause != nil && strings.Contains(e.Cause.Message+strings.Join(e.Cause.Evidence, " "), "example.test/anchor") {
			named = true
			p.patch("someone", "v1 ConfigMap", "anchor", `{"metadata": {"finalizers": null}}`)
		}
	}))
	p.expect("v1 Namespace", "/NAME", "status phase", "Active")
	p.expect("v1 ConfigMap", "new", "metadata name", "new")
}

func TestADeadAPIServiceStopsNeitherOtherBundlesNorItsOwnFix(t *testing.T) {
	t.Parallel()
	p := newPlot(t, fresh(t, lab.Options{}))
	addon := p.addon(testaddon.Options{APIService: true})
	bundle := p.bundle(addon.Manifest())
	p.apply(bundle, slipway.ApplyOptions{})
	p.delete("v1 Namespace", "/NAME-system")
	labEventually(t, func(context.Context) error {
		if _, _, err := p.cluster.Client.Discovery().ServerGroupsAndResources(); err == nil {
			return errors.New("discovery still works")
		}
		return nil
	})

	p.apply(bundleOf("other", p.text("{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}")), slipway.ApplyOptions{})
	p.apply(bundle, slipway.ApplyOptions{})

	_, err := p.cluster.Client.Discovery().ServerResourcesForGroupVersion("metrics." + addon.Group + "/v1")
	labCheck(t, err)
}

func TestAnInterruptedRunSaysSoAndReleasesItsLock(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	result, err := p.Apply(ctx, p.bundle(p.text(job("slow", lab.HangingImage, ""))), onEvent(func(e slipway.Event) {
		if e.Type == slipway.EventWaiting {
			interrupt()
		}
	}))
	if !errors.Is(err, context.Canceled) || !errors.Is(err, slipway.ErrNotConverged) {
		t.Fatalf("the run ended with %v", err)
	}
	p.fails(result, "Job NAME/slow", slipway.StateFailed, "interrupted")
	if status, err := p.Status(t.Context(), p.name); err != nil || status.LockedBy != "" || status.Healthy {
		t.Errorf("status: %+v, %v", status, err)
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	_, err := p.try(p.bundle(
		p.text("{apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {a: b}}"),
		p.text("{apiVersion: v1, kind: ConfigMap, metadata: {name: twice, namespace: NAME}, data: {a: c}}"),
		p.text("{apiVersion: v1, kind: ConfigMap, metadata: {name: wave, annotations: {argocd.argoproj.io/sync-wave: soon}}}"),
	), slipway.ApplyOptions{})
	var input *slipway.InputError
	if !errors.As(err, &input) || len(input.Problems) != 2 {
		t.Fatalf("the run ended with %v", err)
	}
	if slices.ContainsFunc(p.requests(), lab.Request.Writes) {
		t.Errorf("it wrote: %v", p.requests())
	}
}

const tenantRole = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant, namespace: NAME},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}, subjects: [{kind: User, name: NAME-tenant}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: tenant, namespace: NAME},
 rules: [{apiGroups: ["", apps, coordination.k8s.io], resources: [secrets, configmaps, deployments, leases], verbs: ["*"]}]}
`

func TestATenantWorksWithinOneNamespace(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	labCheck(t, p.cluster.Apply(t.Context(), p.text(tenantRole)))
	user, err := p.cluster.User(p.name + "-tenant")
	labCheck(t, err)
	p.Client, err = slipway.New(user.Config, slipway.Options{StateNamespace: p.name})
	labCheck(t, err)
	labEventually(t, func(ctx context.Context) error { _, err := p.List(ctx); return err })
	_, own, _ := strings.Cut(sharedFields, "verbs: [get]}]\n")

	p.apply(p.bundle(p.text(own)), slipway.ApplyOptions{})
	result, err := p.try(p.bundle(p.text(sharedFields)), slipway.ApplyOptions{})
	gaveUp(t, err)
	if len(result.Refusals) != 1 || result.Refusals[0].ID != "forbidden" || !strings.Contains(result.Refusals[0].Message, "clusterroles") {
		t.Errorf("refusals: %v", result.Refusals)
	}
	p.remove(p.name, slipway.DeleteOptions{})
	if p.get("apps/v1 Deployment", "web") != nil {
		t.Error("the Deployment is still there")
	}
}
