package source

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/source/internal/sopsfile"
	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// SOPS returns s with its SOPS-encrypted files decrypted, by the sops program on
// the PATH and with the keys that it finds. Plaintext is never written to disk.
// Other files pass through, and need no sops.
//
// The files that a kustomization reads, and a chart's values and .Files, are
// decrypted before they are rendered.
func SOPS(s Source) Source {
	return Func(func(ctx context.Context, target Target) ([]File, error) {
		target.Decrypt = decrypt
		return mapFiles(ctx, s, target, func(f File) (File, error) { return decrypt(ctx, f) })
	})
}

func decrypt(ctx context.Context, f File) (File, error) {
	text, ok := yamltext.Decode(f.Data)
	format := sopsfile.FormatOf(f.Name, text)
	if !ok || format == sopsfile.Plain {
		return f, nil
	}
	f.Secrets = slices.Clip(f.Secrets)
	if format == sopsfile.YAML {
		return decryptStream(ctx, f, yamltext.Split(text, f.Lines))
	}
	plain, err := runSOPS(ctx, f.Name, string(format), text)
	f.Data, f.Lines = []byte(plain), []int{}
	if format == sopsfile.Binary {
		f.Secrets = append(f.Secrets, plain)
	} else {
		f.Secrets = append(f.Secrets, revealedSettings(plain, text)...)
	}
	return f, err
}

// setting matches a key and its value in a dotenv or INI file. In INI, a value
// of several lines is in triple quotes.
var setting = regexp.MustCompile(`(?m)^([^#;=\n][^=\n]*?)[ \t]*=[ \t]*(?:"""((?s:.*?))"""|(.*))$`)

// revealedSettings returns the values that the encrypted file does not show.
func revealedSettings(plain, encrypted string) (secrets []string) {
	shown := map[[2]string]bool{}
	for _, m := range setting.FindAllStringSubmatch(encrypted, -1) {
		shown[[2]string{m[1], m[2] + m[3]}] = true
	}
	for _, m := range setting.FindAllStringSubmatch(plain, -1) {
		if value := m[2] + m[3]; value != "" && !shown[[2]string{m[1], value}] {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// decryptStream takes the documents that share a MAC together. They were one
// file to sops, though cat may have joined it with others since.
func decryptStream(ctx context.Context, f File, documents []yamltext.Document) (File, error) {
	trees := make([]*yaml.Node, len(documents))
	for i, d := range documents {
		trees[i] = &yaml.Node{}
		if strings.Contains(d.Text, sopsfile.Mark) {
			trees[i] = d.Tree()
		}
	}
	for start, end := 0, 0; start < len(documents); start = end {
		mac := sopsfile.MAC(trees[start])
		for end < len(documents) && sopsfile.MAC(trees[end]) == mac {
			end++
		}
		if mac == "" {
			continue
		}
		secrets, err := decryptDocuments(ctx, f.Name, documents[start:end], trees[start:end])
		if err != nil {
			return f, err
		}
		f.Secrets = append(f.Secrets, secrets...)
	}
	f.Data, f.Lines = yamltext.Join(documents)
	return f, nil
}

// decryptDocuments replaces the documents, and returns the values that it revealed.
func decryptDocuments(ctx context.Context, name string, documents []yamltext.Document, trees []*yaml.Node) (secrets []string, err error) {
	if line := documents[0].Lines[0]; line > 0 {
		name = fmt.Sprintf("%s:%d", name, line)
	}
	format := "yaml"
	if len(trees) == 1 && trees[0].Style == yaml.FlowStyle {
		format = "json"
	}
	ciphertext, _ := yamltext.Join(documents)
	text, err := runSOPS(ctx, name, format, string(ciphertext))
	if err != nil {
		return nil, err
	}
	plain := yamltext.Split(text, nil)
	if len(plain) != len(documents) {
		return nil, fmt.Errorf("%s: sops returned %d documents for %d; encrypt each in a file of its own", name, len(plain), len(documents))
	}
	for i, d := range plain {
		secrets = appendRevealed(secrets, withoutIdentity(d.Tree()), trees[i])
		documents[i] = documents[i].Derive(d.Text, trees[i])
	}
	return secrets, nil
}

// withoutIdentity blanks the fields by which every message names an object. By
// default sops encrypts those too.
func withoutIdentity(root *yaml.Node) *yaml.Node {
	if yamltext.Field(root, "apiVersion").Value != "" {
		for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
			yamltext.Field(root, path...).Value = ""
		}
	}
	return root
}

// appendRevealed errs towards masking: a value is secret unless the encrypted
// file shows it in the same place.
func appendRevealed(secrets []string, plain, encrypted *yaml.Node) []string {
	if plain.Kind == yaml.ScalarNode && plain.Value != "" && plain.Value != encrypted.Value {
		return append(secrets, plain.Value)
	}
	items := slices.DeleteFunc(slices.Clone(encrypted.Content), func(n *yaml.Node) bool {
		return strings.HasSuffix(n.Value, "type:comment]")
	})
	for i, child := range plain.Content {
		match := &yaml.Node{}
		switch {
		case plain.Kind == yaml.MappingNode && i%2 == 0:
			continue
		case plain.Kind == yaml.MappingNode:
			match = yamltext.Field(encrypted, plain.Content[i-1].Value)
		case i < len(items):
			match = items[i]
		}
		secrets = appendRevealed(secrets, child, match)
	}
	return secrets
}
