package claim

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

const applications = "applications.argoproj.io"

func fluxActive(owner *unstructured.Unstructured) *event.Cause {
	if manifest.MapAt(owner.Object, "spec")["suspend"] == true {
		return nil
	}
	kind, namespace, name := owner.GetKind(), owner.GetNamespace(), owner.GetName()
	// A parent Kustomization undoes what kubectl writes under its own name.
	return reconciled("Flux", owner, fmt.Sprintf("suspend it: %s, or %s --field-manager=flux-client-side-apply",
		advice.Flux.Command("suspend "+strings.ToLower(kind)+" "+word(name)+" --namespace="+word(namespace)), patch(fluxResource(kind), namespace, name, `{"spec":{"suspend":true}}`)))
}

func fluxResource(kind string) string { return strings.ToLower(kind) + "s." + fluxGroup(kind) }

// argoActive is nil for an Application that syncs only when a person says so.
func argoActive(app *unstructured.Unstructured) *event.Cause {
	namespace, name := app.GetNamespace(), app.GetName()
	automated := manifest.MapAt(app.Object, "spec", "syncPolicy", "automated")
	switch {
	case annotation("argocd.argoproj.io/skip-reconcile").value(app) == "true":
		return nil
	case automated != nil && automated["enabled"] != false:
		fix := "turn off its automated sync: " + patch(applications, namespace, name, `{"spec":{"syncPolicy":{"automated":null}}}`)
		if set := metav1.GetControllerOf(app); set != nil {
			fix = fmt.Sprintf("let %s %s ignore changes to /spec/syncPolicy (ignoreApplicationDifferences), then %s", shown(set.Kind), shown(set.Name), fix)
		}
		return reconciled("Argo CD", app, fix)
	case app.Object["operation"] != nil:
		return reconciled("Argo CD", app, "wait for its running sync, or end that: argocd app terminate-op "+word(namespace+"/"+name))
	}
	return nil
}

func kappActive(app *unstructured.Unstructured) *event.Cause {
	if spec := manifest.MapAt(app.Object, "spec"); spec["paused"] == true || spec["canceled"] == true {
		return nil
	}
	resource, name := "apps.kappctrl.k14s.io", app.GetName()
	// A PackageInstall overwrites the spec of its App.
	if owner := metav1.GetControllerOf(app); owner != nil && owner.Kind == "PackageInstall" {
		resource, name = "packageinstalls.packaging.carvel.dev", owner.Name
	}
	return reconciled("kapp-controller", app, "pause it: "+patch(resource, app.GetNamespace(), name, `{"spec":{"paused":true}}`))
}

func reconciled(tool string, owner *unstructured.Unstructured, fix string) *event.Cause {
	object := manifest.IDOf(owner).Object()
	return &event.Cause{
		ID: event.IDReconcilerActive, Object: &object, Fix: fix,
		Message: fmt.Sprintf("%s %s still reconciles its objects, and would undo a change to them", tool, object),
	}
}

// kubectl joins each name to what precedes it, so that none can pass for a flag.
func kubectl(verb, resource, namespace, name string) string {
	return advice.Kubectl.Command(verb + " " + word(resource+"/"+name) + " --namespace=" + word(namespace))
}

func patch(resource, namespace, name, body string) string {
	return kubectl("patch", resource, namespace, name) + " --type=merge --patch='" + body + "'"
}
