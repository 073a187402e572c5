// Package export writes a plan's order in the terms of Flux, Argo CD or Config Sync.
//
// Those tools cannot probe a webhook, limit it for a while, or give up a wait.
// So the plan's steps are first reduced to needs between objects (graph.go), and
// adjusted where the plan relies on such means (adjust.go). The objects are then
// put into stages (stage.go), which each tool's file renders.
//
// It is pure, and may import plan and what that imports. Package folder below it
// puts the files on disk.
package export

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// A Tool is what an export is written for.
type Tool string

// The tools.
const (
	Flux       Tool = "flux"
	ArgoCD     Tool = "argocd"
	ConfigSync Tool = "config-sync"
)

// Options are the user's choices.
type Options struct {
	For     Tool
	Secrets SecretPolicy
	// Decrypted holds the values that were encrypted in the sources.
	Decrypted []string
	Sync      Sync
	// Neighbours are the exports that may be synced together with this one.
	Neighbours []Neighbour
}

// Sync says where the tool finds the export.
type Sync struct {
	// Path is the export's folder within its repository, with slashes.
	Path string
	// Namespace holds the Kustomizations or the Application. Empty means the tool's usual one.
	Namespace string
	// SourceKind and SourceName name Flux's source. Empty means what flux bootstrap makes.
	SourceKind, SourceName string
	// URL and Ref name Argo CD's repository. An empty Ref means HEAD.
	URL, Ref string
}

// An Export is a bundle as the files of one folder.
type Export struct {
	// Stages lists each stage after those that it depends on.
	Stages []*Stage
	// Omitted holds the declared objects that are in no file. A warning says why.
	Omitted  []event.Object
	Warnings []event.Cause
	Files    []File
}

// A Refusal lists why a bundle cannot be exported.
type Refusal []event.Cause

func (r Refusal) Error() string { return fmt.Sprintf("the bundle cannot be exported: %s", r[0]) }

// An exporter is an export in the making.
type exporter struct {
	Options
	Export
	planner *plan.Planner
	graph   *graph
	// unverified lists the objects whose readiness is not waited for.
	unverified []manifest.ID
	refusal    Refusal
}

// Build exports an offline plan. The error is a Refusal.
func Build(planner *plan.Planner, p *plan.Plan, options Options) (*Export, error) {
	x := &exporter{Options: options, planner: planner, unverified: p.Unverified, graph: newGraph(planner.Items(), p), refusal: slices.Clone(p.Refusals)}
	x.Warnings = slices.Clone(p.Warnings)
	for _, invalid := range p.Invalid { // the cluster is not known, and may be newer than Slipway
		x.Warnings = append(x.Warnings, invalid.Causes...)
	}
	x.omitIdleHooks()
	x.prepareBodies()
	x.guardSecrets()
	x.adjust()
	nameFiles(x.graph.nodes)
	if options.For == ConfigSync {
		x.omitSharedNamespaces()
	}
	x.Stages = arrange(x.graph, planner.Bundle.Name)
	switch options.For {
	case Flux:
		x.flux()
	case ArgoCD:
		x.argoCD()
	case ConfigSync:
		x.configSync()
	}
	if len(x.graph.nodes) == 0 {
		x.refusal = append(x.refusal, event.Cause{ID: "nothing-to-export", Message: "every object of the bundle would be left out"})
	}
	if len(x.refusal) > 0 {
		return nil, x.refusal
	}
	slices.SortFunc(x.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return &x.Export, nil
}

// cause makes a sentence of an object and a predicate.
func (x *exporter) cause(id string, item *plan.Item, predicate, fix string) event.Cause {
	return *x.planner.Cause(id, item.ID, item.ID.String()+" "+predicate, fix)
}

func (x *exporter) warn(id string, item *plan.Item, predicate, fix string) {
	x.Warnings = append(x.Warnings, x.cause(id, item, predicate, fix))
}

func (x *exporter) refuse(id string, item *plan.Item, predicate, fix string) {
	x.refusal = append(x.refusal, x.cause(id, item, predicate, fix))
}

// addObjects gives each object a file in its stage's folder, under parent.
func (x *exporter) addObjects(parent string) {
	for _, stage := range x.Stages {
		for _, n := range stage.nodes {
			path := parent + stage.Folder + "/" + n.file
			object := x.planner.Object(n.item.ID)
			object.Namespace = n.body.GetNamespace()
			stage.Objects = append(stage.Objects, Placed{Object: object, Path: path})
			x.Files = append(x.Files, File{Path: path, Documents: []map[string]any{n.body.Object}, Secret: n.secret, Pinned: x.For == Flux && n.stateful()})
		}
	}
}

// warnOfExternal is for a tool that can order only the objects of the export.
func (x *exporter) warnOfExternal() {
	for _, n := range x.graph.nodes {
		for _, id := range n.external {
			x.warn("dependency-outside", n.item, "depends on "+id.String()+", which is not in the export, so nothing waits for that", "export them together")
		}
	}
}

func annotate(body *unstructured.Unstructured, key, value string) {
	body.SetAnnotations(labels.Merge(body.GetAnnotations(), labels.Set{key: value}))
}

// object is a map in a document.
type object = map[string]any
