package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// member makes a bundle of the plot's platform. Its name is the plot's and a word.
func (p *plot) member(word string, manifests ...[]byte) slipway.PlatformBundle {
	bundle := p.bundle(manifests...)
	bundle.Name += "-" + word
	return slipway.PlatformBundle{Bundle: bundle}
}

func platformOf(bundles ...slipway.PlatformBundle) slipway.Platform {
	return slipway.Platform{Bundles: bundles}
}

func (o *operator) tryPlatform(platform slipway.Platform, options slipway.PlatformOptions) (*slipway.PlatformResult, error) {
	options.Timeout = runLimit
	return o.ApplyPlatform(o.t.Context(), platform, options)
}

func (o *operator) converges(result *slipway.PlatformResult, err error) *slipway.PlatformResult {
	o.t.Helper()
	if err != nil {
		for _, bundle := range result.Bundles {
			o.t.Logf("%s: %s", bundle.Bundle, troubleIn(&bundle))
		}
		o.t.Fatal(err)
	}
	return result
}

// platformIsIdle wants another run to write nothing but its locks.
func (o *operator) platformIsIdle(platform slipway.Platform) {
	o.t.Helper()
	again := newOperator(o.t, o.cluster)
	again.converges(again.tryPlatform(platform, slipway.PlatformOptions{}))
	for _, request := range again.requests() {
		if request.Writes() && request.Resource != "leases" {
			o.t.Errorf("a run with nothing to do wrote: %s", request)
		}
	}
}

func platformConfig(name, value string) []byte {
	return fmt.Appendf(nil, "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: %s}}", name, value)
}

func TestBundlesAreInstalledUpgradedAndDeletedInTheOrderOfTheirWiring(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	release := func(number int) slipway.Platform {
		addon := p.addon(testaddon.Options{Release: number})
		// The add-on's namespace holds an object of the bundle that needs it, and its registrations are in a bundle of their own.
		var server, registrations [][]byte
		for _, object := range addon.Objects() {
			if strings.HasSuffix(object.GetKind(), "WebhookConfiguration") {
				registrations = append(registrations, testaddon.YAML(object))
			} else {
				server = append(server, testaddon.YAML(object))
			}
		}
		chart := chartWrite(t, map[string]string{"templates/all.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: sees},
  data: {widgets: "{{ .Capabilities.APIVersions.Has "` + p.name + `.example.test/v1" }}"}}`})
		user := p.member("user", testaddon.YAML(addon.Widget("v1", p.name+"-system", "one", 1)))
		user.Sources = append(user.Sources, chart)
		return platformOf(user, p.member("webhooks", registrations...), p.member("server", server...))
	}
	plan, err := p.PlanPlatform(t.Context(), release(1), slipway.PlatformOptions{})
	labCheck(t, err)
	if !slices.ContainsFunc(plan.Needs, func(n slipway.BundleNeed) bool {
		return n.Bundle == p.name+"-user" && n.On == p.name+"-webhooks" && strings.Contains(n.Reasons[0], "which matches it")
	}) {
		t.Errorf("the plan's needs are %+v", plan.Needs)
	}
	p.converges(p.tryPlatform(release(1), slipway.PlatformOptions{Plan: plan.Saved()}))
	p.expect("v1 ConfigMap", "sees", "data widgets", "true")
	p.platformIsIdle(release(1))
	p.converges(p.tryPlatform(release(2), slipway.PlatformOptions{}))
	p.platformIsIdle(release(2))
	if status, err := p.PlatformStatus(t.Context(), release(2), slipway.PlatformOptions{}); err != nil || !status.Healthy {
		t.Errorf("the status is %+v, %v", status, err)
	}

	result, err := p.Delete(t.Context(), p.name+"-server", slipway.DeleteOptions{})
	if !errors.Is(err, slipway.ErrNotConverged) || len(result.Refusals) != 2 || result.Refusals[0].ID != "needed-by-other" {
		t.Fatalf("deleting the server alone: %v\n%s", err, troubleIn(result))
	}
	deleted := p.converges(p.DeletePlatform(t.Context(), release(2), slipway.PlatformOptions{}, slipway.DeleteOptions{}))
	addon := p.addon(testaddon.Options{})
	if p.get(validatingKind, "/NAME") != nil || p.get("apiextensions.k8s.io/v1 CustomResourceDefinition", "/"+addon.CRD()) != nil {
		t.Errorf("a webhook or the CRD is left: %+v", deleted.Bundles)
	}
}

func TestABundleThatFailsOrIsRefusedHoldsUpOnlyWhatNeedsIt(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	p.apply(p.bundle(platformConfig("theirs", "a")), slipway.ApplyOptions{})
	mounts := func(name string) []byte {
		return fmt.Appendf(nil, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: 0, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {volumes: [{name: a, configMap: {name: %[1]s}}], containers: [{name: a, image: "example.test/a:1"}]}}}}`, name)
	}
	told := p.member("told", platformConfig("told", "a"))
	told.DependsOn = []string{p.name + "-invalid"}
	result, err := p.tryPlatform(platformOf(
		p.member("user", mounts("bad"), mounts("unwritten"), mounts("good")), told,
		p.member("invalid", platformConfig("good", "a"), []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: bad}, data: {'no key': a}}")),
		p.member("refused", platformConfig("theirs", "b"), platformConfig("unwritten", "a")),
		p.member("apart", platformConfig("apart", "a"))), slipway.PlatformOptions{})
	if !errors.Is(err, slipway.ErrNotConverged) || result.Converged || !result.Bundles[4].Converged || len(result.Bundles[3].Refusals) != 1 {
		t.Fatalf("got %v: %+v", err, result)
	}
	p.fails(&result.Bundles[0], "Deployment NAME/bad", slipway.StateBlocked, "invalid")
	p.fails(&result.Bundles[0], "Deployment NAME/unwritten", slipway.StateBlocked, "owned-by-other")
	p.fails(&result.Bundles[1], "ConfigMap NAME/told", slipway.StateBlocked, "invalid")
	if _, err := p.History(t.Context(), p.name+"-refused"); p.get("apps/v1 Deployment", "good") == nil || p.get("v1 ConfigMap", "unwritten") != nil || err == nil {
		t.Error("what could go ahead did not, or the refused bundle wrote something")
	}
}

