package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// A membership is the list of a platform's bundles. It tells each of them which objects are moving to or from the others.
type membership struct {
	// id is what their inventories know each other by.
	id string
	// left names the bundles that it once listed, and that are still installed.
	left []string
	// declared returns what each bundle declares.
	declared map[string]func() (*plan.Bundle, error)
}

func (m *membership) read(ctx context.Context, store *inventory.Store, platform Platform) error {
	var names []string
	for _, request := range slices.Concat(platform.Requests, platform.Idle) {
		names = append(names, request.Name)
	}
	stored, err := store.List(ctx)
	if kube.Is(err, kube.Forbidden) {
		return fmt.Errorf("%w; %s with a namespace in which you may manage Secrets and Leases", err, advice.Pass(advice.StateNamespace))
	}
	m.id, m.left = plan.PlatformID(names, stored), plan.Left(names, stored)
	return err
}

// follow makes the membership answer from the jobs of the run, and from an idle bundle's sources once it is asked about that.
func (m *membership) follow(ctx context.Context, js, idle jobs) {
	m.declared = map[string]func() (*plan.Bundle, error){}
	for _, j := range js {
		m.declared[j.Name] = func() (*plan.Bundle, error) { //nolint:unparam // an idle bundle's can fail
			if j.Options.Operation == plan.Delete {
				return &plan.Bundle{}, nil
			}
			return j.bundle, nil
		}
	}
	for _, j := range idle {
		m.declared[j.Name] = sync.OnceValues(func() (*plan.Bundle, error) {
			err := j.stored.load(ctx)
			if err == nil {
				err = jobs{j}.read(ctx, func() (*kinds.Catalog, error) { return js[0].catalog, nil })
			}
			if err != nil {
				// Not wrapped: it is no fault in the input of the bundles that run.
				return nil, fmt.Errorf("cannot tell which objects move to or from bundle %s: %s", j.Name, err.Error())
			}
			return j.bundle, nil
		})
	}
}

func (m *membership) warnings() (causes []event.Cause) {
	for _, name := range m.left {
		causes = append(causes, event.Cause{
			ID: "bundle-left", Message: "bundle " + name + " is still installed, but the platform no longer lists it", Fix: "to remove it, run " + advice.Slipway.Quoted("delete "+name),
		})
	}
	return causes
}

// A handover is a membership as one bundle asks it. If a bundle cannot be read, nothing moves and nothing is pruned, and err says why.
type handover struct {
	*membership
	asker Request
	err   error
}

// Wants reports whether an object that the bundle no longer declares has to stay.
func (h *handover) Wants(id manifest.ID) bool {
	if h.asker.Takes != nil && !h.asker.Takes(id.GroupKind()) {
		return true
	}
	for name := range h.declared {
		if name != h.asker.Name && h.declares(name, id) {
			return true
		}
	}
	return false
}

// HasGivenUp reports whether a bundle has given up an object that still bears its label.
func (h *handover) HasGivenUp(name string, id manifest.ID) bool {
	return slices.Contains(h.left, name) || h.declared[name] != nil && !h.declares(name, id)
}

func (h *handover) declares(name string, id manifest.ID) bool {
	bundle, err := h.declared[name]()
	h.err = cmp.Or(h.err, err)
	return err != nil || bundle.Declared(id) != nil
}
