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

// A candidate is one fix, as a step would carry it out.
type candidate struct {
	id      manifest.ID
	action  event.Action
	fix     diagnose.AutoFix
	summary string
	// detail tells apart the candidates of one action on one object.
	detail string
	// subject tells its object, or its bundle's revision, from one that takes the same name later.
	subject string
	// risk is what could be lost. A candidate that has one needs its finding named.
	risk string
	// awaits are the endpoints that should answer afterwards.
	awaits []wiring.Endpoint
}

func (o candidate) key() string { return fmt.Sprint(o.action, " ", o.id, " ", o.detail) }

// pinned ties candidates to the objects and revisions as they are, so that consent to them does not carry over to others.
func (c *RepairSnapshot) pinned(candidates []candidate) []candidate {
	for i, o := range candidates {
		if live := c.Registrations[o.id]; live != nil {
			candidates[i].subject = string(live.GetUID())
		} else if fix, ok := o.fix.(diagnose.RemoveFinalizer); ok {
			candidates[i].subject = string(fix.UID)
		} else if at := slices.IndexFunc(c.Bundles, func(b Installed) bool { return bundleID(b.Name) == o.id }); at >= 0 {
			candidates[i].subject = strconv.Itoa(c.Bundles[at].Revision)
		}
	}
	return candidates
}

// candidatesOf makes a candidate of each of a finding's fixes of one type, where that yields any.
func candidatesOf[T diagnose.AutoFix](f *diagnose.Finding, propose func(T) []candidate) (candidates []candidate) {
	for _, fix := range f.AutoFixes {
		if typed, ok := fix.(T); ok {
			for _, o := range propose(typed) {
				if o.fix == nil {
					o.fix = fix
				}
				candidates = append(candidates, o)
			}
		}
	}
	return candidates
}

// candidates returns the least drastic fixes of a finding. One that brings the backend back rules out the rest.
func (c *RepairSnapshot) candidates(f *diagnose.Finding, named bool) []candidate {
	taken := func(o candidate) bool { return named || o.risk == "" }
	if restores := slices.Concat(candidatesOf(f, c.restore), candidatesOf(f, c.reapply)); len(restores) > 0 {
		if taken(restores[0]) {
			restores = append(restores, leaseExemptions(f)...)
		}
		return restores
	}
	if corrections := slices.Concat(candidatesOf(f, c.repoint), candidatesOf(f, inject)); len(corrections) > 0 {
		return corrections
	}
	removals := candidatesOf(f, func(fix diagnose.Unregister) []candidate { return unregister(f, fix) })
	exemptions := slices.DeleteFunc(exemptions(f), func(x candidate) bool {
		e := x.fix.(diagnose.Exempt).Endpoint
		return slices.ContainsFunc(removals, func(o candidate) bool { return taken(o) && o.id == e.Owner && o.detail == e.Name })
	})
	return slices.Concat(exemptions, removals, c.unwire(f), candidatesOf(f, release), candidatesOf(f, c.recover), candidatesOf(f, c.migrate), candidatesOf(f, c.finish), candidatesOf(f, touch))
}

func (c *RepairSnapshot) restore(fix diagnose.Restore) []candidate {
	at := slices.IndexFunc(c.Bundles, func(b Installed) bool { return slices.Contains(b.Owns, fix.Service) })
	if at < 0 {
		return nil
	}
	b := c.Bundles[at]
	o := candidate{id: bundleID(b.Name), action: event.ActionRestore, summary: "apply bundle " + b.Name + " again from its last revision, which restores " + fix.Service.String()}
	if b.Locked {
		o.risk = "the bundle's last run was interrupted. If it was a delete, this installs the add-on again"
	}
	return []candidate{o}
}

// reapply leaves a run that failed, or that someone stopped, to its owner: only a killed one keeps its lock.
// So it does one that would prune, since nothing records whether the killed run was allowed to.
func (c *RepairSnapshot) reapply(fix diagnose.Reapply) []candidate {
	o := candidate{id: bundleID(fix.Bundle), action: event.ActionRestore, summary: "finish the last run of bundle " + fix.Bundle + " by applying its revision again"}
	switch at := slices.IndexFunc(c.Bundles, func(b Installed) bool { return b.Name == fix.Bundle && b.Locked }); {
	case at < 0:
		o.risk = "it applies a revision that failed or was stopped, and prunes the objects that are not in that revision"
	case c.Bundles[at].Prunes:
		o.risk = "it prunes the objects that are not in the revision, although the interrupted run may have had pruning turned off"
	}
	return []candidate{o}
}

// repoint is a guess unless something else already trusts the new target.
func (c *RepairSnapshot) repoint(fix diagnose.Repoint) []candidate {
	e := fix.Endpoint
	o := candidate{
		id: e.Owner, action: event.ActionRepoint, detail: e.Name + " " + fix.From.String(), awaits: []wiring.Endpoint{e},
		summary: fmt.Sprintf("point %s at namespace %s instead of %s", e.Owner, fix.To.Namespace, fix.From.Namespace),
		risk:    "the API server would send requests to, and trust, the Service in namespace " + fix.To.Namespace + ", which no webhook or APIService uses yet",
	}
	for _, registration := range c.Registrations {
		if slices.ContainsFunc(wiring.Endpoints(registration), func(other wiring.Endpoint) bool {
			return other.Service == wiring.IDOf(kinds.Service, fix.To.Namespace, e.Service.Name)
		}) {
			o.risk = ""
		}
	}
	return []candidate{o}
}

func inject(fix diagnose.InjectCA) []candidate {
	e := fix.Endpoint
	return []candidate{{
		id: e.Owner, action: event.ActionInject, detail: e.Name, awaits: []wiring.Endpoint{e},
		summary: fmt.Sprintf("write the CA of %s into %s", fix.Source, e.Owner),
	}}
}

