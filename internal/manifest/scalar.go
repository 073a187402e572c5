package manifest

import (
	"errors"
	"math"
	"strconv"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// kubectl reads YAML 1.1 and passes it through JSON. The parser used here, for
// the sake of its line numbers, reads YAML 1.2, so every scalar but the commonest
// is handed to kubectl's library. Errors quote nothing: it may be a password.

var (
	errBadValue = errors.New("a value is infinity or NaN, or does not fit its !! tag")
	errBadKey   = errors.New("a key is null, a list, a map or too large a number, or does not fit its !! tag")
)

// scalarValue reads a scalar for which isString is false. It returns nil, a bool, an int64, a float64 or a string.
func scalarValue(n *yaml.Node) (any, error) {
	if n.Style == 0 {
		switch n.Value {
		case "", "null", "~":
			return nil, nil
		case "true", "false":
			return n.Value == "true", nil
		}
		if whole, err := strconv.ParseInt(n.Value, 0, 64); err == nil {
			return whole, nil
		}
		if fraction, err := strconv.ParseFloat(n.Value, 64); err == nil && fraction != math.Trunc(fraction) {
			return fraction, nil
		}
	}
	for _, value := range kubectlMap("key: " + scalarText(n)) {
		return value, nil
	}
	return nil, errBadValue
}

// keyName returns the JSON key for n: "true" for yes, "8" for 010.
func keyName(n *yaml.Node) (string, error) {
	if n = Unalias(n); n.Kind != yaml.ScalarNode {
		return "", errBadKey
	} else if isString(n) {
		return n.Value, nil
	}
	for name := range kubectlMap("? " + scalarText(n)) {
		return name, nil
	}
	return "", errBadKey
}

// isString reports whether kubectl is sure to read a scalar as its text.
func isString(n *yaml.Node) bool {
	switch n.ShortTag() {
	case "!!null", "!!bool", "!!int", "!!float", "!!binary":
		return false
	}
	switch n.Value {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return n.Style != 0
	}
	return true
}

// scalarText writes a scalar that is not a string as YAML again.
func scalarText(n *yaml.Node) string {
	if n.Style&yaml.TaggedStyle != 0 {
		return n.Tag + " " + strconv.Quote(n.Value)
	}
	return n.Value
}

// kubectlMap reads a mapping as kubectl does, and returns nil if kubectl refuses it.
func kubectlMap(text string) (fields map[string]any) {
	if data, err := kubeyaml.YAMLToJSON([]byte(text)); err != nil || json.Unmarshal(data, &fields) != nil {
		return nil
	}
	return fields
}
