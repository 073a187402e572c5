package agent

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/agent/statusstore"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
)

// A bundle is one entry of the file, at work. A changed entry gets a new one.
type bundle struct {
	// Bundle is the file's entry, suspended if the request says so.
	config.Bundle
	entry     config.Bundle
	request   statusstore.Request
	leader    *leader
	addresses []address
	// connection acts as the bundle's ServiceAccount, if it has one.
	connection *rest.Config
	client     func() (*cluster.Client, error)
	stop       context.CancelFunc
	stopped    chan struct{}
	// started is closed once worker is set.
	started chan struct{}
	worker  *runner

	// wake makes the runner look at the bundle again. The flags say why, where it could not tell.
	wake            signal
	nudged, newAPIs atomic.Bool

	// The leader's lock guards the rest.
	pollRequests
	// fresh is true from a new commit until it has been read.
	fresh bool
	// desired is nil until the sources have been read once.
	desired *desired
	// outline is that of desired or, until then, that of the entry which this one replaces.
	outline []byte
	milestones
}

func newBundle(t *leader, spec config.Bundle, stop context.CancelFunc) *bundle {
	b := &bundle{
		Bundle: spec, entry: spec, request: t.requests[spec.Name], leader: t, connection: t.connection, stop: stop, stopped: make(chan struct{}), started: make(chan struct{}),
		wake: newSignal(), pollRequests: newPollRequests(),
	}
	b.Suspend = b.Suspend || b.request.Suspend
	if t.File.Git != "" {
		b.addresses = append(b.addresses, t.fileAddress())
	}
	for _, s := range spec.Sources {
		if s.Git != "" {
			b.addresses = append(b.addresses, addressOf(s))
		}
	}
	b.client = func() (*cluster.Client, error) { return t.worker, nil }
	if account := spec.Account(); account != "" {
		b.connection = rest.CopyConfig(t.connection)
		b.connection.Impersonate = rest.ImpersonationConfig{UserName: account}
		b.client = sync.OnceValues(func() (*cluster.Client, error) { return cluster.New(b.connection) })
	}
	return b
}

// polls reports whether the bundle may change without a commit.
func (b *bundle) polls() bool {
	if b.leader.File.Git != "" {
		return slices.ContainsFunc(b.Sources, func(s config.Source) bool {
			s.ValueFiles = slices.DeleteFunc(slices.Clone(s.ValueFiles), func(path string) bool { return !strings.Contains(path, "://") })
			return s.Git == "" && !pinnedChart(s) && (s.LocalPath() == "" || len(s.ValueFiles) > 0)
		})
	}
	for _, v := range b.Variables {
		if v.From.File != "" {
			return true
		}
	}
	return slices.ContainsFunc(b.Sources, func(s config.Source) bool { return s.Git == "" && !pinnedChart(s) })
}

func pinnedChart(s config.Source) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(s.Version, "v"))
	remote := s.Repo != "" || strings.Contains(s.Chart, "://")
	return s.Chart != "" && remote && len(s.ValueFiles) == 0 && (err == nil || s.SHA256 != "")
}

func (b *bundle) keepReading(ctx context.Context) {
	b.awaitFirstFetch(ctx)
	for failures := 0; ctx.Err() == nil; {
		d := b.readOnce(ctx)
		pause := d.untilRenewal()
		if b.polls() {
			pause = min(pause, time.Duration(b.Interval))
		}
		// A render may fail through the cluster, a key or a download, none of which makes a commit.
		if failures++; d.unread {
			pause = min(pause, backOff(failures))
		} else {
			failures = 0
		}
		b.call.await(ctx, pause)
	}
}

// awaitFirstFetch is bounded, so that a server which hangs does not keep drift from being corrected.
func (b *bundle) awaitFirstFetch(ctx context.Context) {
	waiting := func() bool {
		b.leader.mu.Lock()
		defer b.leader.mu.Unlock()
		return slices.ContainsFunc(b.addresses, func(a address) bool { r := b.leader.repositories[a]; return r != nil && r.answered == 0 })
	}
	for deadline := time.Now().Add(firstFetchWait); waiting() && b.call.await(ctx, time.Until(deadline)) && time.Now().Before(deadline); {
		continue
	}
}

func (b *bundle) readOnce(ctx context.Context) *desired {
	t := b.leader
	leave := t.read.enter(ctx)
	defer leave()
	defer time.AfterFunc(time.Second, leave).Stop()
	r, asked, before := b.newReading()
	d := r.read(ctx, before)
	t.mu.Lock()
	if b.answered = asked; ctx.Err() == nil {
		b.desired, b.outline, b.fresh = d, d.outline, b.fresh && b.pending()
	}
	t.mu.Unlock()
	b.wake.raise()
	if before == nil || d.digest != before.digest || d.unknown != before.unknown {
		t.nudge(b)
	}
	return d
}

func (b *bundle) latest() (d *desired, mayPrune bool) {
	b.leader.mu.Lock()
	defer b.leader.mu.Unlock()
	return b.desired, b.desired != nil && b.desired.complete() && !b.leader.invalid
}

// post drops what a stopped bundle still has to say, since its successor or its removal has the word.
func (b *bundle) post(s event.Sync) {
	b.leader.mu.Lock()
	defer b.leader.mu.Unlock()
	if s.Name, s.Hold = b.Name, b.hold(); b.leader.bundles[b.Name] == b {
		b.leader.statusWriter.post(s)
	}
}
