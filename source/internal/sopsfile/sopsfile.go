// Package sopsfile recognises the files that SOPS has encrypted.
//
// It is pure, and may import yamltext.
package sopsfile

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/source/internal/yamltext"
)

// Mark starts every encrypted value.
const Mark = "ENC[AES256_GCM,"

// A Format is a value of the --input-type of sops.
type Format string

// The formats. YAML includes JSON, and a stream of which only some documents are encrypted.
const (
	Plain  Format = ""
	YAML   Format = "yaml"
	Dotenv Format = "dotenv"
	INI    Format = "ini"
	Binary Format = "binary"
)

var (
	dotenvMAC = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniMAC    = regexp.MustCompile(`(?ms)^\[sops\][ \t]*$.*^mac[ \t]*=[ \t]*ENC\[`)
)

// FormatOf goes by the MAC that sops adds to a file, since names vary.
func FormatOf(name, text string) Format {
	switch {
	case !strings.Contains(text, Mark):
		return Plain
	case dotenvMAC.MatchString(text):
		return Dotenv
	case iniMAC.MatchString(text):
		return INI
	}
	documents := yamltext.Split(text, nil)
	for _, d := range documents {
		if !strings.Contains(d.Text, Mark) {
			continue
		}
		if root := d.Tree(); len(documents) == 1 && isBinary(name, root) {
			return Binary
		} else if MAC(root) != "" {
			return YAML
		}
	}
	return Plain
}

// isBinary recognises a file that sops encrypted whole, not knowing its format.
func isBinary(name string, root *yaml.Node) bool {
	return root.Style == yaml.FlowStyle && len(root.Content) == 4 && MAC(root) != "" &&
		yamltext.Field(root, "data").Kind == yaml.ScalarNode && !strings.HasSuffix(name, ".json")
}

// MAC returns that of an encrypted document, or "" for one that is not ours to decrypt.
func MAC(root *yaml.Node) string {
	if yamltext.Field(root, "kind").Value == "SopsSecret" { // an operator in the cluster decrypts it
		return ""
	}
	return yamltext.Field(root, "sops", "mac").Value
}
