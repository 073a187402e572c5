package check

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// validatesConversionCA is the first version of Kubernetes that refuses to replace a CRD's CA with anything but a certificate.
var validatesConversionCA = version.MajorMinor(1, 31)

// blocksItself finds a webhook that fails closed and has to admit the pods that serve it. It is
// only a risk if the cluster has it so already, or if a namespace label that is not known may exclude them.
func (b *Bundle) blocksItself(item *plan.Item, c *change) (findings []finding) {
	for i, e := range wiring.Endpoints(item.Content()) {
		backend := b.blockedBackend(e, c.after)
		if backend == nil {
			continue
		}
		current, live := b.liveEndpoint(e)
		cause := b.at(item, fmt.Sprintf("webhooks[%d]", i), MatchesItself,
			fmt.Sprintf("has webhook %s, which fails closed and matches the pods of its own %s: while none of them runs, none can be created", e.Name, backend.ID),
			fmt.Sprintf("exclude namespace %s in its namespaceSelector, with %s NotIn", e.Service.Namespace, corev1.LabelMetadataName))
		f := fault(cause).riskIf(live && b.blockedBackend(current, c.before) != nil || b.mayBeExcluded(e))
		f.Apply = "starts the pods before the webhook, but the deadlock returns whenever all of them are down"
		findings = append(findings, f)
	}
	return findings
}

// blockedBackend returns a workload behind a webhook whose own pods the webhook has to admit, or nil.
func (b *Bundle) blockedBackend(e wiring.Endpoint, world *wiring.World) *wiring.Workload {
	if !e.FailClosed || !e.Covers(kinds.Pod, b.World.Catalog(), admission.Create) {
		return nil
	}
	for _, backend := range world.Backends(e) {
		if e.Selects(backend.Labels, b.World.NamespaceLabels(backend.ID.Namespace)) && (!e.Conditional || meetsConditions(world.Object(e.Owner), e, world.Object(backend.ID))) {
			return backend
		}
	}
	return nil
}

// mayBeExcluded reports whether a webhook selects by labels that its own namespace may get from outside the manifests.
func (b *Bundle) mayBeExcluded(e wiring.Endpoint) bool {
	if e.NamespaceSelector == nil || !slices.ContainsFunc(e.NamespaceSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key != corev1.LabelMetadataName }) {
		return false
	}
	id := wiring.IDOf(kinds.Namespace, "", e.Service.Namespace)
	return b.Live(id) == nil && b.Bundle.Declared(id) == nil || slices.ContainsFunc(b.World.Workloads(), func(w *wiring.Workload) bool {
		return w.May(kinds.Namespace, "", id.Name, "update", "patch") == wiring.ByName
	})
}

// placeholderCA reports the worst of an object's endpoints that have no usable CA.
func (b *Bundle) placeholderCA(item *plan.Item) []finding {
	var all []finding
	for i, e := range wiring.Endpoints(item.Content()) {
		if e.Insecure || e.CallsAPIServer() || wiring.UsableCA(e.CA, b.Snapshot.Now) {
			continue
		}
		current, _ := b.liveEndpoint(e)
		hasCA := wiring.UsableCA(current.CA, b.Snapshot.Now)
		injected := e.Injected || hasCA || len(b.World.Patchers(e)) > 0
		config, path := clientConfig(item.Content(), e, i)
		text, declared := config["caBundle"].(string)
		switch {
		case declared && injected:
			all = append(all, b.overwritesCA(item, path, text, hasCA))
		case text != "":
			all = append(all, fault(b.at(item, path, CAPlaceholder,
				"has a caBundle that "+describeCA(e.CA, text)+", and nothing injects a CA, so the API server cannot call "+e.String(), injectFix)).riskIf(!needed(item.Content(), e)))
		case !injected && e.URL == "" && len(b.World.Backends(e)) > 0:
			all = append(all, risk(b.at(item, path, CAMissing, "has no caBundle, and nothing in the release injects one, so the API server may not trust "+e.String(), injectFix)))
		}
	}
	slices.SortStableFunc(all, func(a, b finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return all[:min(len(all), 1)]
}

const injectFix = "put the CA's certificate there, or have it injected, as with the annotation cert-manager.io/inject-ca-from"

// overwritesCA is for a placeholder where a CA is injected. Such releases install, unless the API server rejects the value.
func (b *Bundle) overwritesCA(item *plan.Item, path, text string, hasCA bool) finding {
	ca, err := base64.StdEncoding.DecodeString(text)
	server := b.Snapshot.Version
	rejected := err != nil || hasCA && len(ca) > 0 && !wiring.UsableCA(ca, time.Time{}) && wiring.Is(item.ID, kinds.CRD) && server != nil && server.AtLeast(validatesConversionCA)
	outcome := "each apply may overwrite the injected CA, and calls then fail until it is injected again"
	if rejected {
		outcome = "the API server rejects that"
	}
	cause := b.at(item, path, CAPlaceholder, "has a caBundle that "+describeCA(ca, text)+": "+outcome, "remove the caBundle line")
	return fault(cause).riskIf(!rejected).handled("does not apply the placeholder")
}

func describeCA(ca []byte, text string) string {
	switch {
	case text == "":
		return "is empty"
	case wiring.UsableCA(ca, time.Time{}):
		return "has expired"
	}
	return "is a placeholder, not a certificate"
}

// clientConfig returns the fields around the caBundle of an object's nth endpoint, and the path of that.
func clientConfig(declared *object, e wiring.Endpoint, n int) (config map[string]any, path string) {
	switch e.Role {
	case wiring.Conversion:
		return wiring.ConversionConfig(declared), "spec.conversion.webhook.clientConfig.caBundle"
	case wiring.Aggregated:
		return manifest.MapAt(declared.Object, "spec"), "spec.caBundle"
	}
	return manifest.MapAt(wiring.Entries(declared)[n], "clientConfig"), fmt.Sprintf("webhooks[%d].clientConfig.caBundle", n)
}

func (b *Bundle) liveEndpoint(e wiring.Endpoint) (wiring.Endpoint, bool) {
	return endpointOfSameName(b.Live(e.Owner), e)
}

// endpointOfSameName returns the endpoint of a live object, which may be nil, that has the name of another.
func endpointOfSameName(live *object, e wiring.Endpoint) (wiring.Endpoint, bool) {
	for _, current := range wiring.Endpoints(live) {
		if current.Name == e.Name {
			return current, true
		}
	}
	return wiring.Endpoint{}, false
}
