// Package claim tells which other tool believes that it owns an object, and
// takes the object over from it or hands it back. docs/adopting.md describes the rules.
//
// It may import kube, event, kinds, manifest and state.
package claim

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// A Cluster is where other tools keep their records.
type Cluster interface {
	Discover(ctx context.Context, groups ...string) (*kinds.Catalog, error)
	Get(ctx context.Context, ref kube.Ref) (*unstructured.Unstructured, error)
	List(ctx context.Context, ref kube.Ref, filter kube.Filter) ([]*unstructured.Unstructured, error)
	Edit(ctx context.Context, ref kube.Ref, change func(*unstructured.Unstructured) (bool, error)) (*unstructured.Unstructured, error)
}

// A Tool installs objects and may later change or delete them.
type Tool string

// The tools whose claims are recognised.
const (
	Slipway    Tool = "Slipway"
	Helm       Tool = "Helm"
	Clusterctl Tool = "clusterctl"
	Flux       Tool = "Flux"
	ArgoCD     Tool = "Argo CD"
	Kapp       Tool = "kapp"
)

// The values of Claim.Kind.
const (
	kustomization = "Kustomization"
	helmRelease   = "HelmRelease"
	provider      = "provider"
	component     = "component"
)

// A Claim is one tool's belief that it owns an object.
type Claim struct {
	Tool Tool
	// Kind tells apart the owners of a tool that has several sorts: Flux's
	// Kustomization and HelmRelease, clusterctl's provider and component.
	Kind string
	// Name and Namespace are the owner's, and empty where the object does not
	// tell. A bundle's namespace is that of its state, and a kapp app's name is
	// the value of its label.
	Name, Namespace string
}

// ownerKinds are the words for the owners of the tools that have only one sort.
var ownerKinds = map[Tool]string{Slipway: "bundle", Helm: "release", ArgoCD: "Application", Kapp: "app"}

// String returns a name such as "Helm release cert-manager/cert-manager".
func (c Claim) String() string {
	owner := strings.TrimSpace(string(c.Tool) + " " + cmp.Or(ownerKinds[c.Tool], c.Kind))
	switch {
	case c.Name == "":
		return owner + " of unknown name"
	case c.Namespace == "":
		return owner + " " + shown(c.Name)
	case c.Tool == Slipway:
		return owner + " " + shown(c.Name) + " (state in " + shown(c.Namespace) + ")"
	}
	return owner + " " + shown(c.Namespace) + "/" + shown(c.Name)
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_][-A-Za-z0-9_.:/=,]*$`)

// shown keeps text from an annotation from passing for a part of the message.
func shown(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// word makes text one argument of a shell command, on one line.
func word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	escaped := strconv.Quote(text)
	return "'" + strings.ReplaceAll(escaped[1:len(escaped)-1], "'", `'\''`) + "'"
}
