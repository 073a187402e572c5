// Package images finds the container images that objects name.
//
// It may import redact.
package images

import (
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/redact"
)

const (
	repository = `[a-zA-Z0-9][a-zA-Z0-9._-]*(:\d+)?(/[a-z0-9][a-z0-9._-]*)*`
	tag        = `:\w[\w.-]*`
	digest     = `@sha(256|512):[0-9a-f]+`
	versioned  = `(` + tag + `(` + digest + `)?|` + digest + `)`
)

var (
	// reference matches any image, and so tells one from a policy's pattern.
	reference = regexp.MustCompile(`^` + repository + versioned + `?$`)
	// withVersion matches an image that has a tag or a digest, and inRegistry one that also names its registry.
	withVersion = regexp.MustCompile(`^` + repository + versioned + `$`)
	inRegistry  = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)+(:\d+)?(/[a-z0-9][a-z0-9._-]*)+` + versioned + `$`)
)

// In returns the images of an object, sorted: those of its containers and volumes, of a custom
// resource's image fields, and those that an operator is given in an argument or a variable.
func In(object map[string]any) []string {
	if kind := object["kind"]; kind == "CustomResourceDefinition" || kind == "Secret" {
		return nil
	}
	var f finder
	for key, value := range object {
		switch {
		case key == "metadata" || key == "status":
		case key == "data" && object["kind"] == "ConfigMap":
			entries, _ := value.(map[string]any)
			for name, text := range entries {
				f.setting(name, text)
			}
		default:
			f.walk(key, value)
		}
	}
	slices.Sort(f)
	return slices.Compact(f)
}

type finder []string

func (f *finder) walk(key string, value any) {
	switch value := value.(type) {
	case string:
		// An image with a secret part is listed with its mask, so that it is not lost.
		if (key == "image" || key == "imageName") && reference.MatchString(strings.ReplaceAll(value, redact.Mask, "x")) {
			*f = append(*f, value)
		} else if strings.HasSuffix(key, "Image") {
			f.setting(key, value)
		}
	case map[string]any:
		if name, ok := value["name"].(string); ok && key == "env" {
			f.setting(name, value["value"])
		} else if key == "image" {
			f.walk(key, value["reference"])
		}
		for inner, field := range value {
			f.walk(inner, field)
		}
	case []any:
		if key == "args" || key == "command" {
			f.arguments(value)
		}
		for _, item := range value {
			f.walk(key, item)
		}
	}
}

// arguments reads both --flag=VALUE and --flag VALUE.
func (f *finder) arguments(list []any) {
	previous := ""
	for _, item := range list {
		text, _ := item.(string)
		if flag, value, joined := strings.Cut(text, "="); joined {
			f.setting(flag, value)
			text = ""
		} else {
			f.setting(previous, text)
		}
		previous = text
	}
}

// setting takes a value for an image if it could be nothing else, or if it has a version and its name says so.
func (f *finder) setting(name string, value any) {
	text, _ := value.(string)
	namesImage := strings.HasSuffix(strings.ToLower(name), "image") || strings.HasPrefix(name, "RELATED_IMAGE")
	if inRegistry.MatchString(text) || namesImage && withVersion.MatchString(text) {
		*f = append(*f, text)
	}
}
