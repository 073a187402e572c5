package config

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// MaxSize is the size of the largest file, which must fit into a Secret.
const MaxSize = 900 << 10

// ReadFile returns the text of a file, or why it cannot be read.
func ReadFile(path string) ([]byte, []event.Cause) {
	var text []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, MaxSize+1))
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, []event.Cause{{ID: "bad-config", File: path, Message: "cannot read the file: " + inner.Err.Error()}}
	}
	return text, nil
}

// Parse reads a file for the environment that the options name. It returns either a configuration or every problem found.
func Parse(data []byte, options Options) (*Config, []event.Cause) {
	file, problems := ParseAll(data, options)
	if problems != nil {
		return nil, problems
	}
	c, problems := file.For(options.Environment)
	if problems == nil {
		problems = file.checkContext(options)
	}
	if problems != nil {
		return nil, problems
	}
	return c, nil
}

// ParseAll reads a file for all its environments. With problems, the file
// holds the bundles that have none, and serves only to look for further faults.
func ParseAll(data []byte, options Options) (*File, []event.Cause) {
	d := &decoder{Options: options}
	file := &File{}
	switch root := d.document(data); {
	case root == nil:
	case isGitLab(root):
		file = &File{Configs: []*Config{{Bundles: d.gitLab(root)}}, GitLab: true}
	default:
		d.lock = options.readLock()
		file = d.file(root)
	}
	file.path = options.Path
	for _, c := range file.Configs {
		c.Warnings = InOrder(d.warnings)
	}
	return file, InOrder(d.problems)
}

// InOrder sorts problems by file and line, and lists each once.
func InOrder(problems []event.Cause) []event.Cause {
	return slices.CompactFunc(slices.SortedFunc(slices.Values(problems), func(a, b event.Cause) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	}), func(a, b event.Cause) bool { return a.String() == b.String() })
}

// syntaxFault matches the parser's fixed phrases. Its others quote the text. For the first line it gives no number.
var syntaxFault = regexp.MustCompile(`^yaml: line (\d+): ([^\n]*)|^yaml: ((?:found character|did not find|mapping values) [^\n]*)`)

func (d *decoder) document(data []byte) *yaml.Node {
	var document, next yaml.Node
	whole, budget := &yaml.Node{}, maxNodes
	if len(data) > MaxSize {
		d.fail(whole, "move charts' values into files of their own", "the file is larger than %d KiB", MaxSize>>10)
		return nil
	}
	parser := yaml.NewDecoder(bytes.NewReader(data))
	err := parser.Decode(&document)
	if err == nil {
		if err = parser.Decode(&next); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	switch {
	case errors.Is(err, io.EOF), err == nil && isNull(document.Content[0]):
		d.fail(whole, "list the bundles, or write bundles: [] for none", "the file is empty")
	case err != nil:
		if m := syntaxFault.FindStringSubmatch(err.Error()); m != nil {
			whole.Line, _ = strconv.Atoi(cmp.Or(m[1], "1"))
			fix := ""
			if strings.Contains(m[2]+m[3], "expected ','") && bytes.Contains(data, []byte("${")) {
				fix = "between { } or [ ], put a ${VARIABLE} in quotes"
			}
			d.fail(whole, fix, "invalid YAML: %s", m[2]+m[3])
		} else {
			d.fail(whole, "", "the file is not valid YAML")
		}
	case len(next.Content) > 0 && !isNull(next.Content[0]):
		d.fail(next.Content[0], "put all bundles into one list", "a second document starts here")
	case !fits(&document, &budget, 0):
		d.fail(whole, "", "the file is nested too deeply, or its aliases expand too far")
	default:
		return manifest.Unalias(document.Content[0])
	}
	return nil
}

// isRemote tells an address, also one like git@host:path, from a local path.
func isRemote(address string) bool {
	first, _, _ := strings.Cut(address, "/")
	return strings.Index(first, ":") > 1
}
