package kustomize

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// Patched is a source of the objects of other sources, changed by patches as a
// kustomization would change them. A patch that matches no object is an error.
type Patched struct {
	Sources []source.Source
	// Patches apply in order.
	Patches []Patch
	// Open, if set, is used in place of [source.Path] for a patch's Path.
	Open func(path string) source.Source
	// Wrap, if set, is put around each patch as it is read, as [source.SOPS] can be.
	Wrap func(source.Source) source.Source
}

// A Patch is an item of a kustomization's patches: strategic merge patches, or a JSON 6902 patch.
type Patch struct {
	// Path is a file or a URL, and Patch the text itself; one of them is given. With
	// no Target and no Options, it may also be a list of such items, alone or under "patches".
	Path  string `json:"path"`
	Patch string `json:"patch"`
	// Target chooses the objects. Without one, a strategic merge patch is for the object that it names.
	Target  *Target      `json:"target"`
	Options PatchOptions `json:"options"`
	// File and Line, if set, are where messages say that the text of Patch starts.
	File string `json:"-"`
	Line int    `json:"-"`
}

// A Target chooses the objects that match all that it gives. All but the selectors are regular expressions.
type Target struct {
	Group              string `json:"group"`
	Version            string `json:"version"`
	Kind               string `json:"kind"`
	Name               string `json:"name"`
	Namespace          string `json:"namespace"`
	LabelSelector      string `json:"labelSelector"`
	AnnotationSelector string `json:"annotationSelector"`
}

// PatchOptions let a strategic merge patch give its own name or kind to its targets.
type PatchOptions struct {
	AllowNameChange bool `json:"allowNameChange"`
	AllowKindChange bool `json:"allowKindChange"`
}

// Read returns the files of the sources, under their own names and with their own lines.
// After an error it returns none, since they would not be as patched.
func (p Patched) Read(ctx context.Context, target source.Target) ([]source.File, error) {
	var files []source.File
	var errs []error
	for _, s := range p.Sources {
		read, err := s.Read(ctx, target)
		files, errs = append(files, read...), append(errs, err)
	}
	l := patchLoader{Patched: p, target: target}
	for i, patch := range p.Patches {
		if patch.File = source.NameOf(ctx, patch.File); patch.File == "" {
			patch.File, patch.Line = fmt.Sprintf("patch %d", i+1), 1
		}
		errs = append(errs, l.load(ctx, patch, true))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return fetch.Await(ctx, func() ([]source.File, error) {
		defer lockSchema()()
		return l.apply(files)
	})
}

func (l *patchLoader) apply(files []source.File) ([]source.File, error) {
	opened := make([]*patchedFile, len(files))
	var objects []*object
	for i, f := range files {
		opened[i] = openFile(f, l.mayMatchKind)
		objects = append(objects, opened[i].objects()...)
	}
	var problems manifest.Problems
	for _, c := range l.changes {
		if problem := c.applyTo(objects, l.target.Namespace); problem != nil {
			problems = append(problems, *problem)
		}
	}
	if problems != nil {
		return nil, l.explain(problems, files)
	}
	var patched []source.File
	for _, o := range opened {
		f, err := o.result()
		if err != nil {
			return nil, err
		}
		if o.changed() {
			f.Secrets = slices.Concat(f.Secrets, l.secrets)
		}
		if o.changed() && f.Basis != "" {
			f.Basis = fmt.Sprintf("%x", sha256.Sum256(append([]byte(f.Basis), l.read...)))
		}
		patched = append(patched, f)
	}
	return patched, nil
}

func (l *patchLoader) mayMatchKind(kind string) bool {
	return slices.ContainsFunc(l.changes, func(c change) bool { return c.kinds.MatchString(kind) })
}

// explain adds the faults of the files themselves, since a patch cannot match an object that does not parse.
func (l *patchLoader) explain(problems manifest.Problems, files []source.File) error {
	known := redact.Known{}
	var texts []manifest.File
	for _, f := range files {
		texts = append(texts, manifest.File{Name: f.Name, Data: f.Data, Lines: f.Lines, Discovered: f.Discovered})
		known.Add(nil, f.Secrets)
	}
	parsed, err := manifest.Parse(texts)
	faults, _ := errors.AsType[manifest.Problems](err)
	known.Add(parsed.Objects, l.secrets)
	return known.Redactor().Error(append(problems, faults...))
}
