package inventory

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/slipway-k8s/slipway/internal/state"
)

// writeIndex gives the same bytes for the same records in any order.
func writeIndex(w io.Writer, inv *Inventory) error {
	sorted := *inv
	if !slices.IsSortedFunc(inv.Records, state.Record.Compare) {
		sorted.Records = slices.SortedFunc(slices.Values(inv.Records), state.Record.Compare)
	}
	// What Load would refuse must not be written.
	if err := inv.check(inv.Bundle); err != nil {
		return err
	}
	return json.MarshalWrite(w, sorted, jsonv1.DefaultOptionsV1())
}

// unpack reads a compressed index.
func unpack(packed []byte, bundle string) (*Inventory, error) {
	plain, err := decompress(packed, maxIndexSize)
	if err != nil {
		return nil, err
	}
	inv := &Inventory{}
	if json.Unmarshal(plain, inv) != nil {
		return nil, errCorrupt
	}
	if err := inv.check(bundle); err != nil {
		return nil, err
	}
	inv.stored.sum = sha256.Sum256(plain)
	return inv, nil
}

func (inv *Inventory) check(bundle string) error {
	if inv.Bundle != bundle {
		return fmt.Errorf("it belongs to bundle %.63q", inv.Bundle)
	}
	if slices.ContainsFunc(inv.Records, func(r state.Record) bool { return r.ID.Kind == "" || r.ID.Name == "" }) {
		return errors.New("it lists an object without a kind or a name")
	}
	previous := 0
	for _, r := range inv.Revisions {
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
