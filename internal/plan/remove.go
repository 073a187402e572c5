package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Removes reports whether the run deletes what is no longer declared.
func (p *Planner) Removes() bool {
	return len(p.stale) > 0 && (p.Options.Operation == Delete || !p.Options.NoPrune)
}

// addRemovals prunes or deletes, in the reverse order of the wiring.
func (p *builder) addRemovals() {
	if !p.Removes() {
		return
	}
	var turns [stages][]*node
	made := slices.DeleteFunc(p.danglingRegistrations(), p.deadWebhooks)
	for _, record := range p.stale {
		if p.Step(record.ID, event.ActionDelete) != nil {
			continue
		}
		if step := p.addDeletion(record); step.Writes() {
			at := p.stageOf(record.ID, made)
			turns[at] = append(turns[at], step)
		}
	}
	p.reverseReferences(turns[customObjects])
	p.aggregatesFirst(turns[remainder])
	turns[storedObjects], turns[conversions] = p.addStoredObjects(turns[definitions])
	turns[validations], turns[registrations] = p.splitValidators(turns[registrations], turns[conversions])
	p.addSweeps(&turns)
	turns[leases] = p.addUnlocks()
	if len(turns[revocations]) == 0 || p.Options.Operation != Delete {
		turns[registrations], turns[dangling] = append(turns[registrations], turns[dangling]...), nil
	}
	p.chainStages(turns)
}

func (p *builder) addDeletion(record *state.Record) *node {
	step := p.add(record.ID, event.ActionDelete, "delete "+record.ID.String())
	step.Change, step.Record = event.Delete, record
	impact := p.Snapshot.Impacts[record.ID]
	// What a delete keeps leaves the bundle for good, so a fault that may clear must not decide that. The step looks again.
	unlisted := impact.Passing && p.Options.Operation == Delete
	if unlisted {
		impact.Failure = ""
	}
	switch fate, cause := p.Fate(record, p.Snapshot.Live[record.ID], impact); {
	case unlisted && fate.Goes():
		step.Deletion.Mode = event.DeletionUndecided
		step.Summary += " once its contents can be listed, unless it holds data"
	case p.Snapshot.Unreadable[record.ID] != "":
		step.Deletion.Mode = event.DeletionUndecided
		step.Summary += " once it can be read, unless it has to be kept"
	case fate == Gone:
		step.Deletion.Mode, step.Summary = event.DeletionForget, "forget "+record.ID.String()+", which is gone"
	case fate == BackedUp:
		step.Deletion.Mode, step.Summary = event.DeletionBackUp, "back up and delete "+record.ID.String()
	case !fate.Goes():
		step.Deletion.Mode = event.DeletionKeep
		step.Change, step.Cause, step.Summary, step.Retains = event.Keep, cause, "keep "+record.ID.String(), fate == Retained
	}
	if live := p.Snapshot.Live[record.ID]; live != nil && step.Change == event.Delete && p.Options.DeleteTLSSecrets {
		if secret, issues := wiring.Issues(live); issues {
			step.Deletion.TLSSecret = secret.Name
			step.Summary += ", and back up and delete its " + secret.String()
		}
	}
	return step
}

// reverseReferences deletes an object before those that it refers to, which its finalizer may need.
func (p *builder) reverseReferences(steps []*node) {
	var objects []*unstructured.Unstructured
	byID := make(map[manifest.ID]*node, len(steps))
	for _, step := range steps {
		byID[step.ID] = step
		if live := p.Snapshot.Live[step.ID]; live != nil {
			objects = append(objects, live)
		}
	}
	for _, n := range wiring.New(objects, p.Snapshot.Catalog, nil).Uses() {
		byID[n.To.ID].need(byID[n.From.ID], wiring.Preferred, n.From.ID.String()+" deleted first, because it refers to this object")
	}
}

