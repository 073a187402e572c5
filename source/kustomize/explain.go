package kustomize

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// A rewording replaces a part of kustomize's errors.
type rewording struct {
	part *regexp.Regexp
	with string
}

var rewordings = []rewording{
	// It tries each resource as a file and as a directory, and reports both.
	{regexp.MustCompile(`accumulation err='accumulating resources from '[^']*': [^\n]*?(must resolve to a file|is a directory)': recursed accumulation of path`), "in"},
	{regexp.MustCompile(`(?s)accumulation err='(.*)': must build at directory: .*`), "$1"},
	{regexp.MustCompile(`evalsymlink failure on ('[^']*') : lstat .*: `), "$1: "},
	{regexp.MustCompile(`accumulating resources(: | from )`), ""},
	// It quotes objects, fields, patches, literals and the lines of env files, any of which may be secret.
	{regexp.MustCompile("(?s) with config: `\n.*?\n`"), ""},
	{regexp.MustCompile(`(?s)line [^:]* has invalid utf8 bytes.*`), "a line is not valid UTF-8; save the file as UTF-8"},
	{regexp.MustCompile(`(?s)(out of bounds for value|node contents:|content summary:|is not a string:).*`), "$1 (content not shown)"},
	{regexp.MustCompile(`(?s)literal sources \[.*`), "a literal is not of the form KEY=VALUE"},
	{regexp.MustCompile(`(?s)(\{\{|map\[|\{"|\[\{|\[patch: |\\n|\n\s*(apiVersion|kind|data|stringData|- op):).*`), "(content not shown)"},
	{regexp.MustCompile(`://[^/\s]*@`), "://"},
	{regexp.MustCompile(`(?s).*--enable-helm.*`), "helmCharts is not supported; pass the chart with " + advice.Chart.String()},
}

var (
	malformed  = regexp.MustCompile(`MalformedYAMLError: .* in File: (.*)`)
	quotedPath = regexp.MustCompile(`'/[^']*'`)
)

// withoutContent rewords one of kustomize's errors, and drops the objects that it quotes.
func withoutContent(text string) string {
	for _, r := range rewordings {
		text = r.part.ReplaceAllString(text, r.with)
	}
	return text
}

// explain makes an error of kustomize shorter, and safe to show.
func (d *disk) explain(err error) error {
	if d.errs != nil {
		return errors.Join(d.errs...)
	}
	if problems := d.syntaxProblems(err); problems != nil {
		return problems
	}
	text := quotedPath.ReplaceAllStringFunc(withoutContent(err.Error()), func(quoted string) string { return "'" + d.asGiven(strings.Trim(quoted, "'")) + "'" })
	for path := range d.urls {
		text = strings.ReplaceAll(text, filepath.Base(path), cmp.Or(d.read[path].Name, "a download"))
	}
	text = redact.Text(text, append(d.secrets(func(string) bool { return true }), d.declaredSecrets()...))
	return source.LibraryError(d.ctx, errors.New(text))
}

// syntaxProblems asks our own parser, since kustomize counts lines from the
// start of the document and not of the file.
func (d *disk) syntaxProblems(err error) (all manifest.Problems) {
	m := malformed.FindStringSubmatch(err.Error())
	if m == nil {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(d.read)) {
		if f := d.read[path]; filepath.Base(path) == filepath.Base(m[1]) {
			_, err := manifest.Parse([]manifest.File{{Name: f.Name, Data: f.Data, Lines: f.Lines}})
			problems, _ := errors.AsType[manifest.Problems](err)
			all = append(all, problems...)
		}
	}
	return all
}

// declaredSecrets returns the values of the Secrets that were read.
func (d *disk) declaredSecrets() (values []string) {
	for f := range maps.Values(d.read) {
		text, _ := yamltext.Decode(f.Data)
		for _, document := range yamltext.Split(text, nil) {
			if !strings.Contains(document.Text, "Secret") {
				continue
			}
			if root := document.Tree(); yamltext.Field(root, "kind").Value == "Secret" {
				for i, n := range slices.Concat(yamltext.Field(root, "data").Content, yamltext.Field(root, "stringData").Content) {
					if i%2 == 1 {
						values = append(values, n.Value)
					}
				}
			}
		}
	}
	return values
}
