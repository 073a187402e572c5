package claim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// A StoredRelease is a Helm release with its chart as Helm stores it, which is without the charts that it depends on.
type StoredRelease struct {
	Installation
	Chart json.RawMessage
	// Deployed is false if no revision got that far, and Failed true if the latest did not.
	Deployed, Failed bool
}

// Releases returns the Helm releases of a namespace, or with "" of all, and the records that are damaged, as NAMESPACE/NAME.
func Releases(ctx context.Context, c Cluster, namespace string) (all []StoredRelease, damaged []string, _ error) {
	histories, err := listHistories(ctx, c, namespace, "")
	if err != nil {
		return nil, nil, fmt.Errorf("cannot list Helm's releases: %w", err)
	}
	for _, history := range histories {
		switch r, isDamaged, err := readHistory(ctx, c, history); {
		case err != nil:
			return nil, nil, fmt.Errorf("cannot read Helm's releases: %w", err)
		case isDamaged:
			damaged = append(damaged, history[0].Namespace+"/"+history[0].Name)
		case r != nil:
			all = append(all, *r)
		}
	}
	return all, damaged, nil
}

// readHistory reads a release from its records, given newest first. It returns nil if the release is gone, uninstalled or damaged.
func readHistory(ctx context.Context, c Cluster, history []kube.Ref) (_ *StoredRelease, damaged bool, _ error) {
	record, err := c.Get(ctx, history[0])
	if record == nil {
		return nil, false, err
	}
	latest := readRelease(record)
	if latest != nil && latest.Info.Status == "uninstalled" {
		return nil, false, nil
	}
	deployed := latest
	if latest == nil || latest.Info.Status != "deployed" {
		if deployed, err = lastDeployed(ctx, c, history); err != nil {
			return nil, false, err
		}
	}
	r := cmp.Or(deployed, latest)
	if r == nil {
		return nil, true, nil
	}
	return &StoredRelease{*r.installation(HelmRevision(record)), r.all["chart"], deployed != nil, deployed != latest}, false, nil
}
