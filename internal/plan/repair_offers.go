package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An offer is one cure, as a step would carry it out.
type offer struct {
	id      manifest.ID
	action  event.Action
	cure    diagnose.Cure
	summary string
	// detail tells apart the offers of one action on one object.
	detail string
	// subject tells its object, or its bundle's revision, from one that takes the same name later.
	subject string
	// price is what could be lost. An offer that has one needs its finding named.
	price string
	// awaits are the endpoints that should answer afterwards.
	awaits []wiring.Endpoint
}

func (o offer) key() string { return fmt.Sprint(o.action, " ", o.id, " ", o.detail) }

// pinned ties offers to the objects and revisions as they are, so that consent to them does not carry over to others.
func (c *Case) pinned(offers []offer) []offer {
	for i, o := range offers {
		if live := c.Registrations[o.id]; live != nil {
			offers[i].subject = string(live.GetUID())
		} else if cure, ok := o.cure.(diagnose.RemoveFinalizer); ok {
			offers[i].subject = string(cure.UID)
		} else if at := slices.IndexFunc(c.Bundles, func(b Installed) bool { return BundleID(b.Name) == o.id }); at >= 0 {
			offers[i].subject = strconv.Itoa(c.Bundles[at].Revision)
		}
	}
	return offers
}

// offersOf makes an offer of each of a finding's cures of one type, where that yields any.
func offersOf[T diagnose.Cure](f *diagnose.Finding, propose func(T) []offer) (offers []offer) {
	for _, cure := range f.Cures {
		if typed, ok := cure.(T); ok {
			for _, o := range propose(typed) {
				if o.cure == nil {
					o.cure = cure
				}
				offers = append(offers, o)
			}
		}
	}
	return offers
}

// offers returns the least drastic cures of a finding. One that brings the backend back rules out the rest.
func (c *Case) offers(f *diagnose.Finding, named bool) []offer {
	taken := func(o offer) bool { return named || o.price == "" }
	if restores := slices.Concat(offersOf(f, c.restore), offersOf(f, c.reapply)); len(restores) > 0 {
		if taken(restores[0]) {
			restores = append(restores, leaseExemptions(f)...)
		}
		return restores
	}
	if mends := slices.Concat(offersOf(f, c.repoint), offersOf(f, inject)); len(mends) > 0 {
		return mends
	}
	removals := offersOf(f, func(cure diagnose.Unregister) []offer { return unregister(f, cure) })
	exemptions := slices.DeleteFunc(exemptions(f), func(x offer) bool {
		e := x.cure.(diagnose.Exempt).Endpoint
		return slices.ContainsFunc(removals, func(o offer) bool { return taken(o) && o.id == e.Owner && o.detail == e.Name })
	})
	return slices.Concat(exemptions, removals, c.unwire(f), offersOf(f, release), offersOf(f, c.recover), offersOf(f, c.migrate), offersOf(f, c.finish), offersOf(f, touch))
}

func (c *Case) restore(cure diagnose.Restore) []offer {
	at := slices.IndexFunc(c.Bundles, func(b Installed) bool { return slices.Contains(b.Owns, cure.Service) })
	if at < 0 {
		return nil
	}
	b := c.Bundles[at]
	o := offer{id: BundleID(b.Name), action: event.ActionRestore, summary: "apply bundle " + b.Name + " again from its last revision, which restores " + cure.Service.String()}
	if b.Locked {
		o.price = "the bundle's last run was interrupted. If it was a delete, this installs the add-on again"
	}
	return []offer{o}
}

