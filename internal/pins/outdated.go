package pins

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/internal/sourceset"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/helm"
)

// Outdated lists the charts and Git refs of which there is a newer version, in one environment of a file or with "" in all.
func Outdated(ctx context.Context, path, environment string) (*event.OutdatedList, error) {
	uses, err := load(ctx, path, environment)
	if err != nil {
		return nil, err
	}
	lock := lockfile.Read(path)
	if err := lock.Fault(); err != nil {
		return nil, inputError(ctx, []event.Cause{{ID: "bad-config", Message: err.Error()}})
	}
	l := locker{dir: config.Options{Path: path}.Dir(), recorder: lockfile.NewRecorder(lock)}
	defer l.close()
	found := make([][]event.Outdated, len(uses))
	list := &event.OutdatedList{Problems: forEach(uses, func(i int) error {
		own, err := versionsOf(ctx, uses[i])
		if err == nil {
			found[i], err = l.dependencyVersions(ctx, uses[i])
		}
		found[i] = slices.Insert(found[i], 0, own)
		return err
	})}
	for i, u := range uses {
		for _, update := range found[i] {
			addTo(list, u, update)
		}
	}
	list.Warnings = config.InOrder(list.Warnings)
	slices.SortStableFunc(list.Sources, func(a, b event.Outdated) int { return cmp.Compare(a.Bundle, b.Bundle) })
	advice.FromContext(advice.NewContext(ctx, config.Terms)).Fill(list.Problems)
	return list, context.Cause(ctx)
}

// addTo lists what has a newer version, and warns of what has no version.
func addTo(list *event.OutdatedList, u use, update event.Outdated) {
	switch {
	case update.Address == "":
	case update.Current == "":
		list.Warnings = append(list.Warnings, event.Cause{ID: "no-versions", File: u.place.File, Line: u.place.Line, Message: update.Address + " was not checked: it has no version to compare"})
	case update.Allowed != update.Current || update.Latest != update.Current:
		update.Bundle, update.Environments = u.bundle.Name, u.environments
		list.Sources = merge(list.Sources, update)
	}
}

// merge adds an update, or its environments to the same update of others.
func merge(updates []event.Outdated, u event.Outdated) []event.Outdated {
	for i, other := range updates {
		if other.Bundle == u.Bundle && other.Address == u.Address && other.Requested == u.Requested {
			for _, name := range u.Environments {
				updates[i].Environments = with(updates[i].Environments, name)
			}
			return updates
		}
	}
	return append(updates, u)
}

// versionsOf returns no address for a local source, and no current version for one that has none.
func versionsOf(ctx context.Context, u use) (event.Outdated, error) {
	switch s := u.source; {
	case s.Git != "":
		return refVersions(ctx, s, u.bundle.Lock)
	case s.Chart != "" && !filepath.IsAbs(s.Chart):
		return chartVersions(ctx, s, u.bundle.Lock)
	case strings.Contains(s.Path, "://"):
		return event.Outdated{Address: lockfile.URL(s.Path).Address}, nil
	}
	return event.Outdated{}, nil
}

func chartVersions(ctx context.Context, s config.Source, lock *lockfile.Lock) (_ event.Outdated, err error) {
	locked, err := lock.Find(lockfile.Chart(s.Chart, s.Repo, s.Version))
	if err != nil {
		return event.Outdated{}, err
	}
	chart := helm.Chart{Version: s.Version, PlainHTTP: s.PlainHTTP}
	if chart.Ref, err = sourceset.Sign(s.Auth, s.Chart); err != nil {
		return event.Outdated{}, err
	}
	if chart.Repo, err = sourceset.Sign(s.Auth, s.Repo); err != nil {
		return event.Outdated{}, err
	}
	return compare(ctx, chart, locked.Version)
}