func unregister(f *diagnose.Finding, fix diagnose.Unregister) []candidate {
	e := fix.Endpoint
	o := candidate{id: e.Owner, action: event.ActionUnregister, detail: e.Name, summary: "delete " + e.Owner.String()}
	switch {
	case e.Role == wiring.Conversion:
		return nil // see unwire
	case e.Admits():
		o.summary = fmt.Sprintf("remove the webhooks that call %s from %s", e.Service, e.Owner)
	}
	// A configuration is kept whole, or its webhooks go together.
	if slices.ContainsFunc(f.AutoFixes, func(other diagnose.AutoFix) bool {
		sibling, ok := other.(diagnose.Unregister)
		return ok && sibling.Endpoint.Owner == e.Owner && enforces(sibling.Endpoint)
	}) {
		o.risk = "it switches off a policy: requests that the webhook would have denied or changed are then accepted as they are"
	}
	return []candidate{o}
}

// unwire ends the conversion of a CRD whose webhook is gone, only if its versions
// have one schema. Where they differ, that would corrupt its objects.
func (c *RepairSnapshot) unwire(f *diagnose.Finding) (candidates []candidate) {
	for _, e := range f.Endpoints {
		if f.Is(diagnose.BackendGone) && e.Role == wiring.Conversion && needsNoConversion(c.Registrations[e.Owner]) {
			candidates = append(candidates, candidate{
				id: e.Owner, action: event.ActionUnregister, fix: diagnose.Unregister{Endpoint: e},
				summary: "set the conversion strategy of " + e.Name + " to None; its versions have the same schema",
				risk:    "if the webhook also converted field values, clients will read the unconverted values",
			})
		}
	}
	return candidates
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

func release(fix diagnose.RemoveFinalizer) []candidate {
	return []candidate{{
		id: fix.Ref.ID(), action: event.ActionRelease, detail: fix.Finalizer,
		summary: fmt.Sprintf("remove finalizer %s from %s", fix.Finalizer, fix.Ref.ID()),
		risk:    "the objects are deleted without the clean-up of " + fix.Finalizer + ", so anything that their controller created outside the cluster is left behind",
	}}
}

func (c *RepairSnapshot) recover(fix diagnose.RestoreVersion) []candidate {
	id := wiring.IDOf(kinds.CRD, "", fix.CRD)
	o := candidate{
		id: id, action: event.ActionRecover, detail: fix.Version,
		summary: fmt.Sprintf("put version %s back into %s, back up its objects, and migrate them if no field is lost", fix.Version, fix.CRD),
	}
	if len(wiring.Endpoints(c.Registrations[id])) == 0 {
		o.risk = "no webhook converts " + fix.Version + ", so a client that writes one of these objects drops any field that the current version does not have"
	}
	return []candidate{o}
}

// migrate waits until the webhooks that a rewrite has to pass work. Its step stops before it would drop
// a field, but cannot see the fields of objects that are stored in a version which is not served.
func (c *RepairSnapshot) migrate(fix diagnose.Migrate) []candidate {
	id := wiring.IDOf(kinds.CRD, "", fix.CRD)
	d := readCRD(c.Registrations[id])
	if d == nil || c.rewriteBlocked(id, d) {
		return nil
	}
	o := candidate{
		id: id, action: event.ActionMigrate, detail: strings.Join(fix.Relabel, ","),
		summary: fmt.Sprintf("back up the objects of %s, rewrite them as %s, and update their managedFields and the CRD's storedVersions", d.Name, d.Storage()),
	}
	for _, version := range d.Stored {
		if version != d.Storage() && !slices.Contains(d.Served(), version) && !d.Converts && !crd.SameSchemas(d) {
			o.risk = fmt.Sprintf("objects that are stored as %s lose any field that %s does not have. The backup cannot hold those fields, because %[1]s is not served", version, d.Storage())
		}
	}
	return []candidate{o}
}

func (c *RepairSnapshot) rewriteBlocked(id manifest.ID, d *crd.Definition) bool {
	inTheWay := func(e wiring.Endpoint) bool {
		return c.broken(e) && (e.Owner == id || e.FailClosed && e.Covers(d.Readable(), &kinds.Catalog{}, admission.Update))
	}
	return slices.ContainsFunc(c.Findings, func(f *diagnose.Finding) bool { return slices.ContainsFunc(f.Endpoints, inTheWay) })
}

// finish arms a webhook unasked only if it answers, since a dead one would fail all that it matches.
func (c *RepairSnapshot) finish(fix diagnose.FinishWebhooks) []candidate {
	id := fix.Configuration
	o := candidate{id: id, action: event.ActionFinish, summary: "remove the temporary changes of an unfinished run from " + id.String()}
	live := c.Registrations[id]
	if slices.ContainsFunc(webhook.Endpoints(live), func(e wiring.Endpoint) bool { return webhook.Limited(e) && e.FailClosed && c.broken(e) }) {
		o.risk = "it activates a webhook that is down, so every request that the webhook matches will fail"
	}
	return []candidate{o}
}

func (c *RepairSnapshot) broken(e wiring.Endpoint) bool {
	return slices.ContainsFunc(c.Wiring, func(chain event.Chain) bool {
		return chain.Object.Kind == e.Owner.Kind && chain.Object.Name == e.Owner.Name && chain.Name == e.Name && chain.Health == event.Broken
	})
}

func touch(fix diagnose.Touch) []candidate {
	return []candidate{{id: namespaceID(fix.Namespace), action: event.ActionNudge, summary: nudgeWords(fix.Namespace)}}
}

func nudgeWords(namespace string) string {
	return "make Kubernetes retry the deletion of Namespace/" + namespace
}