// reapply leaves a run that failed, or that someone stopped, to its owner: only a killed one keeps its lock.
// So it does one that would prune, since nothing records whether the killed run was allowed to.
func (c *Case) reapply(cure diagnose.Reapply) []offer {
	o := offer{id: BundleID(cure.Bundle), action: event.ActionRestore, summary: "finish the last run of bundle " + cure.Bundle + " by applying its revision again"}
	switch at := slices.IndexFunc(c.Bundles, func(b Installed) bool { return b.Name == cure.Bundle && b.Locked }); {
	case at < 0:
		o.price = "it applies a revision that failed or was stopped, and prunes the objects that are not in that revision"
	case c.Bundles[at].Prunes:
		o.price = "it prunes the objects that are not in the revision, although the interrupted run may have had pruning turned off"
	}
	return []offer{o}
}

// repoint is a guess unless something else already trusts the new target.
func (c *Case) repoint(cure diagnose.Repoint) []offer {
	e := cure.Endpoint
	o := offer{
		id: e.Owner, action: event.ActionRepoint, detail: e.Name + " " + cure.From.String(), awaits: []wiring.Endpoint{e},
		summary: fmt.Sprintf("point %s at namespace %s instead of %s", e.Owner, cure.To.Namespace, cure.From.Namespace),
		price:   "the API server would send requests to, and trust, the Service in namespace " + cure.To.Namespace + ", which no webhook or APIService uses yet",
	}
	for _, registration := range c.Registrations {
		if slices.ContainsFunc(wiring.Endpoints(registration), func(other wiring.Endpoint) bool {
			return other.Service == wiring.IDOf(kinds.Service, cure.To.Namespace, e.Service.Name)
		}) {
			o.price = ""
		}
	}
	return []offer{o}
}

func inject(cure diagnose.InjectCA) []offer {
	e := cure.Endpoint
	return []offer{{
		id: e.Owner, action: event.ActionInject, detail: e.Name, awaits: []wiring.Endpoint{e},
		summary: fmt.Sprintf("write the CA of %s into %s", cure.Source, e.Owner),
	}}
}

func unregister(f *diagnose.Finding, cure diagnose.Unregister) []offer {
	e := cure.Endpoint
	o := offer{id: e.Owner, action: event.ActionUnregister, detail: e.Name, summary: "delete " + e.Owner.String()}
	switch {
	case e.Role == wiring.Conversion:
		return nil // see unwire
	case e.Admits():
		o.summary = fmt.Sprintf("remove the webhooks that call %s from %s", e.Service, e.Owner)
	}
	// A configuration is kept whole, or its webhooks go together.
	if slices.ContainsFunc(f.Cures, func(other diagnose.Cure) bool {
		sibling, ok := other.(diagnose.Unregister)
		return ok && sibling.Endpoint.Owner == e.Owner && enforces(sibling.Endpoint)
	}) {
		o.price = "it switches off a policy: requests that the webhook would have denied or changed are then accepted as they are"
	}
	return []offer{o}
}

// unwire ends the conversion of a CRD whose webhook is gone, only if its versions
// have one schema. Where they differ, that would corrupt its objects.
func (c *Case) unwire(f *diagnose.Finding) (offers []offer) {
	for _, e := range f.Endpoints {
		if f.Is(diagnose.BackendGone) && e.Role == wiring.Conversion && needsNoConversion(c.Registrations[e.Owner]) {
			offers = append(offers, offer{
				id: e.Owner, action: event.ActionUnregister, cure: diagnose.Unregister{Endpoint: e},
				summary: "set the conversion strategy of " + e.Name + " to None; its versions have the same schema",
				price:   "if the webhook also converted field values, clients will read the unconverted values",
			})
		}
	}
	return offers
}

func needsNoConversion(definition *unstructured.Unstructured) bool {
	d := readCRD(definition)
	return d != nil && crd.SameSchemas(d)
}

// enforces reports whether a webhook, though dead, keeps requests out of an API
// that is not its own. Its own are the groups in the domain of its name.
func enforces(e wiring.Endpoint) bool {
	foreign := func(group string) bool { return coversBuiltin(group) || !diagnose.Related(group, e.Name) }
	return e.Admits() && e.FailClosed && slices.ContainsFunc(e.Groups(), foreign)
}

