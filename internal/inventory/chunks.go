package inventory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const chunkType corev1.SecretType = "slipway.dev/chunk"

const (
	chunkKey = "part"
	// chunkSize leaves room under a Secret's limit of 1 MiB for a head's other keys.
	chunkSize = 896 << 10
	// maxChunks is what the largest content takes if it does not compress at all.
	maxChunks = maxManifestsSize/chunkSize + 2
	// chunksInFlight bounds memory, since each chunk is copied several times on its way.
	chunksInFlight = 4
)

// A chunk is a piece of a gzip stream, in a Secret that never changes.
type chunk struct {
	name string
	data []byte
}

// readStream returns a part of a revision, in gzip: as it is staged or, once a Save has written it, from its chunks.
func (s *Store) readStream(ctx context.Context, bundle string, revision int, chunks []string, staged []byte) ([]byte, error) {
	if staged != nil {
		return staged, nil
	}
	packed, err := s.readChunks(ctx, chunks)
	if missing, ok := errors.AsType[missingChunk](err); ok {
		return nil, s.damagedRevision(bundle, revision, missing)
	} else if err != nil {
		return nil, failed("read the manifests of", bundle, err)
	}
	return packed, nil
}

// A chunker cuts streams into chunks whose names no other Save uses.
type chunker struct {
	bundle, write string
	chunks        []chunk
}

// cut returns the names of the chunks that make up packed.
func (c *chunker) cut(packed []byte) []string {
	var names []string
	for data := range slices.Chunk(packed, chunkSize) {
		name := fmt.Sprintf("%s%s.%s-%d", Prefix, c.bundle, c.write, len(c.chunks))
		c.chunks, names = append(c.chunks, chunk{name, data}), append(names, name)
	}
	return names
}

func checkChunkNames(bundle string, names []string) error {
	foreign := func(name string) bool {
		return !strings.HasPrefix(name, Prefix+bundle+".") || len(validation.IsDNS1123Subdomain(name)) > 0
	}
	repeats := len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names)
	if len(names) > maxChunks || repeats || slices.ContainsFunc(names, foreign) {
		return errors.New("it names Secrets that cannot be parts of it")
	}
	return nil
}

// A missingChunk is the name of a chunk that is gone.
type missingChunk string

func (m missingChunk) Error() string { return "its part, Secret " + string(m) + ", is missing" }

func (s *Store) readChunks(ctx context.Context, names []string) ([]byte, error) {
	parts := make([][]byte, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(chunksInFlight)
	for i, name := range names {
		group.Go(func() error {
			secret, err := cluster.GetAs[corev1.Secret](ctx, s.client, s.secretRef(name))
			if err != nil {
				return err
			}
			if secret == nil {
				return missingChunk(name)
			}
			parts[i] = secret.Data[chunkKey]
			return nil
		})
	}
	err := group.Wait()
	return bytes.Join(parts, nil), err
}

func (s *Store) writeChunks(ctx context.Context, bundle string, chunks []chunk) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(chunksInFlight)
	for _, c := range chunks {
		group.Go(func() error {
			secret := s.secret(bundle, c.name, chunkType, map[string][]byte{chunkKey: c.data})
			secret.Immutable = new(true)
			_, err := s.create(ctx, s.secretRef(c.name), secret)
			if kube.Is(err, kube.Exists) {
				return nil // only this Save knows the name, so a reply was lost
			}
			return err
		})
	}
	return group.Wait()
}

func (s *Store) listChunks(ctx context.Context, bundle string) ([]*unstructured.Unstructured, error) {
	return s.client.List(ctx, kube.In(kinds.Secret, s.namespace), kube.Filter{
		Labels: StateLabel + "=" + bundle, Fields: "type=" + string(chunkType), MetadataOnly: true,
	})
}

func (s *Store) deleteChunks(ctx context.Context, chunks []*unstructured.Unstructured) error {
	return cluster.Each(chunks, func(c *unstructured.Unstructured) error {
		ref := s.secretRef(c.GetName())
		return s.retryWrite(ctx, ref, func() error { return s.client.Delete(ctx, ref, c.GetUID(), metav1.DeletePropagationBackground) })
	})
}
