package agent

import (
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

var (
	thing     = wiring.Node{ID: manifest.ID{Group: "example.test", Kind: "Thing", Namespace: "home", Name: "one"}}
	unchanged = wiring.Node{ID: manifest.ID{Kind: "ConfigMap", Namespace: "home", Name: "one"}}
	answered  = wiring.Node{ID: manifest.ID{Kind: "ValidatingWebhookConfiguration", Namespace: "home", Name: "op"}, State: wiring.Answers}
)

// twoBundles returns a run of the bundle user, and the bundle operator, whose webhook has yet to answer.
func twoBundles() (*attempt, *bundle) {
	t := &leader{statusWriter: &statusWriter{bundles: map[string]event.Sync{}}, bundles: map[string]*bundle{}}
	for _, name := range []string{"user", "operator"} {
		b := &bundle{Bundle: config.Bundle{Name: name}, leader: t, desired: &desired{digest: [32]byte{1}}}
		b.plannedFor, b.awaitedSince, t.bundles[name] = b.desired.digest, time.Now(), b
	}
	t.bundles["operator"].outstanding = map[wiring.Node]int{answered: 1}
	return &attempt{runner: &runner{bundle: t.bundles["user"]}}, t.bundles["operator"]
}

func TestOnlyARequiredNeedOutlastsAFailureOrTheWait(t *testing.T) {
	required, optional := plan.Prerequisite{Node: answered, Required: true}, plan.Prerequisite{Node: answered}
	mutual := plan.Prerequisite{Node: answered, Required: true, Mutual: true}
	for name, c := range map[string]struct {
		need                             plan.Prerequisite
		fails, late, tenant, upgrade, ok bool
	}{
		"required":               {need: required, fails: true, late: true},
		"optional":               {need: optional},
		"optional, failing":      {need: optional, fails: true, ok: true},
		"optional, late":         {need: optional, late: true, ok: true},
		"a tenant's":             {need: required, tenant: true, late: true, ok: true},
		"mutual":                 {need: mutual, late: true},
		"mutual, in an upgrade":  {need: mutual, late: true, upgrade: true, ok: true},
		"dependsOn":              {tenant: true, fails: true, late: true},
		"what it has not to do":  {need: plan.Prerequisite{Node: unchanged, Required: true}, ok: true},
		"an earlier state of it": {need: plan.Prerequisite{Node: wiring.Node{ID: answered.ID}, Required: true}, ok: true},
	} {
		a, other := twoBundles()
		if c.need.Bundle, other.installed = other.Name, c.upgrade; c.fails {
			a.leader.statusWriter.bundles[other.Name] = event.Sync{State: event.SyncFailing}
		}
		if c.late {
			a.awaitedSince = time.Now().Add(-2 * optionalWait)
		}
		if c.tenant {
			other.ServiceAccount = "tenant"
		}
		if a.waitsFor(c.need) == c.ok {
			t.Errorf("%s: it waits: %t", name, c.ok)
		}
	}
}

func TestACustomResourceWaitsForABundleThatHasNotBeenRead(t *testing.T) {
	a, other := twoBundles()
	read := other.desired
	a.needs, other.desired = func() map[wiring.Node][]plan.Prerequisite { return nil }, nil
	if a.Awaits(thing) == "" || a.Awaits(unchanged) != "" {
		t.Fatalf("the Thing waits for %q, and the ConfigMap for %q", a.Awaits(thing), a.Awaits(unchanged))
	}
	if _, due := a.awaits(); due {
		t.Error("it runs again at once")
	}
	other.desired = read
	if _, due := a.awaits(); !due {
		t.Error("it does not run again once the bundle is read")
	}
}
