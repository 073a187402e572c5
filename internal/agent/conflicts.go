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

func (c conflict) nextCorrection() time.Time {
	if c.corrections < freeCorrections {
		return time.Time{}
	}
	return c.last.Add(min(firstConflictDelay<<min(c.corrections-freeCorrections, 16), longestConflictDelay))
}

func (c conflict) over(now time.Time) bool {
	return now.Sub(c.last) > quietPeriod && (c.corrections < freeCorrections || now.Sub(c.nextCorrection()) > quietPeriod)
}

func (cs conflicts) corrected(id manifest.ID, d *drift, now time.Time) {
	for _, field := range d.fields {
		c := cs[fieldKey{id, field}]
		if c.over(now) {
			c.corrections = 0
		}
		cs[fieldKey{id, field}] = conflict{c.corrections + 1, now, d.manager}
	}
}

// notBefore returns when a drift may be corrected: at once if any of its fields is not in conflict.
func (cs conflicts) notBefore(id manifest.ID, d *drift) time.Time {
	earliest := cs[fieldKey{id, d.fields[0]}].nextCorrection()
	for _, field := range d.fields[1:] {
		if ends := cs[fieldKey{id, field}].nextCorrection(); ends.Before(earliest) {
			earliest = ends
		}
	}
	return earliest
}

// warnings also forgets the conflicts that are over.
func (cs conflicts) warnings(now time.Time) (causes []event.Cause) {
	maps.DeleteFunc(cs, func(_ fieldKey, c conflict) bool { return c.over(now) })
	for at, c := range cs {
		if c.corrections < freeCorrections {
			continue
		}
		what := fmt.Sprintf("%s keeps changing %s of %s back", cmp.Or(c.manager, "something"), at.field, at.id)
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
