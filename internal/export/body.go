package export

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// omitIdleHooks names the hooks that an install does not run. The tools would
// take each for an ordinary object, and run a Job that was meant for removal at once.
func (x *exporter) omitIdleHooks() {
	for _, item := range x.planner.Bundle.Items {
		if x.graph.byID[item.ID] != nil {
			continue
		}
		x.Omitted = append(x.Omitted, x.planner.Object(item.ID))
		if !x.planner.Options.NoHooks && !item.Skipped { // the plan has named those
			x.warn("hook-omitted", item, "is left out: it is a "+strings.Join(item.Hook.Events, " and ")+" hook, and only those of an install are exported",
				"apply it yourself when it is due")
		}
	}
}

// prepareBodies makes each object what Slipway would write, without Slipway's marks.
func (x *exporter) prepareBodies() {
	for _, n := range x.graph.nodes {
		n.body = x.planner.Body(n.item, nil).DeepCopy()
		removeKeys(n.body, "labels", manifest.BundleLabel)
		// A hook's place is in the order now. Argo CD would move it out again, ahead of its namespace or behind what waits for it.
		removeKeys(n.body, "annotations", manifest.StateAnnotation, "helm.sh/hook", "helm.sh/hook-weight", "helm.sh/hook-delete-policy")
		dropInjectedCAs(n.body)
		x.guessScope(n)
		x.dropNulls(n)
		if ttl := []string{"spec", "ttlSecondsAfterFinished"}; x.ordinaryJob(n) && has(n.body, ttl...) {
			unstructured.RemoveNestedField(n.body.Object, ttl...)
			x.warn("ttl-dropped", n.item, "loses its ttlSecondsAfterFinished, or it would be created and run again each time that it expires", "")
		}
	}
}

// dropInjectedCAs leaves to an injector each CA that an annotation asks of it. A run sees whether
// the injector has written one. A GitOps tool does not, and would put the declared CA back at every sync.
func dropInjectedCAs(body *unstructured.Unstructured) {
	for _, e := range wiring.Endpoints(body) {
		if e.Injected {
			delete(wiring.ClientConfig(body, e), "caBundle")
		}
	}
}

// ordinaryJob is false for a Job that Argo CD runs as a hook of its own.
func (x *exporter) ordinaryJob(n *node) bool {
	return n.is(kinds.Job) && (x.For != ArgoCD || wiring.Annotation(n.body, wiring.ArgoHookAnnotation) == "")
}

func has(body *unstructured.Unstructured, path ...string) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(body.Object, path...)
	return found
}

func removeKeys(body *unstructured.Unstructured, field string, keys ...string) {
	entries := manifest.MapAt(body.Object, "metadata", field)
	for _, key := range keys {
		delete(entries, key)
	}
	if len(entries) == 0 {
		unstructured.RemoveNestedField(body.Object, "metadata", field)
	}
}

// guessScope goes by Kubernetes' conventions for names, where a run would ask the cluster.
func (x *exporter) guessScope(n *node) {
	kind := n.item.ID.Kind
	if !n.item.Defaulted || !n.custom() || x.planner.World.Definition(n.item.ID.GroupKind()) != nil {
		return
	}
	const fix = "if that is wrong, export its CRD with it"
	if x.seemsClusterScoped(n) {
		n.body.SetNamespace("")
		x.Warnings = append(x.Warnings, *x.planner.Cause("scope-guessed", n.item.ID, kind+"/"+n.item.ID.Name+" is assumed to be cluster-scoped, because the bundle does not have its CRD", fix+" or give it a namespace"))
	} else {
		x.warn("scope-guessed", n.item, "has no namespace and is assumed to be namespaced, because the bundle does not have its CRD", fix)
	}
}

// seemsClusterScoped goes by the kind's name, and takes a policy to be for the whole cluster if it has a template or
// lists kinds. The exception is a kind without a template that ends in Policy: those have a twin that starts with Cluster.
func (x *exporter) seemsClusterScoped(n *node) bool {
	world, kind := x.planner.World, n.item.ID.Kind
	rest, named := strings.CutPrefix(kind, "Cluster")
	return named && rest != "" || strings.HasSuffix(kind, "Class") ||
		world.IsPolicy(n.item.ID) && (world.HasTemplate(kind) || wiring.NamesKinds(n.body) && !strings.HasSuffix(kind, "Policy"))
}

// protected reports whether deleting an object could take with it what the bundle did not declare.
func (n *node) protected() bool {
	return plan.Container(n.item.ID) || n.is(kinds.Volume, kinds.VolumeClaim) || n.createOnly() || plan.MarkedToKeep(n.body)
}

// stateful reports whether an object may own volumes, keys or an address, which go when it does.
func (n *node) stateful() bool {
	return n.custom() || n.is(kinds.StatefulSet) || n.is(kinds.Service) && manifest.StringAt(n.body.Object, "spec", "type") == "LoadBalancer"
}

// createOnly includes a Secret whose values are all blank, since the tools would blank them again once they are filled.
func (n *node) createOnly() bool { return n.item.CreateOnly || blank(n.body) }

// lacksCA returns an object's endpoints whose CA is left for someone else to fill in.
func (n *node) lacksCA() []wiring.Endpoint {
	return slices.DeleteFunc(wiring.Endpoints(n.body), func(e wiring.Endpoint) bool {
		return len(e.CA) > 0 || e.Insecure || e.URL != "" && !e.Injected
	})
}
