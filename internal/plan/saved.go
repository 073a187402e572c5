package plan

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Save lists the writes of a plan. The cluster's identity is the key of its digests, so that
// nobody can try passwords against them who has only the file. It may be "".
func (p *Planner) Save(plan *Plan, identity string) *event.SavedPlan {
	digest := func(text string) string {
		if text == "" {
			return ""
		}
		mac := hmac.New(sha256.New, []byte(identity))
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil)[:16])
	}
	saved := &event.SavedPlan{Format: event.SavedPlanFormat, Bundle: plan.Bundle, Cluster: digest(identity), Revision: p.revision.Number, Writes: []event.SavedWrite{}}
	saved.HealthCheckExprs = p.Options.HealthCheckExprs
	for _, step := range plan.Steps {
		if !step.Writes() {
			continue
		}
		id := step.ID
		write := event.SavedWrite{
			Action: step.Action, Object: id.Object(),
			Change: step.Change, Summary: step.Summary, UID: string(step.UID),
		}
		if item := p.byID[id]; step.Action == event.ActionApply {
			write.Before, write.After = digest(p.before(item)), digest(p.after(item))
		} else if step.Action == event.ActionDelete {
			write.Deletion = event.Deletion{Mode: cmp.Or(step.Deletion.Mode, event.DeletionDelete), TLSSecret: step.Deletion.TLSSecret}
		}
		saved.Writes = append(saved.Writes, write)
	}
	return saved
}

// before stands for the live values that others have written and an apply replaces, or is "" if there are none.
func (p *Planner) before(item *Item) string {
	live := p.Live(item.ID)
	if live == nil {
		return ""
	}
	var edits []string
	body := managed(p.Body(item, live))
	for _, entry := range manifest.ManagedFields(live) {
		if !strings.HasPrefix(text(entry, "manager"), kube.Manager) && entry["subresource"] != "status" {
			edits = append(edits, overwritten("", fieldsOf(entry).extract(live.Object), body)...)
		}
	}
	return strings.Join(sortedSet(edits), "\n")
}

// overwritten lists the values in a part of a live object for which a body has others, each with its path.
func overwritten(path string, part, body any) (values []string) {
	items, _ := part.([]any)
	switch declared := body.(type) {
	case nil:
		return nil
	case map[string]any:
		entries, _ := part.(map[string]any)
		for key, value := range entries {
			values = append(values, overwritten(path+"."+key, value, declared[key])...)
		}
		return values
	case []any:
		if len(declared) == 0 || nameOfItem(declared[0]) == "" {
			break
		}
		for _, item := range items {
			if i := slices.IndexFunc(declared, func(other any) bool { return nameOfItem(other) == nameOfItem(item) }); i >= 0 {
				values = append(values, overwritten(path+"."+nameOfItem(item), item, declared[i])...)
			}
		}
		return values
	}
	if covers(part, body) {
		return nil
	}
	return []string{path + " " + hash(part)}
}

// after stands for what an item is to be: its content or, if its chart makes values up anew each time, the chart's input.
func (p *Planner) after(item *Item) string {
	if p.Bundle.Sources != nil && p.Bundle.Sources.Bases[item.Origin.File] != "" {
		return p.Bundle.Sources.Bases[item.Origin.File]
	}
	return item.Hash
}

// Departure says how the writes that a run would make now differ from those of a saved plan, or returns nil.
// The run that finishes an interrupted one may have fewer, on objects that are half done.
func (p *Planner) Departure(saved, now *event.SavedPlan) *event.Cause {
	cause := &event.Cause{ID: event.IDPlanChanged, Fix: "make a new plan, and review it"}
	switch {
	case saved.Format != now.Format:
		cause.Message = fmt.Sprintf("the plan is of format %d, and this release of Slipway reads format %d", saved.Format, now.Format)
		return cause
	case saved.Bundle != now.Bundle || saved.Cluster != now.Cluster:
		cause.Message = "the plan was made for another cluster or bundle"
		return cause
	case !slices.Equal(saved.HealthCheckExprs, now.HealthCheckExprs):
		cause.Message = "the plan was made with other health checks"
		return cause
	}
	resumes, writes := p.resumes(), slices.Clone(now.Writes)
	for i, w := range writes {
		item := p.byID[manifest.IDFrom(w.Object)]
		if resumes && item != nil && item.Hook != nil {
			writes[i].Change = event.Create // a hook that has run is replaced, to run again
		}
	}
	if differences := differences(saved.Writes, writes, resumes, !resumes && now.Revision != saved.Revision); len(differences) > 0 {
		cause.Message, cause.Evidence = "the sources or the cluster have changed since the plan was made, and the run would differ from it", differences
		return cause
	}
	return nil
}

