package migrate

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	// fewestReads must agree in a row, and more if the cluster has several API servers.
	fewestReads = 4
	// agreementTime is what those reads are spread over. It gives writes that
	// began under the old CRD time to end.
	agreementTime = 400 * time.Millisecond
	// maxRounds of that many reads take about half a minute.
	maxRounds = 60
)

// await reads discovery until holds is true several times in a row.
func (m *migration) await(ctx context.Context, what string, holds func(context.Context) (bool, error)) error {
	m.progress("waiting for the API server to %s", what)
	consecutive := max(fewestReads, cluster.Agreement(m.client.Servers(ctx)))
	var lastErr error
	for reads, streak := 1, 0; reads <= maxRounds*consecutive; reads++ {
		ok, err := holds(ctx)
		if lastErr = err; err != nil && !kube.Is(err, kube.Transient) {
			return err
		}
		if streak++; !ok {
			streak = 0
		}
		if streak == consecutive {
			return nil
		}
		// Someone may have undone the change that is awaited.
		if streak == 0 && reads%consecutive == 0 {
			if err := m.refresh(ctx); err != nil {
				return err
			}
		}
		if err := cluster.Pause(ctx, agreementTime/time.Duration(consecutive-1)); err != nil {
			return err
		}
	}
	if lastErr != nil {
		return lastErr
	}
	return fmt.Errorf("the API server's discovery shows that it does not yet %s, although the CRD says so", what)
}

func (m *migration) stores(ctx context.Context) (bool, error) {
	resource, err := m.discover(ctx, m.goal.through)
	if resource == nil {
		return false, err
	}
	// Discovery gives no hash for a storage version that is not served.
	if resource.StorageVersionHash == "" {
		return m.goal.through != m.goal.storage, nil
	}
	return resource.StorageVersionHash == storageHash(m.live.Group, m.goal.storage, m.live.Kind), nil
}

func (m *migration) stoppedServing(ctx context.Context) (bool, error) {
	for _, version := range m.goal.remove {
		if resource, err := m.discover(ctx, version); resource != nil || err != nil {
			return false, err
		}
	}
	return true, nil
}

// discover returns the CRD's resource in one version, or nil if it is not served.
func (m *migration) discover(ctx context.Context, version string) (*metav1.APIResource, error) {
	list, err := m.client.Resources(ctx, m.live.Resource(version).GroupVersion())
	if kube.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == m.live.Plural }); i >= 0 {
		return &list.APIResources[i], nil
	}
	return nil, nil
}

// storageHash is how every API server since 1.15 computes storageVersionHash.
func storageHash(group, version, kind string) string {
	sum := sha256.Sum256([]byte(group + "/" + version + "/" + kind))
	return base64.StdEncoding.EncodeToString(sum[:8])
}
