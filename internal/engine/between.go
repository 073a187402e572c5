package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/source"
)

// DiffOffline lists the fields in which some bundles differ from an earlier version of them. Either may be none.
// Both are rendered as for a first install, at one time and with the same random values.
func DiffOffline(ctx context.Context, before, after []Request, stateNamespace string) (*event.PlatformDiff, error) {
	now, redactor := time.Now(), redact.New()
	old, unread := readVersion(ctx, before, stateNamespace, now, nil)
	var charts []*state.Chart
	for _, j := range old {
		charts = append(charts, j.input.Charts...)
	}
	// A fault of the new version is the one to report: it is the one that can be fixed.
	next, err := readVersion(ctx, after, stateNamespace, now, charts)
	if err = cmp.Or(err, inEarlierVersion(unread)); err != nil {
		return nil, err
	}
	for _, j := range slices.Concat(old, next) {
		redactor.Add(j.known)
	}
	objects, all := plan.Between(old.offlinePlanners(nil), next.offlinePlanners(nil)), &event.PlatformDiff{}
	add := func(name string, warnings []event.Cause) {
		diff := event.Diff{Bundle: name, Objects: objects[name], Warnings: redactor.Causes(warnings)}
		for i, object := range diff.Objects {
			diff.Objects[i] = redactor.ObjectDiff(object)
		}
		all.Bundles = append(all.Bundles, diff)
	}
	for _, j := range next {
		add(j.Name, j.input.Warnings)
	}
	for _, j := range old {
		if !slices.ContainsFunc(next, func(other *job) bool { return other.Name == j.Name }) {
			add(j.Name, []event.Cause{{
				ID: "bundle-removed", Message: "bundle " + j.Name + " is removed from the file, and an apply leaves its objects in the cluster",
				Fix: "to delete them, run " + advice.Slipway.Quoted("delete "+j.Name),
			}})
		}
	}
	return all, nil
}

// readVersion reads some bundles offline. Their charts see the given time, and repeat the random values of like.
func readVersion(ctx context.Context, requests []Request, stateNamespace string, now time.Time, like []*state.Chart) (jobs, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	requests = slices.Clone(requests)
	for i, request := range requests {
		requests[i].Read = func(ctx context.Context, target source.Target) (*input.Input, error) {
			target.Now, target.Like = now, like
			return request.Read(ctx, target)
		}
	}
	js, err := readOffline(ctx, requests, stateNamespace)
	if err != nil {
		return nil, err
	}
	return js, nil
}

// inEarlierVersion says of each problem that it is not in the present files.
func inEarlierVersion(err error) error {
	problems, ok := errors.AsType[manifest.Problems](err)
	if !ok {
		return err
	}
	for i := range problems {
		problems[i].Cause = "in the version to compare with: " + problems[i].Cause
	}
	return problems
}

func (js jobs) offlinePlanners(server *version.Version) []*plan.Planner {
	planners := make([]*plan.Planner, len(js))
	for i, j := range js {
		planners[i] = plan.NewPlanner(j.bundle, state.Bundle{}, plan.NewSnapshot(time.Now(), nil, server), j.Options)
	}
	return planners
}