func release(cure diagnose.RemoveFinalizer) []offer {
	return []offer{{
		id: cure.Ref.ID(), action: event.ActionRelease, detail: cure.Finalizer,
		summary: fmt.Sprintf("remove finalizer %s from %s", cure.Finalizer, cure.Ref.ID()),
		price:   "the objects are deleted without the clean-up of " + cure.Finalizer + ", so anything that their controller created outside the cluster is left behind",
	}}
}

func (c *Case) recover(cure diagnose.RestoreVersion) []offer {
	id := wiring.IDOf(kinds.CRD, "", cure.CRD)
	o := offer{
		id: id, action: event.ActionRecover, detail: cure.Version,
		summary: fmt.Sprintf("put version %s back into %s, back up its objects, and migrate them if no field is lost", cure.Version, cure.CRD),
	}
	if len(wiring.Endpoints(c.Registrations[id])) == 0 {
		o.price = "no webhook converts " + cure.Version + ", so a client that writes one of these objects drops any field that the current version does not have"
	}
	return []offer{o}
}

// migrate waits until the webhooks that a rewrite has to pass work. Its step stops before it would drop
// a field, but cannot see the fields of objects that are stored in a version which is not served.
func (c *Case) migrate(cure diagnose.Migrate) []offer {
	id := wiring.IDOf(kinds.CRD, "", cure.CRD)
	d := readCRD(c.Registrations[id])
	if d == nil || c.rewriteBlocked(id, d) {
		return nil
	}
	o := offer{
		id: id, action: event.ActionMigrate, detail: strings.Join(cure.Relabel, ","),
		summary: fmt.Sprintf("back up the objects of %s, rewrite them as %s, and update their managedFields and the CRD's storedVersions", d.Name, d.Storage()),
	}
	for _, version := range d.Stored {
		if version != d.Storage() && !slices.Contains(d.Served(), version) && !d.Converts && !crd.SameSchemas(d) {
			o.price = fmt.Sprintf("objects that are stored as %s lose any field that %s does not have. The backup cannot hold those fields, because %[1]s is not served", version, d.Storage())
		}
	}
	return []offer{o}
}

func (c *Case) rewriteBlocked(id manifest.ID, d *crd.Definition) bool {
	inTheWay := func(e wiring.Endpoint) bool {
		return c.broken(e) && (e.Owner == id || e.FailClosed && e.Covers(d.Readable(), &kinds.Catalog{}, admission.Update))
	}
	return slices.ContainsFunc(c.Findings, func(f *diagnose.Finding) bool { return slices.ContainsFunc(f.Endpoints, inTheWay) })
}

// finish arms a webhook unasked only if it answers, since a dead one would fail all that it matches.
func (c *Case) finish(cure diagnose.FinishWebhooks) []offer {
	id := cure.Configuration
	o := offer{id: id, action: event.ActionFinish, summary: "remove the temporary changes of an unfinished run from " + id.String()}
	live := c.Registrations[id]
	if slices.ContainsFunc(webhook.Endpoints(live), func(e wiring.Endpoint) bool { return webhook.Limited(e) && e.FailClosed && c.broken(e) }) {
		o.price = "it activates a webhook that is down, so every request that the webhook matches will fail"
	}
	return []offer{o}
}

func (c *Case) broken(e wiring.Endpoint) bool {
	return slices.ContainsFunc(c.Wiring, func(chain event.Chain) bool {
		return chain.Object.Kind == e.Owner.Kind && chain.Object.Name == e.Owner.Name && chain.Name == e.Name && chain.Health == event.Broken
	})
}

func touch(cure diagnose.Touch) []offer {
	return []offer{{id: namespaceID(cure.Namespace), action: event.ActionNudge, summary: nudgeWords(cure.Namespace)}}
}

func nudgeWords(namespace string) string {
	return "make Kubernetes retry the deletion of Namespace/" + namespace
}