// dependencyVersions looks at the dependencies of the charts that a source has as folders, here or in Git.
func (l *locker) dependencyVersions(ctx context.Context, u use) (all []event.Outdated, failure error) {
	if u.source.Git == "" && !filepath.IsAbs(u.source.Chart) {
		return nil, nil
	}
	// A fault in the source's other files is for a run to report.
	_ = l.read(lockfile.NewContext(ctx, l.recorder), u, func(ctx context.Context, chart helm.Chart, target source.Target) ([]source.File, error) {
		dependencies, err := chart.Dependencies(ctx, target)
		failure = errors.Join(failure, err)
		for _, d := range dependencies {
			versions, err := compare(ctx, d.Chart, d.Loaded)
			all, failure = append(all, versions), errors.Join(failure, err)
		}
		return nil, nil
	})
	return all, failure
}

// compare asks for the versions of a chart. The one in use is "" if that is the newest in its range.
func compare(ctx context.Context, chart helm.Chart, inUse string) (event.Outdated, error) {
	available, err := chart.Available(ctx)
	if err != nil {
		return event.Outdated{}, err
	}
	u := event.Outdated{Address: lockfile.Chart(chart.Ref, chart.Repo, "").Address, Requested: chart.Version}
	if available != nil {
		u.Current = cmp.Or(inUse, available.Matching, chart.Version)
		// A repository may write the locked version otherwise, as v1.2.0 for 1.2.0.
		if u.Allowed = u.Current; available.Matching != "" && !sameVersion(available.Matching, u.Current) {
			u.Allowed = available.Matching
		}
		u.Latest = newest(u.Allowed, []string{available.Latest}, semver.NewVersion)
	}
	return u, nil
}

func sameVersion(a, b string) bool {
	first, firstErr := semver.NewVersion(a)
	second, secondErr := semver.NewVersion(b)
	return a == b || firstErr == nil && secondErr == nil && first.Equal(second)
}

// refVersions compares a tag that ends in a version with the tags like it, and any other ref with its locked commit.
func refVersions(ctx context.Context, s config.Source, lock *lockfile.Lock) (event.Outdated, error) {
	locked, err := lock.Find(s.Request)
	if err != nil {
		return event.Outdated{}, err
	}
	repo, err := repositoryOf(s, s.Request.Requested)
	if err != nil {
		return event.Outdated{}, err
	}
	tags, err := repo.Tags(ctx)
	if err != nil {
		return event.Outdated{}, err
	}
	u := event.Outdated{Address: s.Request.Address, Requested: repo.Ref}
	switch tag := strings.TrimPrefix(repo.Ref, "refs/tags/"); {
	case slices.Contains(tags, tag) && versionInTag.MatchString(tag):
		u.Current, u.Allowed, u.Latest = tag, tag, newestTag(tag, tags)
	case locked.Commit == "" || repo.Ref != "" && strings.HasPrefix(locked.Commit, strings.ToLower(repo.Ref)):
	default:
		c, err := repo.Checkout(ctx, nil)
		if err != nil {
			return event.Outdated{}, err
		}
		u.Current, u.Allowed, u.Latest = locked.Commit, c.Commit(), c.Commit()
		return u, c.Close()
	}
	return u, nil
}

var versionInTag = regexp.MustCompile(`^(.*?)(\d+\.\d+(?:\.\d+)?(?:[-+].+)?)$`)

// newestTag looks among the tags that have the same text before their version, since one repository may release several things.
func newestTag(current string, tags []string) string {
	prefix := versionInTag.FindStringSubmatch(current)[1]
	return newest(current, tags, func(tag string) (*semver.Version, error) {
		if m := versionInTag.FindStringSubmatch(tag); m != nil && m[1] == prefix {
			return semver.NewVersion(m[2])
		}
		return nil, semver.ErrInvalidSemVer
	})
}

// newest returns the highest release among the others, or current if none is higher.
func newest(current string, others []string, parse func(string) (*semver.Version, error)) string {
	best, _ := parse(current) // any release is newer than what is no version
	for _, other := range others {
		if v, err := parse(other); err == nil && v.Prerelease() == "" && (best == nil || v.GreaterThan(best)) {
			best, current = v, other
		}
	}
	return current
}
