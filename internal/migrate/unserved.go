package migrate

import (
	"cmp"
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/cluster"
)

// servedForCheck is the annotation on a CRD that names a version which is served only
// so that its objects can be read. With it, the run after a kill puts the CRD back.
const servedForCheck = "slipway.dev/served-for-check"

// whileServed runs read with a version served, and leaves the version as it was.
func (m *migration) whileServed(ctx context.Context, version string, read func() error) error {
	if slices.Contains(m.live.Served(), version) {
		return read()
	}
	if err := m.serveForCheck(ctx, version, true); err != nil {
		return err
	}
	err := m.await(ctx, "serve "+version, func(ctx context.Context) (bool, error) {
		resource, err := m.discover(ctx, version)
		return resource != nil, err
	})
	if err == nil {
		err = read()
	}
	return cmp.Or(err, m.endServingForCheck(ctx))
}

func (m *migration) endServingForCheck(ctx context.Context) error {
	if version := m.live.object.GetAnnotations()[servedForCheck]; version != "" {
		return m.serveForCheck(ctx, version, false)
	}
	return nil
}

func (m *migration) serveForCheck(ctx context.Context, version string, served bool) error {
	mark := cluster.Patch{servedForCheck: nil}
	if served {
		mark[servedForCheck] = version
	}
	return m.patchAnnotated(ctx, "spec", cluster.Patch{"versions": m.live.serving([]string{version}, served)}, mark)
}
