package write

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// DeadAfter is how long a webhook has to fail before it counts as dead and not as restarting.
const DeadAfter = 500 * time.Millisecond

// A Bypass lets single requests past the bundle's dead webhooks, and lifts those exemptions at the end.
// The lock uses it beside the steps, and before there is a plan.
type Bypass struct {
	client  *cluster.Client
	version *version.Version
	events  *task.Events

	mu      sync.Mutex
	members plan.Members
	opened  map[kube.Ref]bool
}

// NewBypass returns one that exempts nothing until it knows the bundle's members.
func NewBypass(client *cluster.Client, server *version.Version, events *task.Events) *Bypass {
	return &Bypass{client: client, version: server, events: events, opened: map[kube.Ref]bool{}}
}

// SetMembers says which webhooks are the bundle's.
func (b *Bypass) SetMembers(members plan.Members) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.members = members
}

// Exempt lets an essential request past the dead webhooks of a name, and reports whether it is exempt now.
func (b *Bypass) Exempt(ctx context.Context, name string, wanted webhook.Exemption) bool {
	return b.exempt(ctx, name, func(wiring.Endpoint) plan.Refused { return plan.Refused{Essential: true} }, wanted)
}

func (b *Bypass) exempt(ctx context.Context, name string, refused func(wiring.Endpoint) plan.Refused, wanted ...webhook.Exemption) (exempted bool) {
	configs, members := b.configurations(ctx)
	for _, config := range configs {
		for _, e := range wiring.Endpoints(config) {
			if e.Name == name && members.MayExempt(e, refused(e)) {
				exempted = b.Open(ctx, kube.V1(e.Owner), name, wanted) == nil || exempted
			}
		}
	}
	return exempted
}

// configurations returns none to a caller who may not list them.
func (b *Bypass) configurations(ctx context.Context) ([]*unstructured.Unstructured, plan.Members) {
	configs, _ := observe.Kinds(ctx, b.client, kinds.Mutating, kinds.Validating)
	b.mu.Lock()
	defer b.mu.Unlock()
	return configs, b.members
}

// Open exempts requests from one webhook, whoever's it is.
func (b *Bypass) Open(ctx context.Context, ref kube.Ref, name string, wanted []webhook.Exemption) error {
	b.remember(ref)
	err := edit(ctx, b.client, ref, func(config *unstructured.Unstructured) (changed bool) {
		for _, x := range wanted {
			changed = webhook.Exempt(config, name, x, b.version) || changed
		}
		return changed
	})
	if err == nil {
		b.events.Warn(event.Cause{
			ID: "exempted", Object: new(ref.ID().Object()),
			Message: "webhook " + name + " is down and blocks objects that this run needs, so only those objects skip it until the run ends",
		})
	}
	return err
}

// Adopt makes Lift cover what a killed run left on the webhooks that the bundle's
// workloads register. No step would, since the bundle does not declare them.
func (b *Bypass) Adopt(ctx context.Context, world *wiring.World) {
	if len(world.Creators(kinds.Mutating, ""))+len(world.Creators(kinds.Validating, "")) == 0 {
		return
	}
	configs, members := b.configurations(ctx)
	for _, config := range configs {
		if webhook.Exempting(config) && slices.ContainsFunc(wiring.Endpoints(config), func(e wiring.Endpoint) bool { return members[e.Service] }) {
			b.remember(kube.V1(manifest.IDOf(config)))
		}
	}
}

func (b *Bypass) remember(ref kube.Ref) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.opened[ref] = true
}

// Lift removes the exemptions, also after the context has ended.
func (b *Bypass) Lift(ctx context.Context) error {
	b.mu.Lock()
	refs := slices.Collect(maps.Keys(b.opened))
	b.mu.Unlock()
	return cluster.Cleanup(ctx, func(ctx context.Context) (failures error) {
		for _, ref := range refs {
			if err := edit(ctx, b.client, ref, webhook.Lift); err != nil {
				failures = errors.Join(failures, fmt.Errorf("cannot remove Slipway's temporary changes from %s; %s: %w", ref.ID(), advice.RunAgain, err))
			}
		}
		return failures
	})
}
