package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/source/git"
)

// An address is all that sets one fetch apart from another.
type address struct {
	url, ref string
	auth     config.Auth
	guessed  bool
}

func addressOf(s config.Source) address { return address{s.Git, s.Ref, s.Auth, s.Guessed} }

// pollRequests counts the requests to look at something, and those that have been served. The leader's lock guards it.
type pollRequests struct {
	asked, answered int
	call            signal
}

// newPollRequests starts with a request.
func newPollRequests() pollRequests { return pollRequests{asked: 1, call: newSignal()} }

func (p *pollRequests) ask() {
	p.asked++
	p.call.raise()
}

func (p *pollRequests) pending() bool { return p.asked > p.answered }

// A repository is one reference of a Git repository, fetched once for all the bundles that read it.
type repository struct {
	address
	stop context.CancelFunc

	// The leader's lock guards the rest.
	pollRequests
	interval time.Duration
	// current is the last commit that could be fetched, and err says why the last attempt failed.
	current *checkout
	err     error
}

// A checkout is removed when its last user lets go.
type checkout struct {
	*git.Checkout
	users atomic.Int32
}

func (c *checkout) hold() *checkout {
	if c != nil {
		c.users.Add(1)
	}
	return c
}

func (c *checkout) release() {
	if c != nil && c.users.Add(-1) == 0 {
		_ = c.Close() // what cannot be removed is in the temporary folder
	}
}

// syncRepositories polls each repository as often as its most eager bundle wants.
func (t *leader) syncRepositories() {
	intervals := map[address]time.Duration{}
	for _, b := range t.bundles {
		for _, a := range b.addresses {
			if known, ok := intervals[a]; !ok || time.Duration(b.Interval) < known {
				intervals[a] = time.Duration(b.Interval)
			}
		}
	}
	if t.File.Git != "" && len(t.bundles) == 0 {
		intervals[t.fileAddress()] = config.DefaultInterval
	}
	for a, r := range t.repositories {
		if intervals[a] == 0 {
			r.stop()
			delete(t.repositories, a)
		}
	}
	for a, interval := range intervals {
		if r := t.repositories[a]; r != nil {
			// The change to the file may count on a commit that was pushed just before.
			r.interval = interval
			r.ask()
			continue
		}
		ctx, stop := context.WithCancel(t.ctx)
		r := &repository{address: a, stop: stop, pollRequests: newPollRequests(), interval: interval}
		t.repositories[a] = r
		t.workers.Go(func() { t.keepFetching(ctx, r) })
	}
}

func (t *leader) keepFetching(ctx context.Context, r *repository) {
	var current *checkout
	defer func() { t.publish(r, nil, nil, context.Canceled, 0); current.release() }()
	for failures := 0; ; {
		t.mu.Lock()
		asked := r.asked
		t.mu.Unlock()
		fetched, err := t.fetch(ctx, r.address, current)
		var next *settings
		if r.address == t.fileAddress() && err == nil {
			fetched, next, err = t.takeCommit(current, fetched)
		}
		pause := t.publish(r, fetched, next, err, asked)
		if fetched != current {
			current.release()
			current = fetched
		}
		if failures++; err == nil {
			failures = 0
		} else {
			pause = min(pause, backOff(failures))
		}
		if !r.call.await(ctx, pause) {
			return
		}
	}
}

// fetch returns current unless there is a newer commit.
func (t *leader) fetch(ctx context.Context, a address, current *checkout) (*checkout, error) {
	signed, err := t.sign(a.auth, a.url)
	if err != nil {
		return current, err
	}
	var previous *git.Checkout
	if current != nil {
		previous = current.Checkout
	}
	repo := git.Repo{URL: signed, Ref: a.ref, KeyFile: a.auth.SSHKeyFile}
	fetched, err := repo.Checkout(ctx, previous)
	// GitLab has each project under .git. A mirror of it may not.
	if a.guessed && errors.Is(err, git.ErrNoRepository) {
		repo.URL = strings.TrimSuffix(signed, ".git")
		if plain, failure := repo.Checkout(ctx, previous); failure == nil {
			fetched, err = plain, nil
		}
	}
	if err != nil || fetched == previous {
		return current, err
	}
	return (&checkout{Checkout: fetched}).hold(), nil
}

func (a *agent) sign(auth config.Auth, address string) (string, error) {
	signed, password, err := auth.Sign(address)
	a.mask.addFrom(auth.Password, password)
	return signed, err
}

// publish tells all the bundles on a repository of its news at once, so that none
// prunes by a commit that another has not heard of. New settings, if the commit
// has any, take effect in the same step. It returns the interval.
func (t *leader) publish(r *repository, fetched *checkout, next *settings, err error, asked int) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if next != nil && t.ctx.Err() == nil {
		t.adopt(next)
		t.replaceBundles(next)
	}
	moved := fetched != r.current
	changed := moved || (err == nil) != (r.err == nil) || err != nil && event.WithoutNumbers(err.Error()) != event.WithoutNumbers(r.err.Error())
	r.current, r.err, r.answered = fetched, err, max(asked, r.answered)
	for _, b := range t.bundles {
		if changed && t.repositories[r.address] == r && slices.Contains(b.addresses, r.address) {
			b.fresh = b.fresh || moved
			b.ask()
		}
	}
	return r.interval
}
