package plan

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Sources describes the input of a run, as far as its objects do not.
type Sources struct {
	// Empty names the sources that yielded no object.
	Empty []string
	// EmptyFiles names the files of a folder or a glob that hold no object, unless they hold only comments.
	EmptyFiles []string
	// NotBuilt holds the kustomizations and the Chart.yaml files that lay among plain manifests, and were passed over.
	NotBuilt []manifest.Problem
	// Installs names the releases whose charts were rendered for a first install.
	Installs []string
	// Bases holds, for each file that would come out differently if it were rendered again, a digest of what it was rendered from.
	Bases map[string]string
	// Omitted names the objects that a source leaves out on purpose, as KIND/NAME.
	Omitted []string
}

// omits reports whether a source leaves an object out on purpose. It may be called on nil.
func (s *Sources) omits(id manifest.ID) bool {
	return s != nil && slices.Contains(s.Omitted, id.Kind+"/"+id.Name)
}

// checkMistakes refuses a run that looks like a mistake, for the first reason that it finds.
func (p *builder) checkMistakes() {
	for _, rule := range []func() *event.Cause{p.notTheBundlesNamespace, p.otherNamespace, p.movedObjects, p.suspectPrune, p.swappedNamespace} {
		if cause := rule(); cause != nil {
			p.refuse(cause)
			return
		}
	}
}

func (p *builder) suspectPrune() *event.Cause {
	if p.Options.Operation == Delete || p.Options.AllowShrink || p.Options.NoPrune {
		return nil
	}
	if going := p.leaving(); len(going) > 0 {
		for _, rule := range []func([]*state.Record) *event.Cause{p.notBuilt, p.emptySource, p.emptyFile, p.sourceLeftOut, p.largeShrink} {
			if cause := rule(going); cause != nil {
				cause.Fix += "; if you mean it, " + advice.Pass(advice.AllowShrink) + " to prune, or " + advice.NoPrune.String() + " to keep the objects"
				return cause
			}
		}
	}
	return nil
}

// awaitingPrune returns the records of undeclared objects, with what a later run has to know to judge
// their prune as this one would: the new name of their source, and that they were too many.
func (p *Planner) awaitingPrune() (records []state.Record) {
	if p.Options.Operation == Delete || len(p.stale) == 0 {
		return nil
	}
	going := p.leaving()
	sourceOf, successors := p.followSources()
	tooMany := !p.Options.AllowShrink && p.largeShrink(going) != nil
	for _, record := range going {
		next := *record
		next.Source, next.HeldBack = cmp.Or(successors[sourceOf(record)], record.Source), record.HeldBack || tooMany
		records = append(records, next)
	}
	return records
}

// findLeaving returns the objects that a prune would delete, or is the first to keep.
// It leaves out those that move to another namespace on purpose.
func (p *Planner) findLeaving() (records []*state.Record) {
	moves := p.moves()
	for _, record := range p.undeclared() {
		if moves[record.ID] != nil && (p.Options.AllowNamespaceChange || p.undoing) || p.undoing && record.Adopted || p.Bundle.Sources.omits(record.ID) {
			continue
		}
		if fate, _ := p.Fate(record, p.Snapshot.Live[record.ID], p.Snapshot.Impacts[record.ID]); fate != Disowned {
			records = append(records, record)
		}
	}
	return records
}

// undeclared returns the bundle's objects that an earlier run declared and this one does not.
func (p *Planner) undeclared() []*state.Record {
	return slices.DeleteFunc(slices.Clone(p.stale), func(record *state.Record) bool { return !p.counts(record) })
}

// counts reports whether a record is that of an ordinary object which is in the cluster.
func (p *Planner) counts(record *state.Record) bool {
	return !record.Orphan && !record.Hook && !record.Retained && p.mayExist(record.ID)
}

// counted returns all such records, in no order.
func (p *Planner) counted() []*state.Record {
	return slices.DeleteFunc(slices.Collect(maps.Values(p.records)), func(record *state.Record) bool { return !p.counts(record) })
}

func evidence(records []*state.Record) []string {
	ids := make([]manifest.ID, len(records))
	for i, record := range records {
		ids[i] = record.ID
	}
	return few(ids)
}

// notBuilt finds a folder that earlier runs built as a kustomization or rendered as a chart, and that this one reads as plain files.
func (p *builder) notBuilt(going []*state.Record) *event.Cause {
	if p.Bundle.Sources == nil {
		return nil
	}
	given := p.givenSources()
	for _, skipped := range p.Bundle.Sources.NotBuilt {
		file := filepath.Clean(skipped.Origin.File)
		lost := slices.DeleteFunc(slices.Clone(going), func(record *state.Record) bool {
			_, folder, built := strings.Cut(record.Source, " ") // as in "kustomization deploy/app"
			return filepath.Clean(record.Origin.File) != file && (!built || given[record.Source] || filepath.Clean(folder) != filepath.Dir(file))
		})
		if len(lost) > 0 {
			return &event.Cause{
				ID: event.IDSourceLeftOut, File: skipped.Origin.File, Evidence: evidence(lost), Fix: skipped.Fix,
				Message: fmt.Sprintf("its folder is read as plain manifests, and %s that earlier runs made from it would be pruned", count(len(lost), "object")),
			}
		}
	}
	return nil
}

