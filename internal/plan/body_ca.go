package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// declaresCA reports whether the declared CA is the one to write: it is valid, and no injector owns the field.
func (t *bodyBuilder) declaresCA(declared, current wiring.Endpoint) bool {
	return wiring.UsableCA(declared.CA, t.Snapshot.Now) && !t.issuesCA(declared) && !t.injectorOwnsCA(t.live, declared, current)
}

// issuesCA reports whether the bundle has the Certificate that an endpoint's CA is injected from. An
// annotation alone proves nothing: charts leave it in place where the cluster has no injector.
func (p *Planner) issuesCA(e wiring.Endpoint) bool {
	_, issued := p.World.Issuer(e.CASource)
	return issued || !wiring.Is(e.CASource, kinds.Secret) && p.World.Object(e.CASource) != nil
}

// injectorOwnsCA reports whether a live CA was written by a controller that is meant to write it.
func (p *Planner) injectorOwnsCA(live *unstructured.Unstructured, declared, current wiring.Endpoint) bool {
	if !wiring.UsableCA(current.CA, p.Snapshot.Now) {
		return false
	}
	path := caField(live, current)
	if managers := otherManagers(live).of(path); len(managers) > 0 {
		return slices.ContainsFunc(managers, isProgram) && (declared.Injected || len(p.World.Patchers(declared)) > 0)
	}
	return declared.Injected && !ours(live).has(path) // the server does not know who wrote it
}

// keepsCA reports whether a live CA that the bundle does not declare has to stay.
func (t *bodyBuilder) keepsCA(declared, current wiring.Endpoint) bool {
	return !declared.Insecure && (declared.Injected || declared.URL == "") && wiring.UsableCA(current.CA, t.Snapshot.Now)
}

// caField returns the path of an endpoint's CA in a set of managed fields.
func caField(object *unstructured.Unstructured, e wiring.Endpoint) fieldpath.Path {
	if e.Admits() {
		return webhookPath(e.Name, wiring.CAPath(object, e)...)
	}
	return fieldPath(wiring.CAPath(object, e)...)
}
