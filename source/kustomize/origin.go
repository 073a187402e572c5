package kustomize

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// originAnnotation is where kustomize records the file that an object came from.
const originAnnotation = "config.kubernetes.io/origin"

// buildWithOrigins returns the objects, and the file of each. Kustomize tells that only in an
// annotation. If a replacement or a patch has copied it elsewhere, the objects are built again without it.
func (d *disk) buildWithOrigins() (objects []*resource.Resource, origins []source.File, err error) {
	if objects, err = d.build(); err != nil {
		return nil, nil, err
	}
	copied := false
	for _, o := range objects {
		if origins = append(origins, d.origin(o)); d.keepOrigins {
			continue
		}
		if err := o.SetOrigin(nil); err != nil {
			return nil, nil, err
		}
		copied = copied || mentions(o.YNode(), originAnnotation)
	}
	if !copied {
		return objects, origins, nil
	}
	root := d.read[d.kustomization]
	root.Data = d.withoutOrigins
	d.read[d.kustomization] = root
	if objects, err = d.build(); err == nil && len(objects) != len(origins) {
		err = errors.New("the kustomization produces different objects each time it is built")
	}
	return objects, origins, err
}

func mentions(n *yaml.Node, text string) bool {
	return strings.Contains(n.Value, text) || slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return mentions(child, text) })
}

// files returns the built objects, under the names of the files that they came from.
func (d *disk) files(objects []*resource.Resource, origins []source.File) ([]source.File, error) {
	var names []string
	built := map[string][]yamltext.Document{}
	declared := map[string]declarations{}
	for i, o := range objects {
		f := origins[i]
		text, err := o.AsYAML()
		if err != nil {
			return nil, d.explain(err)
		}
		if declared[f.Name] == nil {
			names, declared[f.Name] = append(names, f.Name), declarationsOf(f)
		}
		from := declared[f.Name].find(o.GetKind(), o.GetName(), o.GetNamespace())
		built[f.Name] = append(built[f.Name], from.document.Derive(string(text), from.node))
	}
	if names == nil {
		return []source.File{{Name: d.name(d.kustomization)}}, nil
	}
	files := make([]source.File, len(names))
	for i, name := range names {
		files[i].Name = name
		files[i].Data, files[i].Lines = yamltext.Join(built[name])
		// What has no objects of its own, such as a patch, may have put a value anywhere.
		files[i].Secrets = d.secrets(func(from string) bool { return from == name || built[from] == nil })
	}
	// Kustomize passes over a resource file that has been emptied, as a folder does.
	for _, path := range slices.Sorted(maps.Keys(d.read)) {
		if f := d.read[path]; built[f.Name] == nil && noObjects.Match(f.Data) {
			files = append(files, source.File{Name: f.Name, Discovered: true})
		}
	}
	return files, nil
}

// noObjects matches what a failed render leaves in a file: nothing, or a list without items.
var noObjects = regexp.MustCompile(`^(\s|---|null|\{\})*$|(?m:^|[{,]\s*)"?items"?:\s*\[\]`)

// secrets returns the decrypted values of the files whose names are chosen.
func (d *disk) secrets(chosen func(name string) bool) []string {
	var all []string
	for _, path := range slices.Sorted(maps.Keys(d.read)) {
		if f := d.read[path]; chosen(f.Name) {
			all = append(all, f.Secrets...)
		}
	}
	return all
}

// origin returns a file without data for an object that was generated or cloned.
func (d *disk) origin(o *resource.Resource) source.File {
	origin, err := o.GetOrigin()
	if err != nil || origin == nil {
		return source.File{Name: d.name(d.kustomization)}
	}
	path := cmp.Or(origin.Path, origin.ConfiguredIn)
	if origin.Repo != "" {
		return source.File{Name: withoutCredentials(origin.Repo) + "//" + filepath.ToSlash(path)}
	}
	path = filepath.Join(d.dir, path)
	if resolved, err := realPath(path); err == nil {
		path = resolved
	}
	f, ok := d.read[path]
	if !ok {
		return source.File{Name: d.name(d.kustomization)}
	}
	if origin.Path == "" {
		f.Data = nil
	}
	return f
}

func withoutCredentials(address string) string {
	if u, err := fetch.ParseURL(address); err == nil && u.Host != "" {
		return fetch.Name(u)
	}
	return address[strings.LastIndexByte(address, '@')+1:]
}

// A declaration is an object as the user wrote it.
type declaration struct {
	document yamltext.Document
	node     *yaml.Node
}

// declarations holds a file's objects by kind and name.
type declarations map[[2]string][]declaration

func declarationsOf(f source.File) declarations {
	all := declarations{}
	text, _ := yamltext.Decode(f.Data)
	for _, document := range yamltext.Split(text, f.Lines) {
		nodes := []*yaml.Node{document.Tree()}
		if strings.HasSuffix(yamltext.Field(nodes[0], "kind").Value, "List") {
			nodes = append(nodes, yamltext.Field(nodes[0], "items").Content...)
		}
		for _, n := range nodes {
			key := [2]string{yamltext.Field(n, "kind").Value, yamltext.Field(n, "metadata", "name").Value}
			all[key] = append(all[key], declaration{document, n})
		}
	}
	return all
}

// find takes the longest declared name within name, to which prefixes and
// suffixes have been added. With none, the lines stay unknown.
func (all declarations) find(kind, name, namespace string) declaration {
	for size := min(len(name), 253); size > 0; size-- {
		for start := 0; start+size <= len(name); start++ {
			if found := all[[2]string{kind, name[start : start+size]}]; found != nil {
				return found[max(0, slices.IndexFunc(found, func(d declaration) bool {
					return yamltext.Field(d.node, "metadata", "namespace").Value == namespace
				}))]
			}
		}
	}
	return declaration{node: &yaml.Node{}}
}
