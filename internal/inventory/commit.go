package inventory

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/kube"
)

var (
	errOvertaken = errors.New("another run has changed it in the meantime; run the command again")
	errVanished  = errors.New("it was deleted in the meantime; run the command again")
)

// writeHead replaces the head that inv knows, and no other run's.
func (s *Store) writeHead(ctx context.Context, inv *Inventory, h head) (*metav1.ObjectMeta, error) {
	inv.stored.writes = append(inv.stored.writes, h.write)
	for attempt := 1; ; attempt++ {
		written, err := s.putHead(ctx, inv, h)
		if err == nil {
			var secret metav1.PartialObjectMetadata
			return &secret.ObjectMeta, runtime.DefaultUnstructuredConverter.FromUnstructured(written.Object, &secret)
		}
		if !isRace(err) && !kube.Absent(err) || attempt == raceAttempts {
			return nil, err
		}
		secret, err := s.catchUp(ctx, inv)
		if err != nil {
			return nil, err
		}
		if string(secret.Data[writeKey]) == h.write {
			return &secret.ObjectMeta, nil
		}
	}
}

func (s *Store) putHead(ctx context.Context, inv *Inventory, h head) (written *unstructured.Unstructured, err error) {
	ref := s.secretRef(Prefix + inv.Bundle)
	secret := s.secret(inv.Bundle, ref.Name, headType, h.data())
	if inv.stored.head == nil {
		return s.create(ctx, ref, secret)
	}
	// Others' labels and annotations stay.
	secret.ObjectMeta = *inv.stored.head.DeepCopy()
	secret.ManagedFields = nil
	metav1.SetMetaDataLabel(&secret.ObjectMeta, StateLabel, inv.Bundle)
	err = s.retryWrite(ctx, ref, func() (err error) {
		written, err = s.client.Update(ctx, ref, secret)
		return err
	})
	return written, err
}

// catchUp looks at the head after a conflict. The conflict was harmless if it
// came from a write of ours whose reply was lost, or from a change of metadata.
func (s *Store) catchUp(ctx context.Context, inv *Inventory) (*corev1.Secret, error) {
	secret, err := s.getHead(ctx, inv.Bundle)
	switch {
	case err != nil:
		return nil, err
	case secret == nil:
		return nil, errVanished
	case !slices.Contains(inv.stored.writes, string(secret.Data[writeKey])):
		return nil, errOvertaken
	}
	inv.stored.head = &secret.ObjectMeta
	return secret, nil
}

func (s *Store) deleteHead(ctx context.Context, inv *Inventory) error {
	ref := s.secretRef(Prefix + inv.Bundle)
	for attempt := 1; ; attempt++ {
		err := s.retryWrite(ctx, ref, func() error { return s.client.DeleteUnchanged(ctx, ref, inv.stored.head) })
		if !isRace(err) || attempt == raceAttempts {
			return err
		}
		if _, err := s.catchUp(ctx, inv); errors.Is(err, errVanished) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
