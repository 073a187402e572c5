package inventory

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/slipway-k8s/slipway/internal/state"
)

// stageCharts has the next Save write the records of the revision's charts.
func (r *Revision) stageCharts(charts []*state.Chart) error {
	if len(charts) == 0 {
		return nil
	}
	c := newCompressor(maxManifestsSize)
	err := json.NewEncoder(c).Encode(charts)
	if err == nil {
		r.Charts = state.Summaries(charts)
		r.stagedCharts, err = c.finish()
	}
	return err
}

// Charts returns the records of a revision's charts, in the order of its sources. It does not read the manifests.
func (s *Store) Charts(ctx context.Context, inv *Inventory, number int) ([]*state.Chart, error) {
	revision, err := inv.revision(number)
	if err != nil || len(revision.Charts) == 0 {
		return nil, err
	}
	packed, err := s.readStream(ctx, inv.Bundle, number, revision.ChartChunks, revision.stagedCharts)
	if err != nil {
		return nil, err
	}
	charts, err := decodeCharts(packed, len(revision.Charts))
	if err != nil {
		return nil, s.damagedRevision(inv.Bundle, number, err)
	}
	return charts, nil
}

func decodeCharts(packed []byte, count int) (charts []*state.Chart, _ error) {
	plain, err := decompress(packed, maxManifestsSize)
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(plain, &charts) != nil || len(charts) != count || slices.Contains(charts, nil) {
		return nil, errCorrupt
	}
	return charts, nil
}

// standsFor reports whether a stored chart is a given one, where both come to the same objects.
// What Helm had deployed has no digest, and goes by its version.
func standsFor(stored state.ChartSummary, c *state.Chart) bool {
	return stored == c.ChartSummary || stored.Digest == "" && stored.Release == c.Release && stored.Version == c.Version
}
