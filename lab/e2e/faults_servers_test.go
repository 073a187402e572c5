package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/bystander"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// serverLag is many times what an API server usually takes to learn of a change.
const serverLag = 300 * time.Millisecond

// unnoticedOn repeats the tests of no outage and of migration. Each hands its user to prepare, and at its end to check.
func unnoticedOn(t *testing.T, c *lab.Cluster, prepare func(*testing.T, lab.User), check func([]lab.Request)) {
	as := func(t *testing.T, user lab.User) {
		prepare(t, user)
		t.Cleanup(func() {
			requests, err := c.Requests(user.Name)
			labCheck(t, err)
			check(requests)
		})
	}
	t.Run("install", func(t *testing.T) {
		p := newPlot(t, c)
		as(t, p.user)
		installUnnoticed(t, p)
	})
	t.Run("upgrades", func(t *testing.T) {
		s := newUpgradeScene(t, c, testaddon.Options{})
		as(t, s.user)
		s.throughReleases(func(addon testaddon.Options) testaddon.Options {
			addon.ChangedSelector = addon.Release == 2
			return addon
		})
	})
	t.Run("migration", func(t *testing.T) {
		user, err := c.User("mig-unnoticed", lab.Admins)
		labCheck(t, err)
		as(t, user)
		migrateUnnoticed(t, c, 60)
	})
}

// installUnnoticed installs and removes a webhook on kinds that are in use. Once the run ends, no server may let its object pass.
func installUnnoticed(t *testing.T, p *plot) {
	addon := p.addon(testaddon.Options{Guard: true, APIService: true})
	traffic, err := bystander.Start(t.Context(), p.cluster.Config, bystander.ConfigMaps(p.name))
	labCheck(t, err)
	defer traffic.Stop()
	forbidden := p.text("{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, namespace: NAME, labels: {" + addon.ForbiddenLabel() + ": 'yes'}}}")
	result, err := p.try(p.bundle(addon.Manifest(addon.Widget("v1", p.name, "good", 1)), forbidden), slipway.ApplyOptions{})
	gaveUp(t, err)
	p.fails(result, "ConfigMap NAME/bad", slipway.StateFailed, "denied")
	if left := notReady(result); len(left) != 1 || len(result.Warnings) > 0 || p.get("v1 ConfigMap", "bad") != nil {
		t.Errorf("not ready: %v; warnings: %v", left, result.Warnings)
	}
	p.expect(widgetKind, "good", "spec tier", testaddon.DefaultTier)
	p.remove(p.name, slipway.DeleteOptions{})
	labCheck(t, traffic.Stop().Err())
}

func TestWithTwoAPIServersNoBystanderNotices(t *testing.T) {
	t.Parallel()
	for name, balance := range map[string]lab.Balance{"per request": lab.PerRequest, "per connection": lab.PerConnection} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if balance == lab.PerConnection {
				onlyInSweep(t)
			}
			c := fresh(t, lab.Options{Balance: balance, Lag: serverLag})
			unnoticedOn(t, c, func(*testing.T, lab.User) {}, func(requests []lab.Request) {
				for server := range 2 {
					if !slices.ContainsFunc(requests, func(r lab.Request) bool { return r.Server == server }) {
						t.Errorf("none of %d requests reached server %d", len(requests), server)
					}
				}
			})
		})
	}
}

func TestAsAThrottledUserNoBystanderNotices(t *testing.T) {
	onlyInSweep(t)
	t.Parallel()
	c := fresh(t, lab.Options{})
	unnoticedOn(t, c, func(t *testing.T, user lab.User) { labCheck(t, c.Throttle(t.Context(), user)) }, func(requests []lab.Request) {
		refused := slices.DeleteFunc(slices.Clone(requests), func(r lab.Request) bool { return r.Code != http.StatusTooManyRequests })
		if t.Logf("%d of %d requests were throttled", len(refused), len(requests)); len(refused) == 0 {
			t.Error("the user was never throttled")
		}
	})
}
