package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/validate"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An installer writes an add-on's objects one after another, and an API server
// loads them with a delay. So an API counts as whole only once no part has
// appeared for a while, and for longer if its webhooks may be still to come.
const (
	quietWithWebhooks = 2 * time.Second
	quietWithout      = 6 * time.Second
	// fillTime is how long a new webhook without rules is expected to get some.
	fillTime = 2 * time.Minute
)

// An API is what was seen of a goal.
type API struct {
	Goal
	// Parts are the CRDs and APIServices of its groups, or of its bundle.
	Parts []*unstructured.Unstructured
	// Configurations are all of the cluster's configurations of webhooks.
	Configurations []*unstructured.Unstructured
	// Declared is what a bundle is known to register for it, whether that exists or not.
	Declared []manifest.ID
	Catalog  *kinds.Catalog
}

// InGroups reports whether the name of a CRD or an APIService is in one of the goal's groups.
func (g Goal) InGroups(name string) bool {
	_, group, _ := strings.Cut(name, ".")
	return slices.Contains(g.Groups, group)
}

// Lacks says what the API has yet to get before a probe can prove it, or returns "".
func (a *API) Lacks(now time.Time) string {
	for _, check := range []func() string{a.undeclared, a.unestablished, a.Unserved, a.unregistered, func() string { return a.unarmed(now) }} {
		if lack := check(); lack != "" {
			return lack
		}
	}
	return ""
}

func (a *API) undeclared() string {
	for _, id := range a.Declared {
		if !slices.ContainsFunc(slices.Concat(a.Parts, a.Configurations), func(o *unstructured.Unstructured) bool { return manifest.IDOf(o) == id }) {
			return id.String() + ", which its bundle declares, does not exist"
		}
	}
	return ""
}

// unestablished leaves an aggregated API to its probe, which can tell why it is not available.
func (a *API) unestablished() string {
	for _, part := range a.Parts {
		d := readCRD(part)
		if !wiring.Is(manifest.IDOf(part), kinds.CRD) || d == nil {
			continue
		}
		if verdict := ready.Judge(part, nil); verdict.Phase != ready.Ready {
			return "CRD " + d.Name + " is not ready: " + verdict.Message
		}
		for _, version := range d.Served() {
			if _, ok := a.Catalog.Find(d.GroupKind().WithVersion(version)); !ok {
				return "discovery does not list " + d.Name + " in " + version
			}
		}
	}
	return ""
}

// Unserved is like Lacks, but needs only the catalog.
func (a *API) Unserved() string {
	for _, group := range a.Groups {
		served := slices.ContainsFunc(a.Catalog.All(), func(r kinds.Resource) bool { return r.Group == group })
		aggregated := slices.ContainsFunc(a.Endpoints(), func(e wiring.Endpoint) bool { return e.API.Group == group })
		if !served && !aggregated && a.Bundle == "" {
			return "no CRD or APIService serves " + group + a.nearestGroup(group)
		}
	}
	for _, kind := range a.Kinds {
		if _, ok := a.Catalog.Preferred(kind); !ok {
			return "no CRD serves " + kind.String()
		}
	}
	return ""
}

func (a *API) nearestGroup(typed string) string {
	for _, r := range a.Catalog.All() {
		if !slices.Contains(a.Groups, r.Group) && r.Group != "" && (validate.Distance(r.Group, typed) <= 2 || strings.HasPrefix(r.Group, typed+".") || r.String() == typed) {
			return " (the cluster has " + r.Group + ")"
		}
	}
	return ""
}

func (a *API) unregistered() string {
	for _, role := range a.Roles {
		if !slices.ContainsFunc(a.Endpoints(), func(e wiring.Endpoint) bool { return e.Role == role && a.own(e) }) {
			return fmt.Sprintf("there is no %s for %s yet", role, a.Groups[0])
		}
	}
	return ""
}