// resumes reports whether the last run was of the same input, and left something undone.
func (p *Planner) resumes() bool {
	// An input that comes out differently each time cannot be told by its digest.
	sameInput := p.revision.Digest == p.Bundle.Digest || slices.ContainsFunc(p.Bundle.Items, func(item *Item) bool { return p.after(item) != item.Hash })
	unwritten := slices.ContainsFunc(p.items, func(item *Item) bool { return p.records[item.ID] != nil && p.records[item.ID].Hash == "" })
	return p.revision.Number > 0 && sameInput && (!p.revision.Converged || unwritten)
}

// differences compares writes. If another run came between, each of its objects may have changed.
func differences(saved, now []event.SavedWrite, resumes, afterAnother bool) (lines []string) {
	type key struct {
		action event.Action
		object event.Object
		// summary tells apart the steps that are about no single object.
		summary string
	}
	keyOf := func(w event.SavedWrite) key {
		if w.Object.Kind == "" {
			return key{w.Action, w.Object, w.Summary}
		}
		return key{action: w.Action, object: w.Object}
	}
	left := map[key]event.SavedWrite{}
	for _, write := range saved {
		left[keyOf(write)] = write
	}
	for _, write := range now {
		planned, found := left[keyOf(write)]
		delete(left, keyOf(write))
		deletes := destroys(write.Change, types.UID(write.UID))
		switch {
		case !found && resumes && write.Action == event.ActionDelete && !deletes:
		case !found:
			lines = append(lines, "not in the plan: "+write.Summary)
		case planned.After != write.After:
			lines = append(lines, "other content: "+write.Summary)
		case resumes && !deletes && write.Change != event.Adopt && write.Before == "": // it is the run's own, half done
		case planned.Change != write.Change || planned.Deletion != write.Deletion:
			lines = append(lines, "planned as \""+planned.Summary+"\": "+write.Summary)
		case planned.UID != write.UID:
			lines = append(lines, "another object of the same name: "+write.Summary)
		case planned.Before != write.Before, afterAnother && write.Change == event.Update:
			lines = append(lines, "changed in the cluster: "+write.Summary)
		}
	}
	for _, write := range saved {
		if _, dropped := left[keyOf(write)]; dropped && !resumes {
			lines = append(lines, "no longer needed: "+write.Summary)
		}
	}
	return lines
}

// destroys reports whether a change deletes an object that the plan saw. Without a UID, a delete only drops a record.
func destroys(change event.Change, uid types.UID) bool {
	return change == event.Delete && uid != "" || change == event.Recreate
}

// Within returns the plan, refused if it deletes or recreates what an earlier plan of the same run did not.
func (p *Plan) Within(earlier *Plan) *Plan {
	var unlisted []string
	index := earlier.Index()
	for _, step := range p.Steps {
		listed := index.Step(step.ID, step.Action)
		if destroys(step.Change, step.UID) && (listed == nil || listed.Change != event.Deferred && (listed.Change != step.Change || listed.UID != step.UID)) {
			unlisted = append(unlisted, step.Summary)
		}
	}
	if len(unlisted) == 0 {
		return p
	}
	return p.With(nil, []event.Cause{{
		ID: event.IDPlanChanged, Message: "after restoring the conversion webhook, the run would delete more than its plan listed", Evidence: unlisted, Fix: "make a new plan, and review it",
	}})
}