func TestAnObjectThatMovesToAnotherBundleKeepsItsUID(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	moving, a, b := platformConfig("moving", "a"), platformConfig("a", "a"), platformConfig("b", "a")
	p.converges(p.tryPlatform(platformOf(p.member("a", a, moving), p.member("b", b)), slipway.PlatformOptions{}))
	uid := p.field("v1 ConfigMap", "moving", "metadata uid")
	belongsTo := func(word string) {
		t.Helper()
		p.expect("v1 ConfigMap", "moving", "metadata uid", uid)
		p.expect("v1 ConfigMap", "moving", "metadata labels slipway.dev/bundle", p.name+"-"+word)
	}

	moved := platformOf(p.member("a", a), p.member("b", b, moving))
	p.converges(p.tryPlatform(moved, slipway.PlatformOptions{}))
	belongsTo("b")
	p.platformIsIdle(moved)

	back := platformOf(p.member("a", a, moving), p.member("b", b))
	p.converges(p.tryPlatform(back, slipway.PlatformOptions{Only: []string{p.name + "-b"}}))
	belongsTo("b")
	p.converges(p.tryPlatform(back, slipway.PlatformOptions{Only: []string{p.name + "-a"}}))
	belongsTo("a")

	result := p.converges(p.tryPlatform(platformOf(p.member("renamed", moving), p.member("b", b)), slipway.PlatformOptions{}))
	belongsTo("renamed")
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0].Fix, "slipway delete "+p.name+"-a") || p.get("v1 ConfigMap", "a") == nil {
		t.Errorf("the bundle that left is not named, or was deleted: %v", result.Warnings)
	}
}

