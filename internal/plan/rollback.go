package plan

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// ChooseRollback says how a failed run of the latest revision is undone, or else why it is not.
// Only a bundle that the run itself created is deleted: any other may have been in use for long.
func ChooseRollback(recorded state.Bundle, created bool) (_ *event.Rollback, whyNot string) {
	latest := recorded.Latest()
	if latest.Converged && !latest.Unverified {
		return nil, "this revision has worked before"
	}
	for _, revision := range slices.Backward(recorded.Revisions) {
		if revision.Converged && revision.Number != latest.Number {
			return &event.Rollback{To: revision.Number}, ""
		}
	}
	adopted := slices.IndexFunc(recorded.Records, func(r state.Record) bool { return r.Adopted && !r.Hook && wiring.RunsPods(r.ID) })
	switch {
	case !created:
		return nil, "no earlier revision has succeeded"
	case adopted >= 0:
		return nil, "it adopted " + recorded.Records[adopted].ID.String() + ", which may need the other objects, and there is no earlier revision"
	}
	return &event.Rollback{}, ""
}

// RolledBack returns the failed revision that the latest one rolled back, if it is such a rollback.
func RolledBack(recorded state.Bundle) (state.Revision, bool) {
	n := len(recorded.Revisions)
	if n < 2 || recorded.Latest().RollbackOf == 0 {
		return state.Revision{}, false
	}
	failed := recorded.Revisions[n-2]
	return failed, (!failed.Converged || failed.Unverified) && recorded.Latest().RollbackOf != failed.Number
}

// Repeats reports whether the bundle, with its charts, is from the same input as a stored revision.
// It passes over the objects that the same chart and values render differently each time.
func (b *Bundle) Repeats(charts []*state.Chart, stored []*manifest.Object, storedCharts []*state.Chart) bool {
	if !slices.EqualFunc(charts, storedCharts, sameInput) {
		return false
	}
	varying := varyingObjects(slices.Concat(charts, storedCharts))
	contents := func(objects []*manifest.Object) (hashes []string) {
		for _, o := range objects {
			if !varying[[2]string{o.GetKind(), o.GetName()}] {
				hashes = append(hashes, hash(o.Object))
			}
		}
		return slices.Sorted(slices.Values(hashes))
	}
	return slices.Equal(contents(b.Objects()), contents(stored))
}

func sameInput(x, y *state.Chart) bool {
	return x.Release == y.Release && x.Digest == y.Digest && x.Render != nil && y.Render != nil &&
		x.Render.Reads.Files == y.Render.Reads.Files && x.Render.Rotation == y.Render.Rotation
}

// varyingObjects returns the kinds and names in the documents that only one of two renders has.
func varyingObjects(renders []*state.Chart) map[[2]string]bool {
	var documents []state.Document
	counts := map[string]int{}
	for _, chart := range renders {
		for _, d := range chart.Documents {
			documents = append(documents, d)
			counts[d.Text]++
		}
	}
	varying := map[[2]string]bool{}
	for _, d := range documents {
		if counts[d.Text]%2 == 0 {
			continue
		}
		for _, o := range d.Objects() {
			varying[[2]string{o.GetKind(), o.GetName()}] = true
			// A hook that runs twice, or shares its name, has another name in the bundle.
			for _, suffix := range append([]string{"post"}, d.Events...) {
				varying[[2]string{o.GetKind(), o.GetName() + "-" + suffix}] = true
			}
		}
	}
	return varying
}
