package config

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Patch is an item of a kustomization's patches.
type Patch struct {
	Path    string       `key:"path,choice" variables:"address" doc:"A file with the patch, or with a list of patches. For a source in Git it is in the repository."`
	Patch   string       `key:"patch,choice" doc:"The text of a strategic merge patch, or of a JSON 6902 patch."`
	Target  PatchTarget  `key:"target" doc:"The objects to patch. Without it, a strategic merge patch is for the object that it names."`
	Options PatchOptions `key:"options" doc:"What a strategic merge patch may change."`

	// HasTarget tells an empty target, which matches every object, from none.
	HasTarget bool
	// File and Line are where the text of Patch starts.
	File string
	Line int
}

// A PatchTarget chooses the objects that match all that it gives.
type PatchTarget struct {
	Group              string `key:"group" doc:"The API group, as a regular expression."`
	Version            string `key:"version" doc:"The API version, as a regular expression."`
	Kind               string `key:"kind" doc:"The kind, as a regular expression."`
	Name               string `key:"name" doc:"The name, as a regular expression."`
	Namespace          string `key:"namespace" doc:"The namespace, as a regular expression."`
	LabelSelector      string `key:"labelSelector" doc:"A selector on the labels."`
	AnnotationSelector string `key:"annotationSelector" doc:"A selector on the annotations."`
}

// PatchOptions are as in a kustomization.
type PatchOptions struct {
	AllowNameChange bool `key:"allowNameChange" doc:"Give the patch's name to its targets."`
	AllowKindChange bool `key:"allowKindChange" doc:"Give the patch's kind to its targets."`
}

func (p *Patch) finish(d *decoder, keys members) {
	p.HasTarget = keys["target"] != nil
	if text := keys["patch"]; text != nil {
		if p.File, p.Line = d.Path, text.Line; text.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			p.Line++
		}
	}
}

// A namedFile is the path or the URL in an item of a source's valueFiles, setFile or patches.
type namedFile struct {
	key, what string
	item      int
	path      string
	// move gives the item another path.
	move func(to string)
}

func (f namedFile) node(keys members) *yaml.Node { return keys[f.key].Content[f.item] }

func (s *Source) namedFiles() (all []namedFile) {
	for i, path := range s.ValueFiles {
		all = append(all, namedFile{"valueFiles", "the values file", i, path, func(to string) { s.ValueFiles[i] = to }})
	}
	for i, item := range s.SetFile {
		key, path, _ := strings.Cut(item, "=")
		all = append(all, namedFile{"setFile", "the file", i, path, func(to string) { s.SetFile[i] = key + "=" + to }})
	}
	for i, patch := range s.Patches {
		if patch.Path != "" {
			all = append(all, namedFile{"patches", "the patch", i, patch.Path, func(to string) { s.Patches[i].Path = to }})
		}
	}
	return all
}

// locateFiles makes the paths of a source's own files absolute or, for Git, relative to the repository's root.
func (s *Source) locateFiles(d *decoder, keys members) {
	for _, f := range s.namedFiles() {
		if f.key == "setFile" && f.path == "" {
			d.fail(f.node(keys), "", "an item of setFile must be KEY=PATH")
		}
		if s.Git != "" {
			f.move(d.inRepository(f.path, f.node(keys)))
		} else {
			f.move(d.local(f.path))
		}
	}
	if s.Keyring = d.local(s.Keyring); s.Keyring != "" && !s.Verify {
		d.fail(keys["keyring"], "add verify: true", "keyring has no effect in a source that is not verified")
	}
}
