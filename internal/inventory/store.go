package inventory

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	retryPause = 100 * time.Millisecond
	// raceAttempts bounds how often a step starts again because someone else wrote.
	raceAttempts = 8
)

// A Store holds the inventories and locks in one namespace.
type Store struct {
	// Retry, if set, is called when a write of state or lock fails for another
	// reason than a race. True means try again. It may be called from several
	// goroutines at once, and for as long as a lock is held.
	Retry func(ctx context.Context, ref kube.Ref, err error) bool

	// Agent is true if the store is the agent's, which its locks then say.
	Agent bool

	client    *cluster.Client
	namespace string
}

// NewStore returns the store in a namespace. It makes no request.
func NewStore(c *cluster.Client, namespace string) *Store {
	return &Store{client: c, namespace: namespace}
}

// Namespace returns the one that holds the state.
func (s *Store) Namespace() string { return s.namespace }

// checkNames comes before any request, as both names go into paths and selectors.
func (s *Store) checkNames(bundle string) error {
	if len(validation.IsDNS1123Subdomain(bundle))+len(validation.IsValidLabelValue(bundle)) > 0 {
		return fmt.Errorf("%q cannot name a bundle: use at most 63 lower-case letters, digits and '-'", bundle)
	}
	return s.checkNamespace()
}

func (s *Store) checkNamespace() error {
	if len(validation.IsDNS1123Label(s.namespace)) > 0 {
		return fmt.Errorf("%q cannot name the state namespace: use at most 63 lower-case letters, digits and '-'", s.namespace)
	}
	return nil
}

func (s *Store) secretRef(name string) kube.Ref {
	return kube.At(kinds.Secret, s.namespace, name)
}

func (s *Store) metadata(bundle, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name, Labels: map[string]string{StateLabel: bundle}}
}

func (s *Store) secret(bundle, name string, kind corev1.SecretType, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: s.metadata(bundle, name), Type: kind, Data: data,
	}
}

// retryWrite repeats a write for as long as Retry asks for that.
func (s *Store) retryWrite(ctx context.Context, ref kube.Ref, write func() error) error {
	for {
		err := write()
		if err == nil || isRace(err) || kube.Absent(err) || ctx.Err() != nil {
			return err
		}
		if s.Retry == nil || !s.Retry(ctx, ref, err) || cluster.Pause(ctx, retryPause) != nil {
			return err
		}
	}
}

func isRace(err error) bool { return kube.Is(err, kube.Conflict, kube.Exists) }

// create makes the namespace only when it proves missing, so that a tenant
// needs no right to namespaces at all.
func (s *Store) create(ctx context.Context, ref kube.Ref, object metav1.Object) (created *unstructured.Unstructured, err error) {
	for attempt := 1; ; attempt++ {
		err = s.retryWrite(ctx, ref, func() (err error) {
			created, err = s.client.Create(ctx, ref, object)
			return err
		})
		if !kube.Is(err, kube.NamespaceMissing) || attempt == raceAttempts {
			return created, err
		}
		if err := s.createNamespace(ctx); err != nil {
			return nil, err
		}
	}
}

func (s *Store) createNamespace(ctx context.Context) error {
	ref := kube.At(kinds.Namespace, "", s.namespace)
	err := s.retryWrite(ctx, ref, func() error {
		_, err := s.client.Create(ctx, ref, &corev1.Namespace{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
			ObjectMeta: metav1.ObjectMeta{Name: s.namespace, Labels: map[string]string{StateLabel: "true"}},
		})
		return err
	})
	if err != nil && !isRace(err) {
		return fmt.Errorf("the state namespace %s does not exist and cannot be created: %w", s.namespace, err)
	}
	return nil
}

// failed says what could not be done, and tells a tenant the way out.
func failed(verb, bundle string, err error) error {
	if kube.Is(err, kube.Forbidden) {
		return fmt.Errorf("cannot %s bundle %s: %w; with %s, name a namespace where you may manage Secrets and Leases", verb, bundle, err, advice.StateNamespace)
	}
	return fmt.Errorf("cannot %s bundle %s: %w", verb, bundle, err)
}

func randomName() string { return strings.ToLower(rand.Text()[:10]) }
