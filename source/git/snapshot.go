package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// An entry is a file, a link or a submodule of a commit.
type entry struct {
	Path string
	Mode filemode.FileMode
	Data []byte
	// Absent is true for what a partial clone has not fetched.
	Absent bool
}

// snapshot returns the entries of the commit that r names. Only a full commit
// hash is cached: a tag can be moved.
func (r *remote) snapshot(ctx context.Context) (entries []entry, err error) {
	if r.isLocal() || !plumbing.IsHash(r.Ref) {
		return r.load(ctx)
	}
	if r.tip == r.Ref {
		return nil, errUnmoved
	}
	defer func() { r.tip, r.commit = r.Ref, cmp.Or(r.commit, strings.ToLower(r.Ref)) }()
	data, err := fetch.Pin{Key: "git 1 " + r.label(), Exact: true}.Get(func() ([]byte, error) {
		var encoded bytes.Buffer
		entries, err := r.load(ctx)
		if err == nil {
			err = gob.NewEncoder(&encoded).Encode(entries)
		}
		return encoded.Bytes(), err
	})
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&entries)
	}
	return entries, err
}

func (r *remote) load(ctx context.Context) ([]entry, error) {
	objects, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	repository := &gogit.Repository{Storer: objects}
	hash, err := repository.ResolveRevision(plumbing.Revision(r.tip))
	if err != nil {
		return nil, missingRefError(r.Ref)
	}
	commit, err := repository.CommitObject(*hash)
	if err != nil {
		return nil, err
	}
	r.commit = commit.Hash.String()
	if err := checkSize(ctx, repository, commit.TreeHash); err != nil {
		return nil, err
	}
	_, local := objects.(*clone)
	l := lister{repository: repository, mayBePartial: local}
	err = l.list(ctx, commit.TreeHash, "")
	return l.entries, err
}

type lister struct {
	repository   *gogit.Repository
	mayBePartial bool
	entries      []entry
}

// list stands in for go-git's own walker, which would take a missing tree for the end.
func (l *lister) list(ctx context.Context, hash plumbing.Hash, prefix string) error {
	tree, err := l.repository.TreeObject(hash)
	if err != nil {
		return fmt.Errorf("cannot read the folder %q: %w", prefix, err)
	}
	for _, member := range tree.Entries {
		e := entry{Path: prefix + member.Name, Mode: member.Mode}
		switch {
		case e.Mode == filemode.Submodule:
		case l.mayBePartial && l.lacks(member.Hash):
			e.Absent = true
		case e.Mode == filemode.Dir:
			if err := l.list(ctx, member.Hash, e.Path+"/"); err != nil {
				return err
			}
			continue
		default:
			if e.Data, err = l.blob(member.Hash); err != nil {
				return fmt.Errorf("cannot read %q: %w", e.Path, err)
			}
		}
		l.entries = append(l.entries, e)
	}
	return context.Cause(ctx)
}

func (l *lister) lacks(hash plumbing.Hash) bool {
	_, err := l.repository.Storer.EncodedObjectSize(hash)
	return errors.Is(err, plumbing.ErrObjectNotFound)
}

func (l *lister) blob(hash plumbing.Hash) ([]byte, error) {
	blob, err := l.repository.BlobObject(hash)
	if err != nil {
		return nil, err
	}
	content, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer func() { _ = content.Close() }()
	return io.ReadAll(content)
}
