package helm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// ErrNoVersion is in the chain when a repository or a registry lacks the version that was asked for.
var ErrNoVersion = errors.New("no version")

func satisfies(version, wanted string) bool {
	v, err := semver.NewVersion(version)
	constraint, constraintErr := semver.NewConstraint(wanted)
	return version == wanted || err == nil && constraintErr == nil && constraint.Check(v)
}

// isExact is false for 1.2, which is a range.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// pickVersion returns the version that is written exactly so, or else the
// highest in the range.
func pickVersion(available []string, wanted string) (string, error) {
	if slices.Contains(available, wanted) && wanted != "" {
		return wanted, nil
	}
	var versions []*semver.Version
	for _, text := range available {
		if v, err := semver.NewVersion(text); err == nil {
			versions = append(versions, v)
		}
	}
	slices.SortStableFunc(versions, func(a, b *semver.Version) int { return b.Compare(a) })
	var newest []string
	for _, v := range versions {
		if wanted == "" && v.Prerelease() == "" || satisfies(v.Original(), wanted) {
			return v.Original(), nil
		}
		newest = append(newest, v.Original())
	}
	if wanted == "" {
		wanted = "that is not a pre-release"
	}
	return "", fmt.Errorf("the chart has %w %s; the newest are %v", ErrNoVersion, wanted, newest[:min(len(newest), 5)])
}
