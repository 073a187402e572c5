package diagnose

import (
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// predictService is certain only where the bundle shows what was meant, or nothing in it could create the Service.
func predictService(s *Snapshot, bundle *wiring.World, e wiring.Endpoint) (f *Finding, certain bool) {
	if e.Service.Name == "" || e.CallsAPIServer() || bundle.Object(e.Service) != nil {
		return nil, false
	}
	live, known := s.get(e.Service)
	if live != nil {
		return nil, false
	}
	if other, ok := declaredElsewhere(bundle, e.Service); ok {
		return found(WrongNamespace, e.Owner, "%s refers to %s, but the bundle puts that Service in namespace %s", e.Owner, e.Service, other.Namespace).
			rootedIn(e.Service.String()).fix("set the Service's namespace to %s in each webhook configuration, CRD and APIService that refers to it", other.Namespace), known && needed(bundle, e)
	}
	if !known {
		return nil, false
	}
	if e.WorksWithoutService() {
		return found(ServiceMissing, e.Owner, "%s refers to %s, which is neither in the bundle nor in the cluster; its webhook fails open, so it is skipped until the Service exists", e.Owner, e.Service).
			rootedIn(e.Service.String()).fix("install what provides the Service, or correct its name and namespace"), false
	}
	return found(ServiceMissing, e.Owner, "%s refers to %s, which is neither in the bundle nor in the cluster", e.Owner, e.Service).
		rootedIn(e.Service.String()).fix("add the Service to the bundle, or correct its name and namespace"), needed(bundle, e) && !mayCreate(bundle, e.Service)
}

// needed is false for a conversion webhook with nothing to convert, for a fail-open webhook
// whose Service is not the bundle's, and for what the user chose not to wait for.
func needed(bundle *wiring.World, e wiring.Endpoint) bool {
	if e.WorksWithoutService() && bundle.Object(e.Service) == nil || wiring.Annotation(bundle.Object(e.Owner), manifest.WaitAnnotation) == "false" {
		return false
	}
	return !slices.ContainsFunc(bundle.Definitions(), func(d *crd.Definition) bool {
		return e.Role == wiring.Conversion && d.Name == e.Name && len(d.Versions) < 2
	})
}

// mayCreate allows for the bundle's own controllers, and for one elsewhere that acts on its custom resources.
func mayCreate(bundle *wiring.World, id manifest.ID) bool {
	return len(bundle.Creators(kube.V1(id).Resource, id.Namespace)) > 0 || bundle.HasCustomResources(func(other manifest.ID) bool {
		return other.Kind != certificateKind && !strings.HasSuffix(other.Kind, "Issuer") && bundle.Definition(other.GroupKind()) == nil
	})
}

func declaredElsewhere(bundle *wiring.World, id manifest.ID) (manifest.ID, bool) {
	for _, o := range bundle.OfKind(kube.V1(id).Resource) {
		if o.GetName() == id.Name {
			return manifest.IDOf(o), true
		}
	}
	return manifest.ID{}, false
}

// predictSource leaves a Secret in doubt, since a server may make it at run time.
func predictSource(s *Snapshot, bundle *wiring.World, e wiring.Endpoint) (f *Finding, certain bool) {
	source := e.CASource
	_, issued := bundle.Issuer(source)
	if source.Name == "" || issued || bundle.Object(source) != nil {
		return nil, false
	}
	makeable := len(bundle.Creators(kube.V1(source).Resource, source.Namespace)) > 0
	if makeable && wiring.Is(source, kinds.Secret) {
		return nil, false
	}
	live, known := s.get(source)
	if live != nil {
		return nil, false
	}
	// With a CA of its own, or a server that writes one, the annotation is not needed.
	certain = known && source.Kind == certificateKind && needed(bundle, e) && len(parse(e.CA)) == 0 && !injectsItself(bundle, e) && !hasCA(s, e)
	if other, ok := declaredElsewhere(bundle, source); ok {
		return found(WrongNamespace, e.Owner, "%s takes its CA from %s, but the bundle puts that %s in namespace %s", e.Owner, source, source.Kind, other.Namespace).
			rootedIn(source.String()).fix("set the inject-ca-from annotation to %s/%s on each object that has it", other.Namespace, other.Name), certain
	}
	if !known {
		return nil, false
	}
	return found(CASourceMissing, e.Owner, "%s takes its CA from %s, which is neither in the bundle nor in the cluster", e.Owner, source).
		rootedIn(source.String()).fix("add it to the bundle, or correct the inject-ca-from annotation"), certain && !makeable && !mayCreate(bundle, source)
}

func injectsItself(bundle *wiring.World, e wiring.Endpoint) bool {
	return slices.ContainsFunc(bundle.Backends(e), func(w *wiring.Workload) bool {
		return w.May(kube.V1(e.Owner).Resource, "", e.Owner.Name, "update", "patch") != wiring.NoRight
	})
}

func hasCA(s *Snapshot, e wiring.Endpoint) bool {
	live, _ := s.get(e.Owner)
	return slices.ContainsFunc(wiring.Endpoints(live), func(other wiring.Endpoint) bool { return wiring.UsableCA(other.CA, s.Now) })
}
