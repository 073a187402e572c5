package helm

import (
	"cmp"
	"context"

	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// Fetch loads the chart with the dependencies that its values ask for, and renders
// nothing. It does without values that cannot be read, such as those that it has no key for.
func (c Chart) Fetch(ctx context.Context, target source.Target) error {
	values, _ := c.readValues(ctx, target)
	_, err := c.load(ctx, target, values.tree)
	return err
}

// downloadLocked is download for a chart that is held to slipway.lock, or is being added to it.
func (c Chart) downloadLocked(ctx context.Context, known *repositories, from origin, sum fetch.Sum, pins lockfile.Pins) (loadedChart, error) {
	entry, err := pins.Find(lockfile.Chart(c.Ref, c.Repo, c.Version))
	if err != nil {
		return loadedChart{}, err
	}
	loaded := loadedChart{name: from.name}
	if from.byVersion {
		if entry.Version, err = from.choose(ctx, entry.Version); err != nil {
			return loaded, err
		}
		c.Version = entry.Version
		if from, err = c.locate(ctx, known); err != nil {
			return loaded, err
		}
	}
	pin := c.pin(ctx, from, sum, &loaded)
	if _, entry, err = pin.GetLocked(entry, func() ([]byte, error) { return from.download(ctx, chartArchive) }); err != nil {
		return loaded, err
	}
	entry.Version = cmp.Or(entry.Version, loaded.Metadata.Version)
	return loaded, pins.Record(entry)
}

// choose returns the locked version or, without one, the version that the origin would download now.
func (o origin) choose(ctx context.Context, locked string) (string, error) {
	if locked != "" || o.exact {
		return cmp.Or(locked, o.version), nil
	}
	versions, err := o.versions(ctx)
	if err != nil {
		return "", err
	}
	return pickVersion(versions, o.version)
}
