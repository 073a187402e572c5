package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/variables"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/content"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// userValues is what the user has laid over the chart's defaults.
type userValues struct {
	tree      map[string]any
	decrypted []string
}

func (c Chart) readValues(ctx context.Context, target source.Target) (userValues, error) {
	var v userValues
	errs := []error{v.addMap(c.Values)}
	for _, path := range c.ValueFiles {
		files, err := valuesAt(path, target).Read(ctx, target)
		errs = append(errs, err)
		for _, f := range files {
			errs = append(errs, v.addFile(ctx, f, target))
		}
	}
	errs = append(errs,
		v.addMap(c.Overrides),
		v.set(advice.SetJSON, c.SetJSON, v.parseJSON, "KEY=JSON or a JSON object"),
		v.set(advice.Set, c.Set, strvals.ParseInto, keyAndValue),
		v.set(advice.SetString, c.SetString, strvals.ParseIntoString, keyAndValue),
		v.setFiles(ctx, c.SetFile, target),
		v.set(advice.SetLiteral, c.SetLiteral, strvals.ParseLiteralInto, "KEY=VALUE"),
	)
	return v, errors.Join(errs...)
}

// valuesAt returns the source of a file of values. As in Helm, "-" is standard input.
func valuesAt(path string, target source.Target) source.Source {
	if path == "-" && target.Stdin != nil {
		return target.Stdin
	}
	return source.Path(path)
}

const keyAndValue = `KEY=VALUE, with \, for a comma in a value`

// HasValues reports whether the chart is given any values.
func (c Chart) HasValues() bool {
	return len(c.Values)+len(c.ValueFiles)+len(c.Overrides)+len(c.SetJSON)+len(c.Set)+len(c.SetString)+len(c.SetFile)+len(c.SetLiteral) > 0
}

func (v *userValues) parseJSON(assignment string, tree map[string]any) error {
	if !strings.HasPrefix(strings.TrimSpace(assignment), "{") {
		return strvals.ParseJSON(assignment, tree)
	}
	var object map[string]any
	err := json.Unmarshal([]byte(assignment), &object)
	v.tree = loader.MergeMaps(tree, object)
	return err
}

// setFiles gives each key the content of a file or a URL.
func (v *userValues) setFiles(ctx context.Context, assignments []string, target source.Target) error {
	var unread []error
	read := func(path []rune) (any, error) { //nolint:unparam // the type is Helm's
		f, err := readOne(ctx, string(path), target)
		if err != nil {
			unread = append(unread, fmt.Errorf("%s: %w", advice.SetFile, err))
		}
		v.decrypted = append(v.decrypted, f.Secrets...)
		return string(f.Data), nil
	}
	err := v.set(advice.SetFile, assignments, func(assignment string, tree map[string]any) error {
		return strvals.ParseIntoFile(assignment, tree, read)
	}, "KEY=PATH")
	return errors.Join(append(unread, err)...)
}

func readOne(ctx context.Context, path string, target source.Target) (source.File, error) {
	files, err := valuesAt(path, target).Read(ctx, target)
	switch {
	case err != nil:
		return source.File{}, err
	case len(files) != 1 || files[0].Discovered:
		return source.File{}, fmt.Errorf("%s: this is a folder or a glob; name one file", source.NameOf(ctx, path))
	}
	return content.Of(ctx, target, files[0])
}

// addMap goes through JSON, so that the caller's map is copied and its types become those of a file.
func (v *userValues) addMap(values map[string]any) error {
	var tree map[string]any
	encoded, err := json.Marshal(values)
	if err == nil {
		err = json.Unmarshal(encoded, &tree)
	}
	if v.tree = loader.MergeMaps(v.tree, tree); err != nil {
		return fmt.Errorf("the chart's Values cannot be converted to JSON: %w", err)
	}
	return nil
}

var yamlFault = regexp.MustCompile(`yaml: line (\d+): ([^\n]*)`)

func (v *userValues) addFile(ctx context.Context, f source.File, target source.Target) (err error) {
	if f, err = content.Of(ctx, target, f); err != nil {
		return err
	}
	text, ok := yamltext.Decode(f.Data)
	if !ok {
		return fmt.Errorf("%s: the file is not text in UTF-8, or in UTF-16 with a byte-order mark", f.Name)
	}
	var unset manifest.Problems
	for _, d := range yamltext.Split(text, f.Lines) {
		if target.Variables != nil {
			var faults []variables.Fault
			d.Text, faults = target.Variables.Document(d.Text, f.Secrets)
			for _, fault := range faults {
				unset = append(unset, manifest.Problem{Origin: manifest.Origin{File: f.Name, Line: manifest.SourceLine(d.Lines, fault.Line)}, Cause: fault.Cause})
			}
		}
		tree, err := loader.LoadValues(strings.NewReader(d.Text))
		if err != nil {
			return valuesFault(f.Name, d, err)
		}
		v.tree = loader.MergeMaps(v.tree, tree)
	}
	if v.decrypted = append(v.decrypted, f.Secrets...); unset != nil {
		return unset
	}
	return nil
}

// valuesFault passes on only the parser's fixed phrases; its others quote the text.
func valuesFault(name string, d yamltext.Document, err error) error {
	line, cause := 1, "the values are not a map in valid YAML"
	if m := yamlFault.FindStringSubmatch(err.Error()); m != nil {
		line, _ = strconv.Atoi(m[1])
		cause = "invalid YAML: " + m[2]
	}
	return fmt.Errorf("%s: %s", manifest.Origin{File: name, Line: manifest.SourceLine(d.Lines, min(line, len(d.Lines)))}, cause)
}

// set drops Helm's error, which quotes what follows a comma in a password.
func (v *userValues) set(option advice.Term, assignments []string, parse func(string, map[string]any) error, form string) error {
	var errs []error
	for i, assignment := range assignments {
		if parse(assignment, v.tree) == nil {
			continue
		}
		which := fmt.Sprintf("number %d", i+1)
		if key, _, ok := strings.Cut(assignment, "="); ok && !strings.Contains(key, "{") {
			which = key
		}
		errs = append(errs, fmt.Errorf("%s %s is not valid: write %s, and do not set a KEY inside a value that is not a map", option, which, form))
	}
	return errors.Join(errs...)
}
