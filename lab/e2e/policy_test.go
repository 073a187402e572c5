package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// statusCRD defines a namespaced kind in the plot's group, with any spec and status.
func statusCRD(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.NAME.test},
  spec: {group: NAME.test, scope: Namespaced, names: {kind: %s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true,
    subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
`, strings.ToLower(kind), kind)
}

// report plays a controller: it writes an object's status, as soon as the object exists.
func (p *plot) report(kind, name, status string) {
	p.t.Helper()
	resource, name := p.resource(kind, name)
	labEventually(p.t, func(ctx context.Context) error {
		_, err := resource.Patch(ctx, name, types.MergePatchType, []byte(`{"status":`+status+`}`), metav1.PatchOptions{}, "status")
		return err
	})
}

// The test add-on's two pods are the engine, and the test writes what they would report.
func TestAnObjectWaitsUntilEveryPodHasLoadedItsPolicy(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	addon := p.addon(testaddon.Options{Replicas: 2, Guard: true})
	objects := addon.Objects()
	upgradeFirstWebhook(upgradeFind(objects, "ValidatingWebhookConfiguration", "-guard"))["rules"] = []any{map[string]any{
		"apiGroups": []any{"*"}, "apiVersions": []any{"*"}, "resources": []any{"*"}, "operations": []any{"CREATE"}, "scope": "Namespaced",
	}}
	bundle := p.bundle(testaddon.YAML(objects...), p.text(statusCRD("Rule")+`
{apiVersion: NAME.test/v1, kind: Rule, metadata: {name: maps}, spec: {match: {kinds: [ConfigMap]}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: judged}}`))
	ended := make(chan error, 1)
	go func() {
		_, err := p.try(bundle, slipway.ApplyOptions{})
		ended <- err
	}()

	p.report("NAME.test/v1 Rule", "maps", `{"byPod":[{"id":"audit","observedGeneration":1}]}`)
	pods, err := p.cluster.Client.CoreV1().Pods(addon.Namespace).List(t.Context(), metav1.ListOptions{})
	labCheck(t, err)
	reports := func(second int) string {
		return fmt.Sprintf(`{"byPod":[{"id":%q,"observedGeneration":1},{"id":%q,"observedGeneration":%d}]}`, pods.Items[0].Name, pods.Items[1].Name, second)
	}
	p.report("NAME.test/v1 Rule", "maps", reports(0))
	time.Sleep(2500 * time.Millisecond) // longer than a policy gets whose pods are not known
	if p.get("v1 ConfigMap", "judged") != nil {
		t.Error("the ConfigMap was written before the second pod had loaded the policy")
	}
	p.report("NAME.test/v1 Rule", "maps", reports(1))
	labCheck(t, <-ended)
	p.expect("v1 ConfigMap", "judged", "kind", "ConfigMap")
}

func TestAFailedObjectThatACustomResourceOwnsIsTheCause(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	definitions, claim := p.text(statusCRD("Claim")+statusCRD("Ticket")), p.text("{apiVersion: NAME.test/v1, kind: Claim, metadata: {name: one}}")
	p.apply(p.bundle(definitions, claim), slipway.ApplyOptions{})
	p.report("NAME.test/v1 Claim", "one", `{"conditions":[{"type":"Ready","status":"False","message":"waiting for its ticket"}]}`)
	labCheck(t, p.cluster.Apply(t.Context(), p.text(`{apiVersion: NAME.test/v1, kind: Ticket, metadata: {name: one-1, namespace: NAME,
  ownerReferences: [{apiVersion: NAME.test/v1, kind: Claim, name: one, uid: `+p.field("NAME.test/v1 Claim", "one", "metadata uid")+`}]}}`)))
	p.report("NAME.test/v1 Ticket", "one-1", `{"state":"errored","reason":"the name is not allowed"}`)

	// The run is ended as soon as it shows the cause, which it would otherwise give time to clear.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var options slipway.ApplyOptions
	options.OnEvent = func(e slipway.Event) {
		if e.Cause != nil && e.Cause.ID == "owned-failed" {
			cancel()
		}
	}
	result, err := p.Apply(ctx, p.bundle(definitions, claim), options)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the run ended with %v\n%s", err, troubleIn(result))
	}
	want := string(p.text("Ticket NAME/one-1 has failed: the name is not allowed"))
	if cause := p.fails(result, "Claim NAME/one", slipway.StateFailed, "owned-failed"); cause.Message != want {
		t.Errorf("the cause is %q, want %q", cause.Message, want)
	}
	status, err := p.Status(t.Context(), p.name)
	labCheck(t, err)
	p.fails(&slipway.Result{Objects: status.Objects}, "Claim NAME/one", slipway.StateWaiting, "owned-failed")
}
