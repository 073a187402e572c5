package input

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/source"
)

// Rendered is what a bundle's sources yielded, perhaps only in part.
type Rendered struct {
	// Namespace is given to namespaced objects that declare none.
	Namespace string
	Files     []source.File
	// Incomplete says that a source failed, so that objects may be missing.
	Incomplete bool
	// Secrets are values to mask, beyond those that the files hold.
	Secrets []string
	// Takes, if set, chooses the kinds that belong to the bundle.
	Takes func(schema.GroupKind) bool
}

// Parse returns all the objects that can be read and that the bundle takes, and what is wrong with the rest.
func Parse(r Rendered) (*Input, manifest.Problems) {
	in := &Input{Namespace: r.Namespace, Secrets: slices.Clone(r.Secrets), Charts: ChartsOf(r.Files)}
	texts := make([]manifest.File, len(r.Files))
	for i, f := range r.Files {
		// Its objects get no source's name: to take a source out of the agent's file is an edit, not a mistake.
		f.Source = ""
		texts[i] = textOf(f)
		in.Secrets = append(in.Secrets, f.Secrets...)
	}
	parsed, err := manifest.Parse(texts)
	faults, _ := errors.AsType[manifest.Problems](err)
	faults = slices.DeleteFunc(faults, func(p manifest.Problem) bool { return p.Reason == manifest.NoObjects })
	in.Sources, in.Incomplete = sourcesOf(r.Files, parsed), r.Incomplete || len(faults) > 0
	for _, object := range parsed.Objects {
		// Of two declarations that differ, neither is known to be the one that is meant.
		disputed := slices.ContainsFunc(faults, func(p manifest.Problem) bool { return p.Reason == manifest.DeclaredTwice && p.Object == object.ID() })
		if (r.Takes == nil || r.Takes(object.ID().GroupKind())) && !disputed {
			in.Objects = append(in.Objects, object)
		}
	}
	if len(faults) == 0 {
		in.Warnings = skippedWarnings(parsed)
	}
	in.Warnings = append(in.Warnings, droppedWarnings(in.Charts)...)
	return in, faults
}
