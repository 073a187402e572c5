package sourceset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/git"
	"github.com/slipway-k8s/slipway/source/helm"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

// An Entry is a bundle of slipway.yaml, with what its sources need from the program that reads them.
// The agent and the command line both open them through it, and so get the same objects under the same names.
type Entry struct {
	*config.Bundle
	// Dir is the folder of slipway.yaml. Files in it are named from there, wherever it lies.
	Dir string
	// Checkout returns the commit to read of a source in Git. The program closes it.
	Checkout func(context.Context, config.Source) (*git.Checkout, error)
	// Sign, if set, is used in place of [Sign].
	Sign func(auth config.Auth, address string) (string, error)
	// Render, if set, is used in place of the chart's own Read.
	Render func(context.Context, helm.Chart, source.Target) ([]source.File, error)
}

// Sign returns an address with its password in it.
func Sign(auth config.Auth, address string) (string, error) {
	signed, _, err := auth.Sign(address)
	return signed, err
}

// Open returns one of the bundle's sources: decrypted, substituted and patched. Each Read takes the variables anew.
func (e Entry) Open(s config.Source) source.Source {
	if e.Sign == nil {
		e.Sign = Sign
	}
	return e.Relative(source.Func(func(ctx context.Context, target source.Target) (_ []source.File, err error) {
		r := reading{Entry: e, values: newVariableValues(ctx, e.Bundle)}
		if err := r.values.err(); err != nil {
			return nil, err
		}
		if e.Lock != nil {
			ctx = lockfile.NewContext(ctx, e.Lock)
		}
		if s.Git != "" {
			if _, err := e.Lock.Find(s.Request); err != nil {
				return nil, err
			}
			if r.checkout, err = e.Checkout(ctx, s); err != nil {
				return nil, passwordError(ctx, s.Auth, s.Git, err)
			}
		}
		opened, err := r.open(ctx, s)
		if err != nil {
			return nil, err
		}
		target.Variables = r.values.scope()
		named := source.Named(e.relative(cmp.Or(s.Git, s.Chart, s.Path, s.Kustomize)), opened)
		files, err := r.patched(s, r.wrap(r.values.marking(named))).Read(ctx, target)
		// A default must not stand in for a value that cannot be read.
		if unread := r.values.err(); unread != nil {
			return nil, unread
		}
		if err != nil && r.values.secrets != nil {
			err = redact.New(r.values.secrets...).Error(err)
		}
		return files, err
	}))
}

// A reading is one pass over one source of an entry.
type reading struct {
	Entry
	checkout *git.Checkout
	values   *variableValues
}

func (r reading) open(ctx context.Context, s config.Source) (_ source.Source, err error) {
	switch {
	case s.Git != "" && r.GitLab:
		return gitLabProject(r.checkout, s.Paths), nil
	case s.Git != "":
		return r.repository(s), nil
	case s.Kustomize != "":
		return kustomize.Dir(s.Kustomize), nil
	case s.Path != "":
		signed, err := r.sign(ctx, s.Auth, s.Path)
		return source.Path(signed), err
	}
	if s.Chart, err = r.sign(ctx, s.Auth, s.Chart); err == nil {
		s.Repo, err = r.sign(ctx, s.Auth, s.Repo)
	}
	return r.chart(s), err
}

func (r reading) sign(ctx context.Context, auth config.Auth, address string) (string, error) {
	signed, err := r.Sign(auth, address)
	return signed, passwordError(ctx, auth, address, err)
}

// passwordError returns err or, if that is about the file of an address's password, an error that has the file's name.
func passwordError(ctx context.Context, auth config.Auth, address string, err error) error {
	if unread, ok := errors.AsType[*fs.PathError](err); ok && unread.Path == auth.Password.File {
		return fmt.Errorf("cannot read the password for %s: %w", config.Public(address), source.LibraryError(ctx, unread))
	}
	return err
}

func (r reading) wrap(s source.Source) source.Source {
	set := Set{SOPS: r.SOPS}
	if r.Substitute {
		set.Lookup = r.values.lookup
	}
	return set.wrap(s)
}

// repository reads the paths of a source in Git.
func (r reading) repository(s config.Source) source.Source {
	var noChart error
	if s.Values+s.Overrides != "" || chartOf(s, "").HasRenderOptions() {
		noChart = errors.New("a chart's values and options have no effect, since none of the paths is a chart")
	}
	with := func(open opener) source.Source { return r.checkout.With(s.Paths, open) }
	return readPaths(r.relative(s.Git), with, noChart, func(path string) source.Source {
		s.Chart = path
		return r.chart(s)
	})
}

// Relative returns s with the files under Dir named from there, also in its errors.
func (e Entry) Relative(s source.Source) source.Source { return source.Renamed(s, e.relative) }

// relative drops Dir from the start of a path, or of each path in another library's message.
func (e Entry) relative(text string) string {
	if e.Dir == "" {
		return text
	}
	prefix := e.Dir + string(filepath.Separator)
	return strings.ReplaceAll(strings.TrimPrefix(text, prefix), " "+prefix, " ")
}
