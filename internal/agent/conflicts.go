package agent

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

const (
	// freeCorrections of a field are made at once. Each further one waits twice as long as the last.
	freeCorrections      = 3
	firstConflictDelay   = 2 * time.Second
	longestConflictDelay = 10 * time.Minute
	// quietPeriod is how long past its delay a field has to stay as it is for the count to start again.
	quietPeriod = time.Minute
)

// conflicts counts the recent corrections of each field, to back off from one that something keeps changing back.
type conflicts map[fieldKey]conflict

type fieldKey struct {
	id    manifest.ID
	field string
}

type conflict struct {
	corrections int
	last        time.Time
	manager     string
}

func (f conflict) nextCorrection() time.Time {
	if f.corrections < freeCorrections {
		return time.Time{}
	}
	return f.last.Add(min(firstConflictDelay<<min(f.corrections-freeCorrections, 16), longestConflictDelay))
}

func (f conflict) over(now time.Time) bool {
	return now.Sub(f.last) > quietPeriod && (f.corrections < freeCorrections || now.Sub(f.nextCorrection()) > quietPeriod)
}

func (fs conflicts) corrected(id manifest.ID, d *drift, now time.Time) {
	for _, field := range d.fields {
		f := fs[fieldKey{id, field}]
		if f.over(now) {
			f.corrections = 0
		}
		fs[fieldKey{id, field}] = conflict{f.corrections + 1, now, d.manager}
	}
}

// notBefore returns when a drift may be corrected: at once if any of its fields is not in conflict.
func (fs conflicts) notBefore(id manifest.ID, d *drift) time.Time {
	earliest := fs[fieldKey{id, d.fields[0]}].nextCorrection()
	for _, field := range d.fields[1:] {
		if ends := fs[fieldKey{id, field}].nextCorrection(); ends.Before(earliest) {
			earliest = ends
		}
	}
	return earliest
}

// warnings also forgets the conflicts that are over.
func (fs conflicts) warnings(now time.Time) (causes []event.Cause) {
	maps.DeleteFunc(fs, func(_ fieldKey, f conflict) bool { return f.over(now) })
	for at, f := range fs {
		if f.corrections < freeCorrections {
			continue
		}
		what := fmt.Sprintf("%s keeps changing %s of %s back", cmp.Or(f.manager, "something"), at.field, at.id)
		if at.field == existence {
			what = "something keeps deleting " + at.id.String()
		}
		causes = append(causes, event.Cause{
			ID: "contested-field", Object: new(at.id.Object()),
			Message: what + ", so the agent corrects it less and less often", Fix: "leave it out of the manifest, or stop what changes it",
		})
	}
	return causes
}
