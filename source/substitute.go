package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/variables"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// Substitute returns s with ${VAR}, ${VAR:=default} and the shell's other forms
// in braces replaced, as clusterctl does. $$ stands for one $. lookup is
// typically [os.LookupEnv]. The error lists every variable that has no value.
//
// To use both, wrap [SOPS] in Substitute: a file that has changed no longer
// decrypts. Decrypted values are left as they are.
func Substitute(s Source, lookup func(string) (string, bool)) Source {
	return Func(func(ctx context.Context, target Target) ([]File, error) {
		return mapFiles(ctx, s, target, func(f File) (File, error) { return substitute(f, lookup, target.Variables) })
	})
}

// mapFiles carries on past errors, so that one run reports them all.
func mapFiles(ctx context.Context, s Source, target Target, change func(File) (File, error)) ([]File, error) {
	files, err := s.Read(ctx, target)
	errs := []error{err}
	var changed []File
	for _, f := range files {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if f, err := change(f); err != nil {
			errs = append(errs, err)
		} else {
			changed = append(changed, f)
		}
	}
	return changed, errors.Join(errs...)
}

func substitute(f File, lookup func(string) (string, bool), scope *variables.Scope) (File, error) {
	text, ok := yamltext.Decode(f.Data)
	// The variables of a CI pipeline or a backup that lies beside the manifests are not ours.
	foreign := f.Discovered && (!strings.Contains(text, "kind") || strings.HasPrefix(text, manifest.BackupMark))
	if !ok || foreign || !strings.Contains(text, "$") {
		return f, nil
	}
	if text = escapeSecrets(text, f.Secrets); scope != nil && f.Release != nil {
		text = scope.Spare(text)
	}
	text, lines, faults := variables.Expand(text, func(name string) (string, bool) {
		value, found := lookup(name)
		if f.Basis != "" {
			f.Basis = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %s %q", f.Basis, name, value)))
		}
		return value, found
	}, fetch.MaxSize)
	var errs []error
	for _, fault := range faults {
		errs = append(errs, fmt.Errorf("%s: %s", manifest.Origin{File: f.Name, Line: manifest.SourceLine(f.Lines, fault.Line)}, fault.Cause))
	}
	for i, line := range lines {
		lines[i] = manifest.SourceLine(f.Lines, line)
	}
	f.Data, f.Lines = []byte(text), lines
	return f, errors.Join(errs...)
}

// escapeSecrets keeps a password such as pa$$word whole. It looks for pieces,
// since YAML may fold a value at spaces and escapes its quotes.
func escapeSecrets(text string, secrets []string) string {
	var pieces, pairs []string
	for _, secret := range secrets {
		pieces = append(pieces, strings.FieldsFunc(secret, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"'\`, r) })...)
	}
	slices.SortFunc(pieces, func(a, b string) int { return len(b) - len(a) })
	for _, piece := range pieces {
		if strings.Contains(piece, "$$") || strings.Contains(piece, "${") {
			pairs = append(pairs, piece, strings.ReplaceAll(piece, "$", "$$"))
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
