package inventory

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// The Secret that holds a baseline. No bundle can have its name or its label.
const (
	baselineName                    = "slipway-rollout"
	baselineLabel                   = "Rollout"
	baselineType  corev1.SecretType = "slipway.dev/rollout"
	baselineKey                     = "baseline"
)

// A Baseline is what doctor found before a rollout first wrote to the cluster. It is stored until the
// cluster passes, so that a rollout which is run again does not take the harm it did for an old fault.
type Baseline struct {
	Findings []string
	uid      types.UID
}

// Baseline returns the stored baseline, or nil if there is none.
func (s *Store) Baseline(ctx context.Context) (*Baseline, error) {
	live, err := s.client.Get(ctx, s.secretRef(baselineName))
	if err != nil || live == nil {
		return nil, s.baselineError("read", err)
	}
	baseline, err := decodeBaseline(live)
	return baseline, s.baselineError("read", err)
}

func decodeBaseline(live *unstructured.Unstructured) (*Baseline, error) {
	var secret corev1.Secret
	baseline := &Baseline{uid: live.GetUID()}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &secret) != nil || secret.Type != baselineType ||
		json.Unmarshal(secret.Data[baselineKey], &baseline.Findings) != nil {
		return nil, fmt.Errorf("it is damaged, or is not Slipway's; to start over, run %s", advice.Kubectl.Quoted("delete secret "+baselineName+" -n "+live.GetNamespace()))
	}
	return baseline, nil
}

// SaveBaseline stores a baseline where there is none.
func (s *Store) SaveBaseline(ctx context.Context, findings []string) (*Baseline, error) {
	data, _ := json.Marshal(findings) // it holds only text
	created, err := s.create(ctx, s.secretRef(baselineName), s.secret(baselineLabel, baselineName, baselineType, map[string][]byte{baselineKey: data}))
	if err != nil {
		return nil, s.baselineError("write", err)
	}
	return &Baseline{Findings: findings, uid: created.GetUID()}, nil
}

// DeleteBaseline deletes a baseline, if it is a stored one.
func (s *Store) DeleteBaseline(ctx context.Context, baseline *Baseline) error {
	if baseline.uid == "" {
		return nil
	}
	return s.baselineError("delete", s.client.Delete(ctx, s.secretRef(baselineName), baseline.uid, metav1.DeletePropagationBackground))
}

func (s *Store) baselineError(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s Secret %s/%s, which holds doctor's findings from before the rollout: %w", verb, s.namespace, baselineName, err)
}