// aggregatesFirst deletes aggregated ClusterRoles before their parts. When a part goes, Kubernetes
// writes the aggregate's rules with an apply, which creates it again if it has just been deleted.
func (p *builder) aggregatesFirst(steps []*node) {
	var aggregates, parts []*node
	for _, step := range steps {
		switch live := p.Snapshot.Live[step.ID]; {
		case live == nil || !wiring.Is(step.ID, kinds.ClusterRole):
		case child(live.Object, "aggregationRule") != nil:
			aggregates = append(aggregates, step)
		default:
			parts = append(parts, step)
		}
	}
	for _, part := range parts {
		for _, aggregate := range aggregates {
			part.need(aggregate, wiring.Preferred, aggregate.ID.String()+" deleted first, because it may aggregate this role")
		}
	}
}

// addStoredObjects empties the CRDs that go, and frees those that stay from their webhook.
func (p *builder) addStoredObjects(deletions []*node) (purges, unwirings []*node) {
	for _, deletion := range deletions {
		id, impact := deletion.ID, p.Snapshot.Impacts[deletion.ID]
		if impact.Descendants > 0 || len(impact.Data) > 0 && deletion.Change == event.Delete {
			purge := p.add(id, event.ActionPurge, "delete the remaining objects of "+id.Name)
			if purges = append(purges, purge); p.Options.DeleteTLSSecrets {
				purge.Summary += ", with any TLS Secret that they issued"
			}
		}
		if fate, _ := p.Fate(deletion.Record, p.Snapshot.Live[id], impact); (fate == Kept || fate == Retained) && p.LosesConversion(p.Snapshot.Live[id]) {
			if step := p.addUnwiring(id); p.Options.Operation == Delete {
				unwirings = append(unwirings, step)
			}
		}
		if deletion.Change == event.Keep && len(impact.Finalized) > 0 && !p.leavesToOthers(p.Snapshot.Live[id]) {
			p.warnOfFinalizers(id, impact.Finalized)
		}
	}
	for _, other := range p.Snapshot.Others {
		if id := manifest.IDOf(other); wiring.Is(id, kinds.CRD) && len(p.DanglingEndpoints(other)) > 0 {
			unwirings = append(unwirings, p.addUnwiring(id))
		}
	}
	return purges, unwirings
}

// splitValidators takes from some deletions those of validating webhooks on the CRDs whose objects are to be
// rewritten. Such a webhook may deny what an earlier release admitted, which must not keep it from being removed.
func (p *builder) splitValidators(deletions, unwirings []*node) (validators, rest []*node) {
	validates := func(e wiring.Endpoint) bool {
		return e.Role == wiring.Validating && slices.ContainsFunc(unwirings, func(step *node) bool {
			_, group, _ := strings.Cut(step.ID.Name, ".")
			return e.Names(group)
		})
	}
	for _, step := range deletions {
		if p.Options.Operation == Delete && slices.ContainsFunc(wiring.Endpoints(p.Snapshot.Live[step.ID]), validates) {
			validators = append(validators, step)
		} else {
			rest = append(rest, step)
		}
	}
	return validators, rest
}

// addUnwiring, in a prune, goes before the new pods, which may not know the kind.
func (p *builder) addUnwiring(id manifest.ID) *node {
	step := p.add(id, event.ActionMigrate, "migrate the objects of "+id.Name+" so that they stay readable without its conversion webhook")
	if p.Options.Operation != Delete {
		p.beforeReplacing(step)
		p.Step(id, event.ActionDelete).need(step, wiring.Phase, "its objects migrated, so that they are readable without the webhook")
	}
	return step
}

// LosesConversion reports whether a CRD's webhook is the bundle's.
func (p *Planner) LosesConversion(definition *unstructured.Unstructured) bool {
	return slices.ContainsFunc(wiring.Endpoints(definition), func(e wiring.Endpoint) bool { return p.records[e.Service] != nil })
}

func (p *builder) warnOfFinalizers(id manifest.ID, objects []manifest.ID) {
	cause := p.cause("orphaned-finalizers", id, "keeps "+count(len(objects), "object")+" whose finalizers no controller will remove",
		"they cannot be deleted until the add-on is back, or their finalizers are removed")
	cause.Evidence = few(objects)
	p.warn(cause)
}
