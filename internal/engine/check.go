package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/check"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/source"
)

// A CheckRequest asks what bundles would break. A bundle's name may be empty.
type CheckRequest struct {
	Platform
	// CRDs are known in addition to those of the bundles and the cluster.
	CRDs []*manifest.Object
	// Version, if not nil, takes the place of the cluster's.
	Version *version.Version
}

// Check says what bundles would break, whatever tool applies them. It only gets and lists, and an engine without a client checks offline.
func (e *Engine) Check(ctx context.Context, request CheckRequest) (*event.CheckReport, error) {
	js, err := e.readForCheck(ctx, acceptWrongTypes(request.Requests))
	if err != nil {
		return nil, err
	}
	release, err := e.observeRelease(ctx, js, request)
	if err != nil {
		return nil, js[0].redactor.Error(err)
	}
	return js[0].redactor.CheckReport(release.Report()), nil
}

// acceptWrongTypes lets requests yield objects with values of the wrong type, which the check then reports with all else.
func acceptWrongTypes(requests []Request) []Request {
	requests = slices.Clone(requests)
	for i, request := range requests {
		requests[i].Read = func(ctx context.Context, target source.Target) (*input.Input, error) {
			in, err := request.Read(ctx, target)
			if in == nil {
				return nil, err
			}
			return in, nil
		}
	}
	return requests
}

func (e *Engine) readForCheck(ctx context.Context, requests []Request) (jobs, error) {
	if e.client == nil {
		return readOffline(ctx, requests, e.namespace)
	}
	js := e.newJobs(requests)
	server, unreachable := e.client.Version(ctx)
	js.each(func(_ int, j *job) error {
		// The inventory only lets a chart render as it would in an apply, so whoever may not read it does without.
		if j.version = server; j.Name != "" && unreachable == nil {
			_ = j.stored.load(ctx)
		}
		return nil
	})
	return js, js[0].redactor.Error(js.read(ctx, func() (*kinds.Catalog, error) {
		if unreachable != nil {
			return nil, unreachable
		}
		return e.client.Discover(ctx)
	}))
}

func (e *Engine) observeRelease(ctx context.Context, js jobs, request CheckRequest) (*check.Release, error) {
	bundles := make([]*check.Bundle, len(js))
	if err := cmp.Or(js.each(func(i int, j *job) (err error) {
		bundles[i], err = j.checkedBundle(ctx, cmp.Or(request.Version, j.version))
		return err
	})...); err != nil {
		return nil, err
	}
	release := check.NewRelease(bundles...)
	release.CRDs = crdsAmong(request.CRDs)
	for _, b := range bundles {
		b.Certain, b.Likely = examine.PredictReferences(ctx, e.client, b.World)
	}
	if e.client != nil {
		return release, observe.ForCheck(ctx, e.client, release)
	}
	if len(request.Idle) > 0 && len(release.MissingCRDs()) > 0 {
		release.CRDs = append(e.idleCRDs(ctx, request.Idle), release.CRDs...)
	}
	return release, context.Cause(ctx)
}

func (j *job) checkedBundle(ctx context.Context, server *version.Version) (*check.Bundle, error) {
	snapshot := plan.NewSnapshot(time.Now(), j.catalog, server)
	if j.client != nil {
		if err := observe.ObjectsForCheck(ctx, j.client, snapshot, j.bundle); err != nil {
			return nil, err
		}
	}
	j.redactor.Add(liveSecrets(snapshot))
	b := check.NewBundle(j.bundle, snapshot, j.Options)
	b.Warnings = j.input.Warnings
	for _, chart := range j.input.Charts {
		b.Releases = append(b.Releases, chart.Release)
	}
	return b, nil
}

// idleCRDs returns the CRDs of the bundles that are not checked. The kinds of one that cannot be read are reported as unchecked.
func (e *Engine) idleCRDs(ctx context.Context, idle []Request) (all []*unstructured.Unstructured) {
	js := e.newJobs(idle)
	for i, err := range js.each(func(_ int, j *job) error { return j.read(ctx) }) {
		if err == nil {
			all = append(all, crdsAmong(js[i].input.Objects)...)
		}
	}
	return all
}

func crdsAmong(objects []*manifest.Object) (crds []*unstructured.Unstructured) {
	for _, object := range objects {
		if wiring.Is(object.ID(), kinds.CRD) {
			crds = append(crds, &object.Unstructured)
		}
	}
	return crds
}
