package kustomize

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/content"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// A patchLoader reads the patches of one Read.
type patchLoader struct {
	Patched
	target  source.Target
	changes []change
	// secrets are the decrypted values of the patches, and read is all that they consist of.
	secrets []string
	read    []byte
}

// load adds a patch. One that the user gave directly, and not in a file's list, is outermost.
func (l *patchLoader) load(ctx context.Context, patch Patch, outermost bool) error {
	if (patch.Path == "") == (strings.TrimSpace(patch.Patch) == "") {
		return faultAt(manifest.Origin{File: patch.File, Line: patch.Line}, "a patch needs exactly one of the fields path and patch", "")
	}
	f, err := l.text(ctx, patch, outermost)
	if err != nil {
		return err
	}
	text, ok := yamltext.Decode(f.Data)
	documents := yamltext.Split(text, f.Lines)
	if !ok || len(documents) == 0 {
		return faultAt(manifest.Origin{File: f.Name}, "the patch is empty, or is not text", "")
	}
	l.secrets, l.read = append(l.secrets, f.Secrets...), fmt.Appendf(l.read, "%q %+v %+v\n", text, patch.Target, patch.Options)
	var errs []error
	for _, d := range documents {
		errs = append(errs, l.loadDocument(ctx, patch, patchDocument{d, f.Name}, outermost))
	}
	return errors.Join(errs...)
}

func (l *patchLoader) text(ctx context.Context, patch Patch, outermost bool) (source.File, error) {
	var from source.Source = inlinePatch(patch)
	if patch.Path != "" && l.Open != nil {
		from = l.Open(patch.Path)
	} else if patch.Path != "" {
		from = source.Path(patch.Path)
	}
	if l.Wrap != nil && (outermost || patch.Path != "") { // the text in a list has been wrapped with its file
		from = l.Wrap(from)
	}
	files, err := from.Read(ctx, l.target)
	switch {
	case err != nil:
		return source.File{}, err
	case len(files) != 1 || files[0].Discovered:
		return source.File{}, fmt.Errorf("%s: this is a folder or a glob; name one file for each patch", source.NameOf(ctx, patch.Path))
	}
	return content.Of(ctx, l.target, files[0])
}

// An inlinePatch is the source of a patch's own text.
type inlinePatch Patch

func (p inlinePatch) Read(context.Context, source.Target) ([]source.File, error) {
	lines := make([]int, strings.Count(p.Patch, "\n")+1)
	for i := range lines {
		lines[i] = p.Line + i
	}
	return []source.File{{Name: p.File, Data: []byte(p.Patch), Lines: lines}}, nil
}

// A patchDocument is one document of a patch's text.
type patchDocument struct {
	yamltext.Document
	file string
}

func (d patchDocument) at(line int) manifest.Origin {
	return manifest.Origin{File: d.file, Line: manifest.SourceLine(d.Lines, min(line, len(d.Lines)))}
}

func faultAt(at manifest.Origin, cause, fix string) error {
	return manifest.Problems{{Origin: at, Cause: cause, Fix: fix}}
}

func (l *patchLoader) loadDocument(ctx context.Context, patch Patch, d patchDocument, outermost bool) error {
	if err := yaml.Unmarshal([]byte(d.Text), new(any)); err != nil {
		line, cause := yamltext.Fault(err)
		return faultAt(d.at(line), "the patch is "+cause, "")
	}
	items, err := d.items()
	switch {
	case err != nil:
		return err
	case items == nil:
		c, err := newChange(patch, d)
		l.changes = append(l.changes, c)
		return err
	case !outermost || patch.Target != nil || patch.Options != (PatchOptions{}):
		return faultAt(d.at(1), "this is a list of patches, where one patch is expected", "give each item of the list its own target")
	}
	var errs []error
	for _, item := range items {
		listed, err := d.decode(item)
		if err == nil {
			listed.Path = beside(patch.Path, listed.Path)
			err = l.load(ctx, listed, false)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// items returns those of a list of patches, or nil if the document is one patch.
func (d patchDocument) items() ([]*yaml.Node, error) {
	root := d.Tree()
	isOperation := func(n *yaml.Node) bool { return yamltext.Field(n, "op").Kind != 0 }
	if root.Kind == yaml.SequenceNode && !slices.ContainsFunc(root.Content, isOperation) {
		return root.Content, nil
	}
	list := yamltext.Field(root, "patches")
	if list.Kind == 0 || !slices.Contains([]string{"", "Kustomization", "Component"}, yamltext.Field(root, "kind").Value) {
		return nil, nil
	}
	for i := 0; i < len(root.Content); i += 2 {
		if key := root.Content[i]; !slices.Contains([]string{"patches", "apiVersion", "kind", "metadata"}, key.Value) {
			return nil, faultAt(d.at(key.Line), "only the field patches is read from this file, so "+key.Value+" would have no effect", "remove it")
		}
	}
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return nil, faultAt(d.at(list.Line), "patches is not a list of patches", "put a dash before each item")
	}
	return list.Content, nil
}

func (d patchDocument) decode(item *yaml.Node) (patch Patch, _ error) {
	var fields any
	err := item.Decode(&fields)
	if err == nil {
		text, _ := yaml.Marshal(fields) // it has just been decoded
		err = k8syaml.UnmarshalStrict(text, &patch)
	}
	if err != nil {
		cause := "this item does not have the form of a kustomization's patch"
		if _, unknown, ok := strings.Cut(err.Error(), "unknown field "); ok {
			cause = "this patch has the unknown field " + unknown
		}
		return patch, faultAt(d.at(item.Line), cause, "use the fields path or patch, and optionally target and options")
	}
	line, text := item.Line, yamltext.Field(item, "patch")
	if text.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		line = text.Line + 1
	}
	patch.File, patch.Line = d.file, d.at(line).Line
	return patch, nil
}

// beside resolves a path that the file at base holds.
func beside(base, path string) string {
	if path == "" || strings.Contains(path, "://") {
		return path
	}
	if address, err := url.Parse(base); err == nil && address.Host != "" {
		return address.ResolveReference(&url.URL{Path: path}).String()
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(base), path)
}
