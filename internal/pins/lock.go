// Package pins asks the remote sources of slipway.yaml what they hold now: to write slipway.lock, and to list newer versions and images.
//
// It may import slipway, platform, config, sourceset, lockfile, images, input, advice, event and the sources.
package pins

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/internal/sourceset"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/git"
	"github.com/slipway-k8s/slipway/source/helm"
)

// LockOptions shape Lock.
type LockOptions struct {
	// Keep leaves the entries that the file still needs as they are.
	Keep bool
	// Check is Keep, and writes nothing.
	Check bool
}

// Lock writes the lock of the file at path, for all its environments. If any source fails, it writes nothing.
func Lock(ctx context.Context, path string, options LockOptions) (*event.LockResult, error) {
	uses, err := load(ctx, path, "")
	if err != nil {
		return nil, err
	}
	dir := config.Options{Path: path}.Dir()
	old := lockfile.Read(path)
	l := locker{dir: dir, recorder: lockfile.NewRecorder(nil)}
	if options.Keep || options.Check {
		if err := old.Fault(); err != nil {
			return nil, inputError(ctx, []event.Cause{{ID: "bad-config", Message: err.Error()}})
		}
		l.recorder = lockfile.NewRecorder(old)
	}
	defer l.close()
	problems := forEach(uses, func(i int) error { return l.record(lockfile.NewContext(ctx, l.recorder), uses[i]) })
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if problems != nil {
		return nil, inputError(ctx, problems)
	}
	next := l.recorder.Lock()
	if old.Borrowed(dir) {
		old = nil // the other file keeps its entries, so none is updated or removed
	}
	result := &event.LockResult{File: filepath.Join(filepath.Dir(path), lockfile.Name), Sources: changes(old.Entries(), next.Entries())}
	result.Changed = old == nil || old.Fault() != nil || !slices.Equal(old.Entries(), next.Entries())
	if result.Changed && !options.Check {
		if err := next.Write(path); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", result.File, err)
		}
	}
	return result, nil
}

// A locker fetches sources for a recorder.
type locker struct {
	dir      string
	recorder *lockfile.Recorder
	// checkouts holds a fetchOnce for each lockfile.Request.
	checkouts sync.Map
}

type fetchOnce = func() (*git.Checkout, error)

// record fetches all that a source names. A user who locks for production need not have its keys and secret variables.
func (l *locker) record(ctx context.Context, u use) error {
	for _, address := range u.source.URLs() {
		if err := download(ctx, u.source, address); err != nil {
			return err
		}
	}
	if u.source.Path != "" {
		return nil
	}
	return l.read(ctx, u, fetchChart)
}

// read reads a source, and has a function deal with each chart in it.
func (l *locker) read(ctx context.Context, u use, onChart func(context.Context, helm.Chart, source.Target) ([]source.File, error)) error {
	b, s := *u.bundle, u.source
	b.Lock, b.Substitute, b.Variables, s.Patches = nil, false, readable(b.Variables), nil
	entry := sourceset.Entry{Bundle: &b, Dir: l.dir, Checkout: l.checkout, Render: onChart}
	target := source.Target{Bundle: b.Name, Namespace: b.Namespace}
	_, err := entry.Open(s).Read(ctx, target)
	if err != nil && b.SOPS {
		b.SOPS = false
		if _, withoutKeys := entry.Open(s).Read(ctx, target); withoutKeys == nil {
			return nil
		}
	}
	return err
}

func download(ctx context.Context, s config.Source, address string) (err error) {
	if address == s.Path {
		if address, err = sourceset.Sign(s.Auth, address); err != nil {
			return err
		}
	}
	_, err = source.Path(address).Read(ctx, source.Target{})
	return err
}

func fetchChart(ctx context.Context, chart helm.Chart, target source.Target) ([]source.File, error) {
	return nil, chart.Fetch(ctx, target)
}

// readable returns the variables with a stand-in for each that cannot be read here.
func readable(variables map[string]config.Variable) map[string]config.Variable {
	copied := map[string]config.Variable{}
	for name, variable := range variables {
		if _, err := variable.Read(); err != nil {
			variable = config.Variable{Text: name}
		}
		copied[name] = variable
	}
	return copied
}

// checkout fetches each ref once.
func (l *locker) checkout(ctx context.Context, s config.Source) (*git.Checkout, error) {
	once, _ := l.checkouts.LoadOrStore(s.Request, sync.OnceValues(func() (*git.Checkout, error) {
		kept, _ := l.recorder.Find(s.Request) // a recorder has no error
		repo, err := repositoryOf(s, cmp.Or(kept.Commit, s.Request.Requested))
		if err != nil {
			return nil, err
		}
		c, err := repo.Checkout(ctx, nil)
		if err != nil {
			return nil, err
		}
		return c, l.recorder.Record(lockfile.Entry{Request: s.Request, Commit: c.Commit()})
	}))
	return once.(fetchOnce)()
}

func (l *locker) close() {
	for _, once := range l.checkouts.Range {
		if c, _ := once.(fetchOnce)(); c != nil {
			_ = c.Close() // what cannot be removed is in the temporary folder
		}
	}
}

func repositoryOf(s config.Source, ref string) (git.Repo, error) {
	signed, err := sourceset.Sign(s.Auth, s.Git)
	return git.Repo{URL: signed, Ref: ref, KeyFile: s.Auth.SSHKeyFile}, err
}

// changes lists the entries of the next lock, and then those that it has lost.
func changes(old, next []lockfile.Entry) (all []event.LockedSource) {
	describe := func(e lockfile.Entry, change string) event.LockedSource {
		return event.LockedSource{Type: e.Kind, Address: e.Address, Requested: e.Requested, Version: e.Version, Digest: e.SHA256 + e.Commit, Change: change}
	}
	for _, e := range next {
		s := describe(e, event.LockAdded)
		if i := slices.IndexFunc(old, func(o lockfile.Entry) bool { return o.Request == e.Request }); i >= 0 {
			if s.Change = event.LockUnchanged; old[i] != e {
				s.Change, s.PreviousVersion, s.PreviousDigest = event.LockUpdated, old[i].Version, old[i].SHA256+old[i].Commit
			}
			old = slices.Concat(old[:i], old[i+1:])
		}
		all = append(all, s)
	}
	for _, e := range old {
		all = append(all, describe(e, event.LockRemoved))
	}
	return all
}
