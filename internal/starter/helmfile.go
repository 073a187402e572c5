package starter

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// keys are those of a YAML map, with what it merges in.
type keys map[string]yaml.Node

func (k keys) sorted() []string { return slices.Sorted(maps.Keys(k)) }

// text returns a key's value if that is a scalar.
func (k keys) text(key string) (text string) {
	n := k[key]
	_ = n.Decode(&text) // any other value counts as none
	return text
}

// A helmfile is a helmfile.yaml that is being carried over.
type helmfile struct {
	*Draft
	file         string
	repositories map[string]keys
	defaults     keys
	// needs holds each bundle's, and ids the bundle of each NAMESPACE/RELEASE.
	needs map[*bundle][]yaml.Node
	ids   map[string]*bundle
}

// FromHelmfile drafts the file at path from a helmfile.yaml. It runs no template. A
// bundle that lacks something which would change its objects is written as suspended.
func FromHelmfile(file, path string) (*Draft, error) {
	documents, problems := readDocuments(file)
	if problems != nil {
		return nil, &slipway.InputError{Problems: problems}
	}
	h := &helmfile{Draft: &Draft{path: path}, file: file, repositories: map[string]keys{}, defaults: keys{}, needs: map[*bundle][]yaml.Node{}, ids: map[string]*bundle{}}
	var releases []*yaml.Node
	for _, document := range documents {
		for _, key := range document.sorted() {
			releases = append(releases, h.topLevel(key, document[key])...)
		}
	}
	for _, n := range releases {
		h.addRelease(n)
	}
	h.resolveNeeds()
	slices.SortStableFunc(h.warnings, func(a, b event.Cause) int { return a.Line - b.Line })
	return h.Draft, nil
}

var (
	faultyLine = regexp.MustCompile(`line (\d+)`)
	// controlLine matches a line that starts with a template, and so may add or remove any key.
	controlLine = regexp.MustCompile(`(?m)^[ \t]*\{\{`)
)

func readDocuments(file string) (documents []keys, _ []event.Cause) {
	text, problems := config.ReadFile(file)
	if problems != nil {
		return nil, problems
	} else if len(text) > config.MaxSize {
		return nil, []event.Cause{{ID: "bad-input", File: file, Message: "the file is too large"}}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document keys
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err == nil {
			documents = append(documents, document)
			continue
		}
		problem := event.Cause{ID: "bad-input", File: file, Message: "this is not a helmfile in valid YAML"}
		if m := faultyLine.FindStringSubmatch(err.Error()); m != nil {
			problem.Line, _ = strconv.Atoi(m[1])
		}
		if at := controlLine.FindIndex(text); at != nil {
			problem.Line = bytes.Count(text[:at[0]], []byte("\n")) + 1
		}
		if bytes.Contains(text, []byte("{{")) {
			problem.Message, problem.Fix = "this helmfile is a template, and init reads only plain YAML", "run helmfile build --embed-values > plain.yaml, and pass that file"
		}
		return nil, []event.Cause{problem}
	}
}

func (h *helmfile) note(line int, message, fix string) {
	h.warn(event.Cause{File: h.file, Line: line, Message: message, Fix: fix})
}

// topLevel takes in a key of the file, and returns the releases that it lists.
func (h *helmfile) topLevel(key string, n yaml.Node) []*yaml.Node {
	switch key {
	case "releases":
		return h.items(key, &n)
	case "repositories":
		for _, item := range h.items(key, &n) {
			var repository keys
			if item.Decode(&repository) == nil {
				h.repositories[repository.text("name")] = repository
			}
		}
	case "helmDefaults":
		var defaults keys
		if n.Decode(&defaults) != nil {
			h.note(n.Line, "helmDefaults is not a map, and is not carried over", "")
		}
		maps.Copy(h.defaults, defaults)
	case "kubeVersion", "apiVersions":
		h.defaults[key] = n
	case "templates", "filepath", "renderedvalues": // the releases have merged in the first; helmfile build adds the others
	case "environments":
		h.note(n.Line, "environments and their values are not carried over", "add them under environments in slipway.yaml, with their contexts and variables")
	case "bases", "helmfiles":
		h.note(n.Line, "the files under "+key+" were not read, so their releases and settings are missing", "run helmfile build --embed-values > plain.yaml, and pass that file")
	default:
		h.note(n.Line, key+" is not carried over", "")
	}
	return nil
}

func (h *helmfile) items(key string, n *yaml.Node) (items []*yaml.Node) {
	var list []yaml.Node
	if n.Decode(&list) != nil {
		h.note(n.Line, key+" is not a list, and is not carried over", "")
	}
	for i := range list {
		items = append(items, manifest.Unalias(&list[i]))
	}
	return items
}

// resolveNeeds turns [[CONTEXT/]NAMESPACE/]RELEASE into bundles.
func (h *helmfile) resolveNeeds() {
	for _, b := range h.bundles {
		for _, need := range h.needs[b] {
			parts := append([]string{b.Namespace}, strings.Split(need.Value, "/")...)
			if other := h.ids[strings.Join(parts[len(parts)-2:], "/")]; other == nil {
				h.note(need.Line, "the bundle "+b.Name+" does not wait for this release, which is not in the new file", "")
			} else if !slices.Contains(b.DependsOn, other.Name) {
				b.DependsOn = append(b.DependsOn, other.Name)
			}
		}
	}
}

// rebased returns a path of the helmfile as slipway.yaml has to write it.
func (h *helmfile) rebased(path string) string {
	if filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	target := h.local(path)
	if relative, err := filepath.Rel(config.Options{Path: h.path}.Dir(), target); err == nil {
		return filepath.ToSlash(relative)
	}
	return target
}

// local returns a path of the helmfile as an absolute one.
func (h *helmfile) local(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(config.Options{Path: h.file}.Dir(), path)
}
