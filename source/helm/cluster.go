package helm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// offlineVersion is the Kubernetes that templates see when there is no cluster.
const offlineVersion = "v1.37.0"

// A view is the cluster as one Read sees it. It asks for nothing twice, so that
// renders differ only by the chart's own doing. Offline it holds no object.
type view struct {
	client  *cluster.Client
	catalog *kinds.Catalog
	version string
	// builtin is the target's BuiltinAPIs.
	builtin []string
	seen    map[kube.Ref]map[string]any
	// unanswered holds the group versions that a lookup asked for, and that do not answer.
	unanswered map[schema.GroupVersion]bool
}

func newView(ctx context.Context, target source.Target) (*view, error) {
	v := &view{catalog: &kinds.Catalog{}, version: offlineVersion, seen: map[kube.Ref]map[string]any{}, unanswered: map[schema.GroupVersion]bool{}}
	v.builtin = target.BuiltinAPIs
	var err error
	if target.Discover != nil {
		v.catalog, err = target.Discover()
	}
	if target.Config == nil || err != nil {
		return v, err
	}
	if v.client, err = cluster.New(target.Config); err == nil && target.Discover == nil {
		v.catalog, err = v.client.Discover(ctx)
	}
	if err != nil {
		return nil, err
	}
	// Charts tell platforms apart by the suffix, which a parsed version has lost.
	v.version, err = v.client.GitVersion(ctx)
	return v, err
}

func (v *view) capabilities() (*common.Capabilities, error) {
	version, err := common.ParseKubeVersion(v.version)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cluster's version: %w", err)
	}
	var apis []string
	if v.client == nil {
		apis = slices.Clone(common.DefaultVersionSet)
	}
	for gv := range v.catalog.Undiscovered {
		apis = append(apis, gv.String())
	}
	for _, preferred := range v.catalog.All() {
		apis = append(apis, apisOf(v.catalog.Versions(preferred.GroupKind()))...)
	}
	if v.builtin != nil {
		apis = append(slices.DeleteFunc(apis, isBuiltin), v.builtin...)
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *version, apis
	return capabilities, nil
}

// isBuiltin reports whether an API, as templates name it, is in one of Kubernetes' own groups.
func isBuiltin(api string) bool {
	group, _, _ := strings.Cut(api, "/")
	return group == "v1" || kinds.Builtin(group)
}

// apisOf returns the names by which templates ask for resources.
func apisOf(resources []kinds.Resource) (apis []string) {
	for _, r := range resources {
		apis = append(apis, r.GroupVersion().String(), r.GroupVersion().String()+"/"+r.Kind)
	}
	return apis
}

func declaredResources(crds []chart.CRD) (resources []kinds.Resource) {
	for _, crd := range crds {
		text, _ := yamltext.Decode(crd.File.Data)
		for _, d := range yamltext.Split(text, nil) {
			spec := yamltext.Field(d.Tree(), "spec")
			r := kinds.Resource{Group: yamltext.Field(spec, "group").Value, Kind: yamltext.Field(spec, "names", "kind").Value}
			versions := yamltext.Field(spec, "versions").Content
			// In v1beta1 a single version needs no list.
			if r.Version = yamltext.Field(spec, "version").Value; r.Version != "" && len(versions) == 0 {
				resources = append(resources, r)
			}
			for _, version := range versions {
				if r.Version = yamltext.Field(version, "name").Value; yamltext.Field(version, "served").Value != "false" {
					resources = append(resources, r)
				}
			}
		}
	}
	return resources
}

// lookup returns an object, or without a name a list. A kind that is not served
// has no objects. A group that does not answer is noted, for checkAnswered.
func (v *view) lookup(ctx context.Context, gvk schema.GroupVersionKind, namespace, name string) (map[string]any, error) {
	if v.catalog.Undiscovered[gvk.GroupVersion()] {
		v.unanswered[gvk.GroupVersion()] = true
	}
	resource, served := v.catalog.Find(gvk)
	if !served || !isSegment(namespace) || !isSegment(name) || resource.Namespaced && namespace == "" && name != "" {
		return map[string]any{}, nil
	}
	ref := kube.At(resource, namespace, name)
	if v.seen[ref] == nil {
		found, err := v.read(ctx, ref)
		if err != nil {
			return nil, err
		}
		v.seen[ref] = found
	}
	return runtime.DeepCopyJSON(v.seen[ref]), nil // templates can change a map
}

// live returns an object in its own version or, if that is not served yet, in another.
func (v *view) live(ctx context.Context, gvk schema.GroupVersionKind, namespace, name string) (map[string]any, error) {
	if resource, served := v.catalog.Served(gvk.GroupKind(), gvk.Version); served {
		gvk.Version = resource.Version
	} else if v.catalog.Silent(gvk.Group) {
		return nil, fmt.Errorf("the API group %q is unavailable", gvk.Group)
	}
	return v.lookup(ctx, gvk, namespace, name)
}

func isSegment(name string) bool { return name != "." && name != ".." && !strings.Contains(name, "/") }

func (v *view) read(ctx context.Context, ref kube.Ref) (map[string]any, error) {
	if v.client == nil {
		return map[string]any{}, nil
	}
	if ref.Name != "" {
		object, err := v.client.Get(ctx, ref)
		if object == nil {
			return map[string]any{}, err
		}
		return object.Object, nil
	}
	objects, err := v.client.List(ctx, ref, kube.Filter{})
	items := make([]any, len(objects))
	for i, object := range objects {
		items[i] = object.Object
	}
	return map[string]any{"apiVersion": ref.GroupVersion().String(), "kind": ref.Kind + "List", "metadata": map[string]any{}, "items": items}, err
}
