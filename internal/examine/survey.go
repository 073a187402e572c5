package examine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A survey is what the checks of a whole cluster share. Its methods accept nil.
type survey struct {
	// world holds the registrations, CRDs and namespaces: all of each kind that is listed.
	world  *wiring.World
	listed []kinds.Resource
	prober *probe.Prober

	mu   sync.Mutex
	gaps map[string]string
}

// lookup spares a request for an object of a kind that was listed.
func (s *survey) lookup(ref kube.Ref) (o *object, listed bool) {
	if s == nil || !slices.Contains(s.listed, ref.Resource) {
		return nil, false
	}
	return s.world.Object(ref.ID()), true
}

// note records an action that failed, unless its failure is itself a finding.
func (s *survey) note(action string, err error) {
	fault := kube.Classify(err)
	if s == nil || err == nil || fault.Class == kube.ConversionDown {
		return
	}
	if errors.Is(err, context.DeadlineExceeded) {
		fault.Message = "time ran out"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The least of the messages is the same in every run.
	s.gaps[action] = min(cmp.Or(s.gaps[action], fault.Message), fault.Message)
}

func (s *survey) unchecked() []event.Gap {
	s.mu.Lock()
	defer s.mu.Unlock()
	var gaps []event.Gap
	for _, action := range slices.Sorted(maps.Keys(s.gaps)) {
		gaps = append(gaps, event.Gap{What: action, Why: s.gaps[action]})
	}
	return gaps
}
