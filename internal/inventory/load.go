package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Load returns a bundle's inventory, or nil if it has none. It needs no lock.
// An inventory that cannot be trusted gives an error of type *Unreadable.
func (s *Store) Load(ctx context.Context, bundle string) (*Inventory, error) {
	if err := s.checkNames(bundle); err != nil {
		return nil, err
	}
	secret, err := s.getHead(ctx, bundle)
	if err != nil {
		return nil, failed("read the inventory of", bundle, err)
	}
	return s.follow(ctx, bundle, secret)
}

// Outdated reports whether an inventory has been saved or removed since it was loaded or, if it is new, made.
func (s *Store) Outdated(ctx context.Context, inv *Inventory) (bool, error) {
	now, err := s.client.GetMetadata(ctx, s.secretRef(Prefix+inv.Bundle))
	if err != nil {
		return false, failed("read the inventory of", inv.Bundle, err)
	} else if now == nil || inv.stored.head == nil {
		return now != nil || inv.stored.head != nil, nil
	}
	return now.GetResourceVersion() != inv.stored.head.ResourceVersion, nil
}

func (s *Store) getHead(ctx context.Context, bundle string) (*corev1.Secret, error) {
	return cluster.GetAs[corev1.Secret](ctx, s.client, s.secretRef(Prefix+bundle))
}

// follow reads the inventory that a head leads to. A missing chunk is damage
// only if the head still stands: otherwise a Save has just collected it.
func (s *Store) follow(ctx context.Context, bundle string, secret *corev1.Secret) (*Inventory, error) {
	for range raceAttempts {
		if secret == nil {
			return nil, nil
		}
		inv, err := s.open(ctx, bundle, secret)
		missing, ok := errors.AsType[missingChunk](err)
		if !ok {
			return inv, err
		}
		before := secret.ResourceVersion
		if secret, err = s.getHead(ctx, bundle); err != nil {
			return nil, failed("read the inventory of", bundle, err)
		}
		if secret != nil && secret.ResourceVersion == before {
			return nil, s.damaged(bundle, missing)
		}
	}
	return nil, failed("read the inventory of", bundle, errors.New("another run keeps changing it"))
}

func (s *Store) open(ctx context.Context, bundle string, secret *corev1.Secret) (*Inventory, error) {
	h, err := parseHead(secret.Data, bundle)
	if format, ok := errors.AsType[newerFormat](err); ok {
		return nil, s.newer(bundle, format)
	} else if err != nil {
		return nil, s.damaged(bundle, err)
	}
	rest, err := s.readChunks(ctx, h.more)
	if err != nil {
		return nil, failed("read the inventory of", bundle, err)
	}
	inv, err := unpack(slices.Concat(h.index, rest), bundle)
	if err != nil {
		return nil, s.damaged(bundle, err)
	}
	inv.stored.head, inv.stored.writes = &secret.ObjectMeta, []string{h.write}
	inv.stored.chunks, inv.stored.garbage = chunksOf(inv, h), h.garbage
	return inv, nil
}

// Manifests returns the objects of a revision, with their origins.
func (s *Store) Manifests(ctx context.Context, inv *Inventory, number int) ([]*manifest.Object, error) {
	contents, err := s.Contents(ctx, inv, number)
	if err != nil {
		return nil, err
	}
	return contents.Objects, nil
}

// Contents returns a revision's objects, and which of their values are secret.
func (s *Store) Contents(ctx context.Context, inv *Inventory, number int) (*Contents, error) {
	revision, err := inv.revision(number)
	if err != nil {
		return nil, err
	}
	packed, err := s.readStream(ctx, inv.Bundle, number, revision.Chunks, revision.stagedManifests)
	if err != nil {
		return nil, err
	}
	contents, err := decodeManifests(packed, revision.Objects)
	if err != nil {
		return nil, s.damagedRevision(inv.Bundle, number, err)
	}
	return contents, nil
}

func (s *Store) listHeads(ctx context.Context) ([]corev1.Secret, error) {
	if err := s.checkNamespace(); err != nil {
		return nil, err
	}
	heads, err := cluster.ListAs[corev1.Secret](ctx, s.client, kube.In(kinds.Secret, s.namespace), kube.Filter{Fields: "type=" + string(headType)})
	if err != nil {
		return nil, fmt.Errorf("cannot list the bundles in namespace %s: %w", s.namespace, err)
	}
	return heads, nil
}

// List describes every bundle, by name. One that is unreadable has a Cause.
func (s *Store) List(ctx context.Context) ([]event.Summary, error) {
	heads, err := s.listHeads(ctx)
	if err != nil {
		return nil, err
	}
	summaries := []event.Summary{}
	for _, secret := range heads {
		bundle, ok := strings.CutPrefix(secret.Name, Prefix)
		if !ok {
			continue // someone's copy
		}
		inv, err := s.follow(ctx, bundle, &secret)
		if unreadable, ok := errors.AsType[*Unreadable](err); ok {
			summaries = append(summaries, event.Summary{Name: bundle, Cause: &unreadable.Cause})
		} else if err != nil {
			return nil, err
		} else if inv != nil {
			summaries = append(summaries, inv.Summary())
		}
	}
	for i := range summaries {
		summaries[i].StateNamespace = s.namespace
	}
	slices.SortFunc(summaries, func(a, b event.Summary) int { return cmp.Compare(a.Name, b.Name) })
	return summaries, nil
}
