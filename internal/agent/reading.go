package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/sourceset"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/git"
	"github.com/slipway-k8s/slipway/source/helm"
)

const (
	firstFetchWait = 10 * time.Second
	readTimeout    = 5 * time.Minute
)

// A reading is one pass over a bundle's sources, at the commits that were current when it began.
type reading struct {
	*bundle
	// spec is the bundle with its paths as they are now, and home the checkout that holds the agent's file, or nil.
	spec      config.Bundle
	home      *checkout
	checkouts map[address]*checkout
	failures  map[address]error
	found     desired
	// rendered holds the charts of the last reading.
	rendered []*source.Release
}

func (b *bundle) newReading() (r *reading, asked int, before *desired) {
	r = &reading{bundle: b, spec: b.Bundle, checkouts: map[address]*checkout{}, failures: map[address]error{}}
	b.leader.mu.Lock()
	defer b.leader.mu.Unlock()
	r.spec.Lock = b.leader.pins
	b.call.clear()
	for _, a := range b.addresses {
		if repository := b.leader.repositories[a]; repository != nil && r.checkouts[a] == nil {
			r.checkouts[a], r.failures[a] = repository.current.hold(), repository.err
		}
	}
	return r, b.asked, b.desired
}

func (r *reading) read(ctx context.Context, before *desired) *desired {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if before != nil {
		r.rendered = input.ChartsOf(before.files)
	}
	if r.findHome() && (!r.Substitute || r.readVariables()) {
		for _, s := range r.spec.Sources {
			r.readSource(ctx, s)
		}
	}
	var commits []string
	for _, a := range r.addresses {
		if c := r.checkouts[a]; c != nil && !slices.Contains(commits, c.Commit()) {
			commits = append(commits, c.Commit())
		}
	}
	for _, c := range r.checkouts {
		c.release()
	}
	d := r.found
	d.commit = strings.Join(commits, ",")
	d.parseFiles(&r.Bundle, before)
	d.sources = d.sourcesDigest()
	return &d
}

// findHome places the bundle's paths in the commit of a file in Git, and reports whether there is one to read.
func (r *reading) findHome() bool {
	if r.leader.File.Git == "" {
		return true
	} else if !r.fetched(r.leader.fileAddress()) {
		return false
	}
	r.home = r.checkouts[r.leader.fileAddress()]
	r.spec = r.spec.In(r.home.Dir())
	return true
}

// open returns a source. One beside a file in Git cannot leave that checkout, also not through a kustomization or a chart's dependencies.
func (r *reading) open(s config.Source) source.Source {
	opened := r.entry().Open(s)
	if r.home == nil || s.Git != "" {
		return opened
	}
	path := r.leader.File.Path
	if local := s.LocalPath(); local != "" {
		path, _ = filepath.Rel(r.home.Dir(), local) // it lies in the checkout
	}
	return r.home.With([]string{path}, func(string) source.Source { return opened })
}

// readVariables fails rather than let a variable's default stand in for a value that cannot be read.
func (r *reading) readVariables() bool {
	for name, variable := range r.spec.Variables {
		value, err := variable.Read()
		if err != nil {
			r.found.unread, r.found.unknown = true, true
			r.fail("bad-variable", fmt.Errorf("cannot read the variable %s: %w", name, err))
		}
		if variable.From.File != "" {
			r.found.secrets = append(r.found.secrets, value)
		}
	}
	slices.SortFunc(r.found.problems, func(a, b event.Cause) int { return cmp.Compare(a.Message, b.Message) })
	return !r.found.unread
}

func (r *reading) fail(id string, err error) {
	for line := range strings.Lines(err.Error()) {
		r.found.problems = append(r.found.problems, event.Cause{ID: id, Message: strings.TrimSpace(line)})
	}
}

func (r *reading) readSource(ctx context.Context, s config.Source) {
	if s.Git != "" && addressOf(s) != r.leader.fileAddress() && !r.fetched(addressOf(s)) {
		return
	}
	files, err := r.open(s).Read(ctx, source.Target{Bundle: r.Name, Namespace: r.Namespace, StateNamespace: r.leader.StateNamespace, Config: r.connection})
	if r.found.files = append(r.found.files, files...); err == nil {
		return
	}
	r.found.unread = true
	text, local := r.rawText(ctx, s, files)
	r.found.unrendered, r.found.unknown = append(r.found.unrendered, text...), r.found.unknown || !local
	switch {
	case !local:
		r.fail(event.IDSourceUnavailable, err)
	case len(text) == 0:
		r.fail(event.IDSourceEmpty, err)
	default:
		r.fail("bad-input", err)
	}
}

// fetched reports whether there is a commit to read, which may be an old one.
func (r *reading) fetched(a address) bool {
	err := r.failures[a]
	if r.checkouts[a] == nil {
		r.found.unknown, r.found.fetching = true, r.found.fetching || err == nil
		err = cmp.Or(err, errors.New(config.Public(a.url)+": the first fetch has not finished"))
	}
	if err != nil {
		r.fail(event.IDSourceUnavailable, err)
	}
	return r.checkouts[a] != nil
}

// entry returns the bundle with the commits of this reading.
func (r *reading) entry() sourceset.Entry {
	dir := r.leader.File.Dir()
	if r.home != nil {
		dir = filepath.Join(r.home.Dir(), filepath.Dir(r.leader.File.Path))
	}
	return sourceset.Entry{
		Bundle: &r.spec, Dir: dir, Sign: r.leader.sign, Render: r.render,
		Checkout: func(_ context.Context, s config.Source) (*git.Checkout, error) {
			return r.checkouts[addressOf(s)].Checkout, nil
		},
	}
}

func (r *reading) render(ctx context.Context, chart helm.Chart, target source.Target) ([]source.File, error) {
	r.found.rendersChart = true
	stored, err := r.leader.library.Target(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	// The last reading may still be on its way to the cluster, and its generated values are the ones to keep.
	target.Revision, target.History, target.History.Pending = stored.Revision, stored.History, r.rendered
	return chart.Read(ctx, target)
}

// rawText returns the files of a source that failed, as they lie there, apart
// from those that it did yield. A remote source has none to show.
func (r *reading) rawText(ctx context.Context, s config.Source, yielded []source.File) (texts [][]byte, local bool) {
	var raw source.Source
	switch path := s.Path + s.Kustomize; {
	case s.Git != "":
		raw = r.checkouts[addressOf(s)].With(s.Paths, source.Path)
	case path != "" && !strings.Contains(path, "://"):
		raw = source.Path(path)
	default:
		return nil, false
	}
	files, _ := r.entry().Relative(raw).Read(ctx, source.Target{}) // its failure has been reported
	read := map[string]bool{}
	for _, f := range yielded {
		read[f.Name] = true
	}
	for _, f := range files {
		if !read[f.Name] {
			texts = append(texts, f.Data)
		}
	}
	return texts, true
}
