package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/state"
)

// An index is the stored form of an inventory, without the manifests.
type index struct {
	Bundle    string          `json:"bundle"`
	Namespace string          `json:"namespace,omitempty"`
	Records   []state.Record  `json:"records,omitempty"`
	Revisions []indexRevision `json:"revisions,omitempty"`
	Takeovers []state.Release `json:"takeovers,omitempty"`
	Platform  string          `json:"platform,omitempty"`
	DependsOn []string        `json:"dependsOn,omitempty"`
}

// An indexRevision does not embed event.Revision, so that a change to the
// command's output cannot change the stored format.
type indexRevision struct {
	Number     int       `json:"number"`
	Time       time.Time `json:"time"`
	Objects    int       `json:"objects"`
	Sources    []string  `json:"sources,omitempty"`
	Converged  bool      `json:"converged,omitempty"`
	Unproven   bool      `json:"unproven,omitempty"`
	RollbackOf int       `json:"rollbackOf,omitempty"`
	Digest     string    `json:"digest"`
	Secrets    string    `json:"secrets,omitempty"`
	Namespace  string    `json:"namespace,omitempty"`
	Chunks     []string  `json:"chunks"`

	Charts      []state.ChartSummary `json:"charts,omitempty"`
	ChartChunks []string             `json:"chartChunks,omitempty"`
	// HealthCheckExprs have the form that Flux gives them.
	HealthCheckExprs []event.HealthCheck `json:"healthCheckExprs,omitempty"`
}

// writeIndex gives the same bytes for the same records in any order.
func writeIndex(w io.Writer, inv *Inventory) error {
	x := index{Bundle: inv.Bundle, Namespace: inv.Namespace, Records: inv.Records, Takeovers: inv.Takeovers, Platform: inv.Platform, DependsOn: inv.DependsOn}
	if !slices.IsSortedFunc(x.Records, state.Record.Compare) {
		x.Records = slices.SortedFunc(slices.Values(x.Records), state.Record.Compare)
	}
	for _, r := range inv.Revisions {
		x.Revisions = append(x.Revisions, indexRevision{
			Number: r.Number, Time: r.Time, Objects: r.Objects, Sources: r.Sources,
			Converged: r.Converged, Unproven: r.Unproven, RollbackOf: r.RollbackOf, Digest: r.Digest, Namespace: r.Namespace, HealthCheckExprs: r.HealthCheckExprs, Secrets: r.secrets, Chunks: r.manifests.chunks,
			Charts: r.Charts, ChartChunks: r.charts.chunks,
		})
	}
	// What Load would refuse must not be written.
	if err := x.check(inv.Bundle); err != nil {
		return err
	}
	return json.MarshalWrite(w, x, jsonv1.DefaultOptionsV1())
}

func decodeIndex(plain []byte, bundle string) (*Inventory, error) {
	var x index
	if json.Unmarshal(plain, &x) != nil {
		return nil, errCorrupt
	}
	if err := x.check(bundle); err != nil {
		return nil, err
	}
	inv := &Inventory{Bundle: bundle, Namespace: x.Namespace, Records: x.Records, Takeovers: x.Takeovers, Platform: x.Platform, DependsOn: x.DependsOn}
	for _, r := range x.Revisions {
		inv.Revisions = append(inv.Revisions, Revision{
			Revision: event.Revision{
				Number: r.Number, Time: r.Time, Objects: r.Objects, Sources: r.Sources,
				Converged: r.Converged, RollbackOf: r.RollbackOf,
			},
			Digest: r.Digest, Namespace: r.Namespace, HealthCheckExprs: r.HealthCheckExprs, Unproven: r.Unproven, secrets: r.Secrets, manifests: stream{chunks: r.Chunks},
			Charts: r.Charts, charts: stream{chunks: r.ChartChunks},
		})
	}
	return inv, nil
}

func (x index) check(bundle string) error {
	if x.Bundle != bundle {
		return fmt.Errorf("it belongs to bundle %.63q", x.Bundle)
	}
	if slices.ContainsFunc(x.Records, func(r state.Record) bool { return r.ID.Kind == "" || r.ID.Name == "" }) {
		return errors.New("it lists an object without a kind or a name")
	}
	previous := 0
	for _, r := range x.Revisions {
		if r.Number <= previous || r.Objects < 0 {
			return errors.New("its revisions are out of order")
		}
		if err := cmp.Or(checkChunkNames(bundle, r.Chunks), checkChunkNames(bundle, r.ChartChunks)); err != nil {
			return err
		}
		previous = r.Number
	}
	return nil
}
