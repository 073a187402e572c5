package git

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/slipway-k8s/slipway/source"
)

// Checkout fetches the commit that r.Ref names. If that is still the one of
// previous, which may be nil, it fetches nothing and returns previous.
func (r Repo) Checkout(ctx context.Context, previous *Checkout) (*Checkout, error) {
	remote, err := newRemote(r)
	if err != nil {
		return nil, err
	}
	if previous != nil && previous.label == remote.label() {
		remote.tip = previous.tip
	}
	entries, err := remote.snapshot(ctx)
	if errors.Is(err, errUnmoved) {
		return previous, nil
	} else if err != nil {
		return nil, remote.failure(ctx, err)
	}
	dir, err := os.MkdirTemp("", "slipway-git-")
	if err != nil {
		return nil, err
	}
	c, err := checkOut(dir, remote.label(), entries)
	if err != nil {
		return nil, errors.Join(remote.failure(ctx, err), os.RemoveAll(dir))
	}
	c.tip, c.commit = remote.tip, remote.commit
	return c, nil
}

// Commit returns the commit's hash.
func (c *Checkout) Commit() string { return c.commit }

// Dir returns the folder that holds the files.
func (c *Checkout) Dir() string { return c.dir }

// Close removes the files.
func (c *Checkout) Close() error { return os.RemoveAll(c.dir) }

// With is [Repo.With] for these paths of the checkout.
func (c *Checkout) With(paths []string, open func(path string) source.Source) source.Source {
	return source.Func(func(ctx context.Context, target source.Target) ([]source.File, error) {
		paths, err := cleanPaths(paths)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source.NameOf(ctx, c.label), err)
		}
		var all []source.File
		var errs []error
		for _, path := range paths {
			files, err := c.read(ctx, path, open, target)
			all, errs = append(all, files...), append(errs, err)
		}
		return all, errors.Join(errs...)
	})
}
