package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/source"
)

// A storedBundle is a bundle's inventory, with the store that holds it or will.
type storedBundle struct {
	*inventory.Inventory
	store *inventory.Store
	// found is true if the store had the inventory when it was last loaded.
	found bool
	// warnings say where a new inventory goes, if that is not the usual namespace.
	warnings []event.Cause
}

// storedIn returns a bundle whose inventory is yet to be loaded.
func storedIn(store *inventory.Store, name string) *storedBundle {
	return &storedBundle{Inventory: inventory.New(name), store: store}
}

// load reads the inventory, which is empty if there is none.
func (s *storedBundle) load(ctx context.Context) error {
	inv, err := s.store.Load(ctx, s.Bundle)
	if err == nil {
		s.Inventory, s.found = cmp.Or(inv, inventory.New(s.Bundle)), inv != nil
	}
	return err
}

func (s *storedBundle) save(ctx context.Context, records plan.Records) error {
	s.Records = records.Sorted()
	return s.store.Save(ctx, s.Inventory)
}

// revision reads the objects and the charts of a revision.
func (s *storedBundle) revision(ctx context.Context, number int) (*input.Input, error) {
	contents, err := s.store.Contents(ctx, s.Inventory, number)
	if err != nil {
		return nil, err
	}
	charts, err := s.store.Charts(ctx, s.Inventory, number)
	return &input.Input{Namespace: s.Namespace, Objects: contents.Objects, Secrets: contents.Decrypted, Charts: charts}, err
}

// target returns what a bundle's sources are told of its state.
func (s *storedBundle) target() source.Target {
	target := source.Target{Bundle: s.Bundle, StateNamespace: s.store.Namespace(), History: s.store.History(s.Inventory), Now: time.Now()}
	if target.History.Converged() {
		target.Revision = target.History.Latest().Number
	}
	return target
}

func (s *storedBundle) noBundle() error {
	return notFound(fmt.Sprintf("there is no bundle %s: namespace %s has no inventory of it", s.Bundle, s.store.Namespace()))
}

// noRevision is the error for a revision that is not stored. Number 0 means the one before the latest.
func (s *storedBundle) noRevision(number int) error {
	switch {
	case s.Latest() == nil:
		return s.noBundle()
	case number != 0:
		return notFound(fmt.Sprintf("bundle %s has no revision %d; its revisions are %s", s.Bundle, number, s.Numbers()))
	}
	return notFound(fmt.Sprintf("bundle %s has only one revision, so there is nothing to roll back to", s.Bundle))
}
