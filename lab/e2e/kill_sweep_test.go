package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/lab/faulty"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// A killRun is one command of an add-on's life.
type killRun struct {
	name string
	run  func(context.Context, *slipway.Client, slipway.RunOptions) (*slipway.Result, error)
}

// killLife has a webhook that matches its own pods, a selector that changes
// twice, and two deletes, of which the second has to unwire the CRD.
func killLife(s removeScene) []killRun {
	apply := func(release int, changed bool) func(context.Context, *slipway.Client, slipway.RunOptions) (*slipway.Result, error) {
		addon := s.addon(testaddon.Options{Release: release, Guard: true, RuntimeRegistration: true, ChangedSelector: changed})
		own := s.widget(addon, []string{1: "v1", "v2", "v2"}[release], "own", 3)
		bundle := s.bundle(string(addon.Manifest()), own, removeConfigMap(fmt.Sprint("release-", release)))
		return func(ctx context.Context, c *slipway.Client, options slipway.RunOptions) (*slipway.Result, error) {
			return c.Apply(ctx, bundle, slipway.ApplyOptions{RunOptions: options})
		}
	}
	remove := func(ctx context.Context, c *slipway.Client, options slipway.RunOptions) (*slipway.Result, error) {
		return c.Delete(ctx, s.name, slipway.DeleteOptions{RunOptions: options})
	}
	return []killRun{
		{"install", apply(1, false)}, {"upgrade to 2", apply(2, true)}, {"upgrade to 3", apply(3, false)},
		{"delete", remove}, {"reinstall of 2", apply(2, false)}, {"delete of 2", remove},
	}
}

// kill makes a run until it has sent some writes, or to its end, and returns those writes.
func (s removeScene) kill(r killRun, after int) (writes []string, killed bool) {
	config, k := faulty.KillAfter(s.op.user.Config, after)
	client, err := slipway.New(config, slipway.Options{})
	labCheck(s, err)
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	var result *slipway.Result
	ended := make(chan struct{})
	s.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		result, err = r.run(ctx, client, slipway.RunOptions{Timeout: runLimit})
	}()
	select {
	case <-k.Dead():
	case <-ended:
	}
	if writes, killed = k.Writes(); !killed && err != nil {
		s.Fatalf("%s: %v\n%s", r.name, err, troubleIn(result))
	}
	return writes, killed
}

// resume runs a command again. Unless it is patient, the dead run's lock expires at once.
func (s removeScene) resume(r killRun, patient bool) {
	const lock = "Lease slipway-system/slipway.NAME"
	if !patient && s.get(lock) != nil {
		s.patch(lock, cluster.Patch{"spec": map[string]any{"holderIdentity": nil}})
	}
	op, waited := newOperator(s, s.lab), false
	result, err := r.run(s.Context(), op.Client, slipway.RunOptions{Timeout: runLimit, OnEvent: func(e slipway.Event) {
		waited = waited || strings.Contains(e.Message, "waiting for the bundle's lock")
	}})
	if err != nil {
		s.Fatalf("%s, run again: %v\n%s", r.name, err, troubleIn(result))
	}
	if patient {
		s.wantLockTaken(op, waited)
	}
}

// wantLockTaken holds that a run never looked at a dead lock for more than 20 s without taking it.
func (s removeScene) wantLockTaken(op *operator, waited bool) {
	var polls []time.Time
	for _, r := range op.requests() {
		if r.Resource == "leases" && r.Verb == "update" {
			break
		} else if r.Resource == "leases" && r.Verb == "get" {
			polls = append(polls, r.Time)
		}
	}
	// However slow the machine, the last poll is the first one after the limit. The first starts the clock.
	if !waited || len(polls) < 3 || polls[len(polls)-2].Sub(polls[1]) > 20*time.Second {
		s.Errorf("waited: %v; it looked at the lock at %v", waited, polls)
	}
}

// live goes through the add-on's life, killing each run after some writes, and
// hands over the state after each. It returns the most writes that a run made.
func (s removeScene) live(after int, patient bool, check func(run int, label string, state killState)) (most int) {
	for i, r := range killLife(s) {
		writes, killed := s.kill(r, after)
		if most = max(most, len(writes)); killed {
			s.Logf("%s was killed after %s", r.name, writes[after-1])
			s.resume(r, patient && i == 0)
		}
		if i == 0 {
			s.set(s.widget(s.addon(testaddon.Options{}), "v1", "users", 7))
		}
		check(i, r.name, s.killState())
	}
	return most
}

func TestKilledAfterAnyWriteARunEndsLikeAnUnbrokenOne(t *testing.T) {
	t.Parallel()
	var unbroken []killState
	most := newRemoveScene(t).live(-1, false, func(_ int, _ string, state killState) { unbroken = append(unbroken, state) })
	points := []int{7, 14}
	if most < slices.Max(points) {
		t.Fatalf("no run has more than %d writes", most)
	}
	if t.Logf("the longest run has %d writes", most); *sweep {
		points = nil
		for after := range most {
			points = append(points, after+1)
		}
	}
	for _, after := range points {
		t.Run(fmt.Sprint("write ", after), func(t *testing.T) {
			t.Parallel()
			newRemoveScene(t).live(after, after == 7, func(run int, label string, state killState) {
				if diff := cmp.Diff(unbroken[run], state); diff != "" {
					t.Fatalf("the state after the %s differs (-unbroken +killed):\n%s", label, diff)
				}
			})
		})
	}
}
