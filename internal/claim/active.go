package claim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Active returns a cause while a controller still acts on the claim, and would
// undo any change. It cannot see a reconciler that runs in another cluster.
func Active(ctx context.Context, c Cluster, claim Claim) (*event.Cause, error) {
	var owners []*unstructured.Unstructured
	var judge func(*unstructured.Unstructured) *event.Cause
	var err error
	switch claim.Tool {
	case Flux:
		judge = fluxActive
		owners, err = find(ctx, c, schema.GroupKind{Group: fluxGroup(claim.Kind), Kind: claim.Kind}, claim.Namespace, claim.Name)
	case ArgoCD:
		judge = argoActive
		owners, err = find(ctx, c, schema.GroupKind{Group: "argoproj.io", Kind: "Application"}, claim.Namespace, claim.Name)
	case Kapp:
		judge = kappActive
		owners, err = findKappApps(ctx, c, claim.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether %s still reconciles: %w", claim, err)
	}
	for _, owner := range owners {
		if cause := judge(owner); cause != nil {
			return cause, nil
		}
	}
	return nil, nil
}

func fluxGroup(kind string) string {
	if kind == helmRelease {
		return "helm.toolkit.fluxcd.io"
	}
	return "kustomize.toolkit.fluxcd.io"
}

// find lists a kind in whichever version is served. An empty namespace or name means any.
func find(ctx context.Context, c Cluster, gk schema.GroupKind, namespace, name string) ([]*unstructured.Unstructured, error) {
	if !isNamespace(namespace) {
		return nil, nil
	}
	catalog, err := c.Discover(ctx, gk.Group)
	if err != nil {
		return nil, err
	}
	resource, served := catalog.Preferred(gk)
	if !served && catalog.Silent(gk.Group) {
		return nil, fmt.Errorf("the API group %s does not respond", gk.Group)
	} else if !served {
		return nil, nil
	}
	var filter kube.Filter
	if name != "" {
		filter = kube.Named(name)
	}
	return c.List(ctx, kube.In(resource, namespace), filter)
}

// isNamespace keeps the text of a mark from becoming another path of the API.
func isNamespace(name string) bool { return name == "" || len(validation.IsDNS1123Label(name)) == 0 }

// findKappApps leads from the label's value to kapp's record of the app, which
// kapp-controller names after its own App.
func findKappApps(ctx context.Context, c Cluster, id string) ([]*unstructured.Unstructured, error) {
	apps, err := find(ctx, c, schema.GroupKind{Group: "kappctrl.k14s.io", Kind: "App"}, "", "")
	if len(apps) == 0 {
		return nil, err
	}
	records, err := c.List(ctx, kube.In(kinds.ConfigMap, ""), kube.Filter{Labels: kappPrefix + "is-app"})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(apps, func(app *unstructured.Unstructured) bool {
		return !slices.ContainsFunc(records, func(record *unstructured.Unstructured) bool { return isRecordOf(record, app, id) })
	}), nil
}

func isRecordOf(record, app *unstructured.Unstructured, id string) bool {
	var spec struct {
		LabelValue string `json:"labelValue"`
	}
	text := manifest.StringAt(record.Object, "data", "spec")
	name := strings.TrimSuffix(record.GetName(), ".apps.k14s.io")
	return json.Unmarshal([]byte(text), &spec) == nil && spec.LabelValue == id &&
		record.GetNamespace() == app.GetNamespace() && (name == app.GetName()+".app" || name == app.GetName()+"-ctrl")
}