// unarmed finds a webhook that is registered, and does not take the API's objects yet.
func (a *API) unarmed(now time.Time) string {
	for _, config := range a.Configurations {
		for _, e := range webhook.Endpoints(config) {
			named := slices.ContainsFunc(a.Groups, func(group string) bool { return strings.HasSuffix(e.Name, "."+group) })
			switch {
			case a.own(e) && webhook.Limited(e):
				return e.String() + " is not active yet: Slipway is still testing it"
			case named && len(e.Rules) == 0 && now.Sub(config.GetCreationTimestamp().Time) < fillTime:
				return e.String() + " has no rules"
			}
		}
	}
	return ""
}

// own reports whether an admission webhook is a part of the API, and not merely in its way.
func (a *API) own(e wiring.Endpoint) bool {
	return slices.ContainsFunc(a.Groups, e.Names) || a.Bundle != "" && slices.Contains(a.Declared, e.Owner) && len(e.Rules) > 0
}

// Admitted reports whether the API has an admission webhook of its own.
func (a *API) Admitted() bool { return slices.ContainsFunc(a.Endpoints(), a.own) }

// Endpoints returns all that has to answer: the API's own, and any other
// fail-closed webhook that takes its objects.
func (a *API) Endpoints() []wiring.Endpoint {
	var endpoints []wiring.Endpoint
	for _, part := range a.Parts {
		if !wiring.Is(manifest.IDOf(part), kinds.CRD) || ConvertsOnRead(part) {
			endpoints = append(endpoints, wiring.Endpoints(part)...)
		}
	}
	served := a.served()
	for _, config := range a.Configurations {
		for _, e := range webhook.Endpoints(config) {
			if a.own(e) || e.FailClosed && selectsAll(e) && takesAny(e, served) {
				endpoints = append(endpoints, e)
			}
		}
	}
	return endpoints
}

// selectsAll is false for a webhook that objects or namespaces have to opt in to.
func selectsAll(e wiring.Endpoint) bool {
	return e.Selects(nil, map[string]string{"kubernetes.io/metadata.name": "default"})
}

func takesAny(e wiring.Endpoint, catalog *kinds.Catalog) bool {
	return slices.ContainsFunc(catalog.All(), func(r kinds.Resource) bool {
		return !r.ReadOnly && e.Covers(r, catalog, admission.Create, admission.Update)
	})
}

// served returns the catalog of the API's groups.
func (a *API) served() *kinds.Catalog {
	served := &kinds.Catalog{}
	for _, preferred := range a.Catalog.All() {
		if slices.Contains(a.Groups, preferred.Group) {
			for _, r := range a.Catalog.Versions(preferred.GroupKind()) {
				served.Add(r)
			}
		}
	}
	return served
}

// World returns what probes are built from. Those for a group are of its own kinds.
func (a *API) World() *wiring.World {
	catalog := a.Catalog
	if a.Bundle == "" {
		catalog = a.served()
	}
	return wiring.New(slices.Concat(a.Parts, a.Configurations), catalog, nil)
}

// Newest returns the part of the API that was created last, or nil, and for how
// long none may appear after it.
func (a *API) Newest() (newest *unstructured.Unstructured, quiet time.Duration) {
	registrations := slices.DeleteFunc(slices.Clone(a.Configurations), func(config *unstructured.Unstructured) bool {
		return !slices.ContainsFunc(webhook.Endpoints(config), a.own)
	})
	for _, o := range slices.Concat(a.Parts, registrations) {
		if newest == nil || o.GetCreationTimestamp().After(newest.GetCreationTimestamp().Time) {
			newest = o
		}
	}
	if a.Bundle != "" || slices.ContainsFunc(a.Endpoints(), func(e wiring.Endpoint) bool { return a.own(e) || e.Role == wiring.Aggregated }) {
		return newest, quietWithWebhooks
	}
	return newest, quietWithout
}

// Registrars returns the workloads that may register webhooks for the API when
// they start: their roles name one of its groups, and the configurations.
func (a *API) Registrars(world *wiring.World) []*wiring.Workload {
	return slices.DeleteFunc(slices.Clone(world.Workloads()), func(w *wiring.Workload) bool {
		return !w.NamesGroup(func(group string) bool { return slices.Contains(a.Groups, group) }) ||
			!w.NamesGroup(func(group string) bool { return group == kinds.Validating.Group })
	})
}
