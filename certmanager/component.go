package certmanager

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

type object = unstructured.Unstructured

// A component is one of cert-manager's Deployments.
type component string

const (
	controller component = "controller"
	injector   component = "cainjector"
	webhook    component = "webhook"
)

const (
	componentLabel = "app.kubernetes.io/component"
	versionLabel   = "app.kubernetes.io/version"
)

// A container is a part of an object, not a copy.
type container map[string]any

// in returns the component's container if o is its Deployment, or nil. A mirror
// may rename the image, and a chart's values the container, but hardly both.
func (c component) in(o *object) container {
	if o == nil || !wiring.Is(manifest.IDOf(o), kinds.Deployment) {
		return nil
	}
	name := "cert-manager-" + string(c)
	for _, candidate := range containers(o) {
		repository, _ := splitImage(candidate.image())
		if path.Base(repository) == name || candidate["name"] == name && wiring.Label(o, componentLabel) == string(c) {
			return candidate
		}
	}
	return nil
}

// among returns the component's Deployment, or nil.
func (c component) among(objects []*object) *object {
	if at := slices.IndexFunc(objects, func(o *object) bool { return c.in(o) != nil }); at >= 0 {
		return objects[at]
	}
	return nil
}

// versionOf believes the controller's image before a label, which kubectl set image leaves behind.
func versionOf(o *object) *version.Version {
	_, imageTag := splitImage(controller.in(o).image())
	if v := parseVersion(imageTag); v != nil {
		return v
	}
	return parseVersion(wiring.Label(o, versionLabel))
}

func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if at := strings.LastIndex(image, ":"); at > strings.LastIndex(image, "/") {
		return image[:at], image[at+1:]
	}
	return image, ""
}

func podSpec(o *object) map[string]any { return manifest.MapAt(o.Object, "spec", "template", "spec") }

func containers(o *object) []container {
	var all []container
	for _, c := range slices.Concat(manifest.Maps(podSpec(o), "containers"), manifest.Maps(podSpec(o), "initContainers")) {
		all = append(all, c)
	}
	return all
}

func (c container) image() string { return manifest.StringAt(c, "image") }

// flag returns the value that wins, which is the last, and a function that replaces it.
func (c container) flag(name string) (value string, set func(string)) {
	args, _ := c["args"].([]any)
	for i, arg := range slices.Backward(args) {
		text, _ := arg.(string)
		if value, ok := strings.CutPrefix(text, name+"="); ok {
			return value, func(v string) { args[i] = name + "=" + v }
		}
		if text == name && i+1 < len(args) {
			value, _ = args[i+1].(string)
			return value, func(v string) { args[i+1] = v }
		}
	}
	return "", func(v string) { c["args"] = append(args, name+"="+v) }
}