func TestTheFailedBundlesOfAPlatformAreRolledBackTogether(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	member := func(word string, manifests ...[]byte) slipway.PlatformBundle {
		b := p.member(word, manifests...)
		b.Options.RollbackOnFailure = true
		return b
	}
	invalid := func(name string) []byte {
		return fmt.Appendf(nil, "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{port: 99999}]}}", name)
	}
	rollsBack := func(bundles ...slipway.PlatformBundle) {
		t.Helper()
		result, err := p.tryPlatform(platformOf(append(bundles, member("apart", platformConfig("apart", "a")))...), slipway.PlatformOptions{})
		for i, r := range result.Bundles {
			if failed := i < len(bundles); err == nil || r.Converged == failed || (r.Rollback != nil && r.Rollback.Converged) != failed {
				t.Fatalf("%s: got %v and the rollback %+v", r.Bundle, err, r.Rollback)
			}
		}
	}

	t.Log("first installs go, in whichever order the one that needs the other is listed")
	user := member("user", platformConfig("user", "a"))
	user.DependsOn = []string{p.name + "-base"}
	rollsBack(user, member("base", platformConfig("base", "a"), invalid("base")))
	if p.get("v1 ConfigMap", "base") != nil || p.get("v1 ConfigMap", "apart") == nil {
		t.Error("the failed bundle is left, or the sound one is gone")
	}

	t.Log("an object that had moved goes back with its UID, from an upgrade and from a first install")
	moving, a, b := platformConfig("moving", "a"), platformConfig("a", "a"), platformConfig("b", "a")
	p.converges(p.tryPlatform(platformOf(member("a", a, moving), member("b", b)), slipway.PlatformOptions{}))
	uid := p.field("v1 ConfigMap", "moving", "metadata uid")
	for _, taker := range []slipway.PlatformBundle{member("b", b, moving, invalid("b")), member("new", moving, invalid("new"))} {
		rollsBack(taker, member("a", a, invalid("a")))
		p.expect("v1 ConfigMap", "moving", "metadata uid", uid)
		p.expect("v1 ConfigMap", "moving", "metadata labels slipway.dev/bundle", p.name+"-a")
	}
}

func TestAPlatformWritesNothingOnBadInputOrAChangedPlan(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	_, err := p.tryPlatform(platformOf(
		p.member("a", platformConfig("twice", "a")), p.member("b", platformConfig("twice", "a")), p.member("c", []byte("kind: [")),
		p.member("d", platformConfig("sound", "a"))), slipway.PlatformOptions{})
	if bad, _ := errors.AsType[*slipway.InputError](err); bad == nil || len(bad.Problems) != 2 || !strings.Contains(err.Error(), "by bundle "+p.name+"-a at 1.yaml:1") {
		t.Errorf("got %v", err)
	}

	release := func(value string) slipway.Platform {
		return platformOf(p.member("a", platformConfig("sound", "a")), p.member("b", platformConfig("other", value)))
	}
	plan, err := p.PlanPlatform(t.Context(), release("a"), slipway.PlatformOptions{})
	labCheck(t, err)
	result, err := p.tryPlatform(release("b"), slipway.PlatformOptions{Plan: plan.Saved()})
	if err == nil || len(result.Bundles[1].Refusals) != 1 || p.get("v1 ConfigMap", "sound") != nil {
		t.Errorf("got %v: %+v", err, result)
	}
}

func TestBundlesOfOnePlatformShareACRDAndANamespace(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	const crdKind = "apiextensions.k8s.io/v1 CustomResourceDefinition"
	both := func(word string) slipway.PlatformBundle {
		return p.member(word, p.text(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: tomes.NAME.example.test},
  spec: {group: NAME.example.test, scope: Namespaced, names: {kind: Tome, plural: tomes}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`),
			p.text("{apiVersion: v1, kind: Namespace, metadata: {name: NAME-shared}}"),
			p.text("{apiVersion: NAME.example.test/v1, kind: Tome, metadata: {namespace: NAME-shared, name: "+word+"}}"))
	}
	platform := platformOf(both("a"), both("b"))
	p.converges(p.tryPlatform(platform, slipway.PlatformOptions{}))
	p.platformIsIdle(platform)
	result := p.converges(p.DeletePlatform(t.Context(), platform, slipway.PlatformOptions{}, slipway.DeleteOptions{}))
	labEventually(t, func(context.Context) error {
		if p.get(crdKind, "/tomes.NAME.example.test") != nil || p.get("v1 Namespace", "/NAME-shared") != nil {
			return fmt.Errorf("the CRD or the namespace is left: %+v", result.Bundles)
		}
		return nil
	})
}
