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
		files, err := source.Path(path).Read(ctx, target)
		errs = append(errs, err)
		for _, f := range files {
			errs = append(errs, v.addFile(ctx, f, target))
		}
	}
	errs = append(errs, v.addMap(c.Overrides), v.set(advice.Set, c.Set, strvals.ParseInto), v.set(advice.SetString, c.SetString, strvals.ParseIntoString))
	return v, errors.Join(errs...)
}

// addMap goes through JSON, so that the caller's map is copied and its types become those of a file.
func (v *userValues) addMap(values map[string]any) error {
	var tree map[string]any
	encoded, err := json.Marshal(values)
	if err == nil {
		err = json.Unmarshal(encoded, &tree)
	}
	if v.tree = loader.MergeMaps(v.tree, tree); err != nil {
		return fmt.Errorf("the chart's Values are not data: %w", err)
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
	for _, d := range yamltext.Split(text, f.Lines) {
		tree, err := loader.LoadValues(strings.NewReader(d.Text))
		if err != nil {
			return valuesFault(f.Name, d, err)
		}
		v.tree = loader.MergeMaps(v.tree, tree)
	}
	v.decrypted = append(v.decrypted, f.Secrets...)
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
func (v *userValues) set(option advice.Term, assignments []string, parse func(string, map[string]any) error) error {
	var errs []error
	for i, assignment := range assignments {
		if parse(assignment, v.tree) == nil {
			continue
		}
		which := fmt.Sprintf("number %d", i+1)
		if key, _, ok := strings.Cut(assignment, "="); ok {
			which = key
		}
		errs = append(errs, fmt.Errorf(`%s %s is not valid: write KEY=VALUE, with \, for a comma in a value, and no KEY below one that holds a plain value`, option, which))
	}
	return errors.Join(errs...)
}