// emptySource suspects a failed render, an empty pipe or a failed download.
func (p *builder) emptySource(going []*state.Record) *event.Cause {
	if p.Bundle.Sources == nil || len(p.Bundle.Sources.Empty) == 0 {
		return nil
	}
	return &event.Cause{
		ID: event.IDEmptySource, Evidence: evidence(going), Fix: "check the source, or the command that produces it",
		Message: fmt.Sprintf("source %s contains no object, and %s would be pruned", p.Bundle.Sources.Empty[0], count(len(going), "object")),
	}
}

// emptyFile suspects the same of a file in a folder, if it used to declare objects.
func (p *builder) emptyFile(going []*state.Record) *event.Cause {
	if p.Bundle.Sources == nil {
		return nil
	}
	byFile, moves := groupBy(going, func(record *state.Record) string { return filepath.Clean(record.Origin.File) }), p.folderMoves()
	for _, file := range p.Bundle.Sources.EmptyFiles {
		lost := byFile[filepath.Clean(file)]
		for move := range moves {
			if len(lost) == 0 {
				lost = byFile[move.former(file)]
			}
		}
		if len(lost) > 0 {
			return &event.Cause{
				ID: event.IDEmptySource, File: file, Evidence: evidence(lost), Fix: "restore the file, or delete it if its objects are meant to go",
				Message: fmt.Sprintf("the file no longer holds any object, and the %s that it declared would be pruned", count(len(lost), "object")),
			}
		}
	}
	return nil
}

// givenSources returns the names of the sources that declare an object.
func (p *Planner) givenSources() map[string]bool {
	given := map[string]bool{}
	for _, item := range p.Bundle.Items {
		given[item.Source] = true
	}
	delete(given, "")
	return given
}

// sourceLeftOut finds a source that was forgotten: its name is not given, and none of its objects is declared.
func (p *builder) sourceLeftOut(going []*state.Record) *event.Cause {
	given := p.givenSources()
	if len(given) == 0 {
		return nil
	}
	sourceOf, successors := p.followSources()
	// Pipes are named by their position, so the one that follows a forgotten pipe takes its name.
	taken := map[string]bool{}
	for was, is := range successors {
		taken[is] = taken[is] || !given[was]
	}
	bySource, unused := groupBy(going, sourceOf), sync.OnceValue(p.noLongerUsed)
	for _, record := range going {
		if name := sourceOf(record); name != "" && successors[name] == "" && (!given[name] || taken[name]) && !unused()[record.ID] {
			return &event.Cause{
				ID: event.IDSourceLeftOut, Evidence: evidence(bySource[name]), Fix: "name all of the bundle's sources in each run",
				Message: fmt.Sprintf("source %s of the earlier runs is left out, and its %s would be pruned", name, count(len(bySource[name]), "object")),
			}
		}
	}
	return nil
}

// noLongerUsed returns what the bundle's live workloads use, and none of the declared ones does.
// Whoever takes an object out of the pods in the same run has not merely forgotten its source.
func (p *Planner) noLongerUsed() map[manifest.ID]bool {
	unused := map[manifest.ID]bool{}
	mark := func(w *wiring.Workload, value bool) {
		unused[w.Account()] = value
		for _, use := range w.Uses() {
			unused[use.ID] = value
		}
	}
	for _, w := range p.World.Workloads() {
		if live := p.Live(w.ID); live != nil {
			mark(wiring.ReadWorkload(live), true)
		}
	}
	for _, w := range p.World.Whole().Workloads() {
		mark(w, false)
	}
	return unused
}

func groupBy(records []*state.Record, key func(*state.Record) string) map[string][]*state.Record {
	groups := map[string][]*state.Record{}
	for _, record := range records {
		groups[key(record)] = append(groups[key(record)], record)
	}
	return groups
}

// smallShrink is how many objects may always go, however small the bundle.
const smallShrink = 5

// largeShrink suspects a source that is half there, or is another add-on's.
func (p *Planner) largeShrink(going []*state.Record) *event.Cause {
	recorded, heldBack := len(p.counted()), 0
	for _, record := range going {
		if record.HeldBack {
			heldBack++
		}
	}
	// What has been added since a prune was held back does not make that prune a smaller one.
	if len(going) <= smallShrink || 2*len(going) < recorded && heldBack <= smallShrink {
		return nil
	}
	return &event.Cause{
		ID: event.IDLargeShrink, Evidence: evidence(going), Fix: "check the sources and the bundle's name",
		Message: fmt.Sprintf("%d of the bundle's %d objects would be pruned, which suggests that a source is missing or that the bundle's name is wrong", len(going), recorded),
	}
}
