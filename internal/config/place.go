package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/event"
)

// A Place is where a source stands in the file, with the local files that it names.
type Place struct {
	File  string
	Line  int
	files []localFile
	// unlocked holds a problem for each entry that slipway.lock lacks.
	unlocked []event.Cause
}

type localFile struct {
	what, path string
	line       int
}

// Missing returns a problem for each of the source's local files that cannot be found, and for each entry that slipway.lock lacks.
func (p Place) Missing() (problems []event.Cause) {
	for _, f := range p.files {
		_, err := os.Stat(f.path)
		cause, failed := errors.AsType[*fs.PathError](err)
		if !failed {
			continue
		}
		name, _ := strings.CutPrefix(f.path, Options{Path: p.File}.Dir()+string(filepath.Separator))
		problem := event.Cause{ID: "bad-config", File: p.File, Line: f.line, Message: "cannot read " + f.what + " " + name + ": " + cause.Err.Error()}
		if errors.Is(err, fs.ErrNotExist) {
			problem.Message, problem.Fix = f.what+" "+name+" does not exist", "a relative path starts at this file's folder"
		}
		problems = append(problems, problem)
	}
	return append(problems, p.unlocked...)
}

// Paths returns the local files and folders that the source names.
func (p Place) Paths() (paths []string) {
	for _, f := range p.files {
		paths = append(paths, f.path)
	}
	return paths
}

// MissingIn returns a problem for each path and each values file of a source in Git that its checkout lacks.
func (p Place) MissingIn(checkout string, s Source) (problems []event.Cause) {
	for what, paths := range map[string][]string{"the path": s.Paths, "the values file": s.ValueFiles} {
		for _, path := range paths {
			if _, err := os.Lstat(filepath.Join(checkout, path)); errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(path, "*?[{:") {
				problems = append(problems, event.Cause{
					ID: "bad-config", File: p.File, Line: p.Line, Message: what + " " + path + " is not in the repository", Fix: "a path starts at the repository's root",
				})
			}
		}
	}
	return problems
}

// notePlace records where a source is. Its paths have been made absolute, unless they are in a repository or are addresses.
func (d *decoder) notePlace(s *Source, keys members) {
	if d.scope == nil {
		return
	}
	place := Place{File: d.Path, Line: keys[""].Line, unlocked: d.holdToLock(s, keys)}
	add := func(what, path string, n *yaml.Node) {
		if filepath.IsAbs(path) && !strings.ContainsAny(strings.TrimPrefix(path, d.Dir()), "*?[{") {
			place.files = append(place.files, localFile{what, path, n.Line})
		}
	}
	add("the chart", s.Chart, keys["chart"])
	add("the path", s.Path, keys["path"])
	add("the kustomization", s.Kustomize, keys["kustomize"])
	add("the repository", s.Git, keys["git"])
	for _, f := range s.namedFiles() {
		add(f.what, f.path, f.node(keys))
	}
	d.scope.places = append(d.scope.places, place)
	d.scope.inValues = d.scope.inValues || len(s.ValueFiles) > 0
}
