package manifest

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
)

const (
	localConfig = "config.kubernetes.io/local-config"
	lfsPointer  = "version https://git-lfs"
	sopsValue   = "ENC[AES256_GCM,"
)

// useInstead is the fix for a file that needs another kind of source.
func useInstead(verb string, source advice.Term) string {
	return "to " + verb + " it, pass its directory with " + source.String() + " instead of " + advice.Files.String()
}

// notAManifest recognises a document that was never meant for a cluster. In
// doubt it says no: an object that is skipped by mistake may be pruned.
func notAManifest(value any, at Origin) (Problem, bool) {
	what, fix, reason := "", "leave it out of the input", Reason(0)
	switch v := value.(type) {
	case nil:
	case map[string]any:
		what, fix, reason = describeForeign(v, at.File)
	case []any:
		if len(v) > 0 && !slices.ContainsFunc(v, resemblesObject) {
			what = "a list with no objects in it"
		}
	default:
		if text, _ := v.(string); !strings.Contains(text, "apiVersion") && !strings.HasPrefix(text, lfsPointer) {
			what = "plain text"
		}
	}
	if what == "" {
		return Problem{}, false
	}
	return Problem{Origin: at, Cause: "this is " + what + ", not a Kubernetes object", Fix: fix, Reason: reason}, true
}

func describeForeign(m map[string]any, file string) (what, fix string, _ Reason) {
	apiVersion := StringAt(m, "apiVersion")
	group, _, _ := strings.Cut(apiVersion, "/")
	switch {
	case isEncrypted(m):
		return "", "", 0
	case group == "kustomize.config.k8s.io", apiVersion == "" && isKustomization(m, file):
		return "a kustomization", useInstead("build", advice.Kustomize), ForOtherTool
	case isChart(m):
		return "a Helm chart's Chart.yaml", useInstead("render", advice.Chart), ForOtherTool
	case apiVersion == "v1" && m["kind"] == "Config":
		return "a kubeconfig", "pass it with " + advice.Kubeconfig.String(), 0
	case toolOf(group) != "":
		return "configuration for " + toolOf(group), "leave it out of the input", 0
	case !resemblesObject(m):
		return "data with no apiVersion, kind and metadata", "if these are a chart's values, give the file with " + advice.Values.String() +
			" instead of " + advice.Files.String() + "; otherwise add those three fields, or leave the file out", 0
	}
	return "", "", 0
}

func isKustomization(m map[string]any, file string) bool {
	return m["kind"] == "Kustomization" && m["spec"] == nil ||
		m["kind"] == nil && strings.HasPrefix(baseName(file), "kustomization")
}

func isChart(m map[string]any) bool {
	return (m["apiVersion"] == "v1" || m["apiVersion"] == "v2") &&
		m["kind"] == nil && m["metadata"] == nil && m["name"] != nil && m["version"] != nil
}

// toolOf names the program whose configuration has the shape of an object, in
// a group that no API server serves.
func toolOf(group string) string {
	switch group {
	case "kind.x-k8s.io", "kind.sigs.k8s.io":
		return "kind"
	case "builtin":
		return "kustomize"
	case "skaffold", "k3d.io", "eksctl.io", "kpt.dev", "backstage.io", "kubeadm.k8s.io",
		"kubelet.config.k8s.io", "kubeproxy.config.k8s.io", "kubescheduler.config.k8s.io", "apiserver.config.k8s.io":
		name, _, _ := strings.Cut(group, ".")
		return name
	}
	return ""
}

// resemblesObject also holds for an object with a key misspelt or missing. A
// kind alone is not enough, as charts' values and CI pipelines have one.
func resemblesObject(value any) bool {
	m := asMap(value)
	var kind, body bool
	for key, v := range m {
		switch strings.ToLower(key) {
		case "apiversion":
			if _, ok := v.(string); ok {
				return true
			}
		case "kind":
			kind = true
		case "metadata", "spec", "items", "data", "stringdata":
			body = true
		}
	}
	return kind && body || Field[any](m, "metadata", "name") != nil
}

var toolFileName = regexp.MustCompile(`^((.*[-_.])?values([-_.].*)?|[jt]sconfig.*|package(-lock)?|\.?devcontainer|\.?renovate|helmfile|` +
	`taskfile|mkdocs|(docker-)?compose.*|\.(gitlab-ci|travis|golangci|goreleaser|pre-commit-config|eslintrc))\.(ya?ml|json)$`)

// Deeper down it proves nothing: a chart's values may embed extra objects.
var topLevelAPIVersion = regexp.MustCompile(`(?m)^(- |\{ *)?apiVersion|"apiVersion"`)

// isToolFile excuses a well-known file for not parsing: it may be a template,
// or JSON with comments.
func isToolFile(f File) bool {
	text, _ := decodeText(f)
	return toolFileName.MatchString(baseName(f.Name)) && text != nil &&
		!topLevelAPIVersion.Match(text) && !bytes.Contains(text, []byte(sopsValue))
}

func baseName(file string) string {
	return strings.ToLower(path.Base(strings.ReplaceAll(file, `\`, "/")))
}

func isLocalConfig(o *Object) bool {
	value := Field[any](o.Object, "metadata", "annotations", localConfig)
	return value == "true" || value == true
}

// isEncrypted recognises a document that sops can decrypt. A SopsSecret is
// applied as it is, for an operator to decrypt.
func isEncrypted(m map[string]any) bool {
	return m["kind"] != "SopsSecret" && Field[any](m, "sops", "mac") != nil
}
