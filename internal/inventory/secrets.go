package inventory

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// noSecrets is the digest of a revision that has no secret value.
const noSecrets = "none"

// secretsDigest is equal for revisions with the same secret values.
func secretsDigest(objects []*manifest.Object, decrypted []string) string {
	texts := slices.Clone(decrypted)
	for _, object := range objects {
		for _, value := range redact.Values(&object.Unstructured) {
			texts = append(texts, value.Text)
		}
	}
	if len(texts) == 0 {
		return noSecrets
	}
	slices.Sort(texts)
	sum := sha256.New()
	for _, text := range slices.Compact(texts) {
		fmt.Fprintf(sum, "%d:%s", len(text), text)
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

// markDecrypted stages a revision again if it was stored without saying which of its values were decrypted.
func (r *Revision) markDecrypted(objects []*manifest.Object, decrypted []string) (changed bool, err error) {
	if r.Secrets != "" || len(decrypted) == 0 {
		return false, nil
	}
	r.Secrets = secretsDigest(objects, decrypted)
	r.stagedManifests, err = encodeManifests(objects, decrypted...)
	return true, err
}

// Secrets returns a function that reads the secret values of an inventory's revisions, as they are now.
// It reads none that has only the values of the given input, so it mostly makes no request.
func (s *Store) Secrets(inv *Inventory, objects []*manifest.Object, decrypted []string) func(context.Context) (redact.Known, error) {
	inv = &Inventory{Bundle: inv.Bundle, Revisions: slices.Clone(inv.Revisions)}
	return func(ctx context.Context) (known redact.Known, err error) {
		err = s.addSecrets(ctx, &known, inv, secretsDigest(objects, decrypted))
		return known, err
	}
}

// AllSecrets reads the secret values of every bundle's revisions. With an error it returns those that it has read.
func (s *Store) AllSecrets(ctx context.Context) (all redact.Known, err error) {
	heads, err := s.listHeads(ctx)
	each := make([]redact.Known, len(heads))
	var group errgroup.Group
	group.SetLimit(chunksInFlight)
	for i, head := range heads {
		group.Go(func() error {
			inv, err := s.follow(ctx, strings.TrimPrefix(head.Name, Prefix), &head)
			if inv == nil {
				return err
			}
			return s.addSecrets(ctx, &each[i], inv, noSecrets)
		})
	}
	err = errors.Join(err, group.Wait())
	for _, known := range each {
		all.Values, all.Names = append(all.Values, known.Values...), append(all.Names, known.Names...)
	}
	return all, err
}

// addSecrets passes over the revisions with a digest, and over a damaged one, which must not stop its own fix.
func (s *Store) addSecrets(ctx context.Context, known *redact.Known, inv *Inventory, digest string) error {
	seen := map[string]bool{noSecrets: true, digest: true}
	for _, revision := range slices.Backward(inv.Revisions) {
		if seen[revision.Secrets] {
			continue
		}
		contents, err := s.Contents(ctx, inv, revision.Number)
		if _, damaged := errors.AsType[*Unreadable](err); damaged {
			continue
		} else if err != nil {
			return err
		}
		seen[revision.Secrets] = revision.Secrets != ""
		known.Add(contents.Objects, contents.Decrypted)
	}
	return nil
}
