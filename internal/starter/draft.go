// Package starter writes a first slipway.yaml, from Helm's releases or from a helmfile.yaml.
//
// It may import claim, config, event, manifest and redact. No message of it quotes a value.
package starter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/event"
)

// A Draft is a slipway.yaml and the files beside it, which have not been written yet.
type Draft struct {
	// path is that of slipway.yaml.
	path     string
	bundles  []*bundle
	files    []file
	warnings []event.Cause
	// holdsSecret is true if slipway.yaml itself has a secret value.
	holdsSecret bool
}

// A bundle has the keys of config.Bundle that a draft may need.
type bundle struct {
	Name              string   `yaml:"name"`
	Namespace         string   `yaml:"namespace,omitempty"`
	Suspend           bool     `yaml:"suspend,omitempty"`
	DependsOn         []string `yaml:"dependsOn,omitempty,flow"`
	Timeout           string   `yaml:"timeout,omitempty"`
	NoHooks           bool     `yaml:"noHooks,omitempty"`
	RollbackOnFailure bool     `yaml:"rollbackOnFailure,omitempty"`
	SOPS              bool     `yaml:"sops,omitempty"`
	Sources           []source `yaml:"sources"`
}

// A source has those of config.Source.
type source struct {
	Path        string   `yaml:"path,omitempty"`
	Kustomize   string   `yaml:"kustomize,omitempty"`
	Chart       string   `yaml:"chart,omitempty"`
	Repo        string   `yaml:"repo,omitempty"`
	Version     string   `yaml:"version,omitempty"`
	Release     string   `yaml:"release,omitempty"`
	PlainHTTP   bool     `yaml:"plainHTTP,omitempty"`
	Verify      bool     `yaml:"verify,omitempty"`
	Keyring     string   `yaml:"keyring,omitempty"`
	SkipCRDs    bool     `yaml:"skipCRDs,omitempty"`
	KubeVersion string   `yaml:"kubeVersion,omitempty"`
	APIVersions []string `yaml:"apiVersions,omitempty"`
	ValueFiles  []string `yaml:"valueFiles,omitempty"`
	Set         []string `yaml:"set,omitempty"`
	SetString   []string `yaml:"setString,omitempty"`
	SetFile     []string `yaml:"setFile,omitempty"`
}

// A file's path starts at the folder of slipway.yaml.
type file struct {
	path   string
	data   []byte
	secret bool
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// add adds the bundle of a release. It has the release's name, unless that is taken or is not valid for a bundle.
func (d *Draft) add(release, namespace string) *bundle {
	taken := func(name string) bool {
		return slices.ContainsFunc(d.bundles, func(b *bundle) bool { return b.Name == name })
	}
	label := func(text string) string {
		text = notInLabel.ReplaceAllString(strings.ToLower(text), "-")
		return cmp.Or(strings.Trim(text[:min(len(text), 58)], "-"), "release")
	}
	name := label(release)
	if taken(name) {
		name = label(release + "-" + namespace)
	}
	for base, n := name, 2; taken(name); n++ {
		name = base + "-" + strconv.Itoa(n)
	}
	b := &bundle{Name: name, Namespace: namespace, Sources: []source{{}}}
	if name != release {
		b.Sources[0].Release = release
	}
	d.bundles = append(d.bundles, b)
	return b
}

// addValues adds a file of values, which lies over the bundle's earlier ones.
func (d *Draft) addValues(b *bundle, data []byte, secret bool) {
	path := "values/" + b.Name + ".yaml"
	for n := 2; slices.ContainsFunc(d.files, func(f file) bool { return f.path == path }); n++ {
		path = fmt.Sprintf("values/%s.%d.yaml", b.Name, n)
	}
	d.files = append(d.files, file{path, data, secret})
	b.Sources[0].ValueFiles = append(b.Sources[0].ValueFiles, path)
}

func (d *Draft) warn(cause event.Cause) {
	cause.ID = "not-carried-over"
	if !slices.ContainsFunc(d.warnings, func(other event.Cause) bool { return other.String() == cause.String() }) {
		d.warnings = append(d.warnings, cause)
	}
}

func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.Bytes(), err
}

// Write creates the files: all of them or, if one exists already, none. Only their owner may read those with secret values.
func (d *Draft) Write() (*event.InitResult, error) {
	if len(d.bundles) == 0 {
		return nil, &slipway.InputError{Problems: append(d.warnings, event.Cause{ID: "bad-input", Message: "there is no release to convert"})}
	}
	text, err := encode(map[string][]*bundle{"bundles": d.bundles})
	if err != nil {
		return nil, err
	}
	files := append([]file{{filepath.Base(d.path), text, d.holdsSecret}}, d.files...)
	var problems []event.Cause
	for i := range files {
		files[i].path = filepath.Join(filepath.Dir(d.path), files[i].path)
		problems = append(problems, Taken(files[i].path)...)
	}
	if problems != nil {
		return nil, &slipway.InputError{Problems: problems}
	}
	result := &event.InitResult{Warnings: d.warnings}
	for _, b := range d.bundles {
		result.Bundles = append(result.Bundles, b.Name)
	}
	for _, f := range files {
		if err := f.create(); err != nil {
			for _, path := range result.Written {
				err = errors.Join(err, os.Remove(path))
			}
			return nil, err
		}
		if result.Written = append(result.Written, f.path); f.secret {
			result.SecretFiles = append(result.SecretFiles, f.path)
		}
	}
	return result, nil
}

// Taken returns a problem if something exists at a path.
func Taken(path string) []event.Cause {
	if _, err := os.Lstat(path); err != nil {
		return nil
	}
	return []event.Cause{{ID: "bad-input", File: path, Message: "this file already exists, and init does not overwrite files", Fix: "move it away, or write to another folder"}}
}

func (f file) create() error {
	mode := fs.FileMode(0o644)
	if f.secret {
		mode = 0o600
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.Write(f.data)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, os.Remove(f.path))
	}
	return nil
}
