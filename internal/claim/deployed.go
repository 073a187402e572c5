package claim

import (
	"context"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A Deployment is the last revision of a Helm release that was deployed.
type Deployment struct {
	// Namespace is that of the objects that declare none.
	Namespace string
	Manifest  manifest.File
}

// Deployed returns what Helm last deployed of each release that a claim may mean.
// A release that never got that far has nothing.
func Deployed(ctx context.Context, c Cluster, claim Claim) ([]Deployment, error) {
	histories, err := findHistories(ctx, c, claim)
	if err != nil {
		return nil, fmt.Errorf("cannot read the record of %s: %w", claim, err)
	}
	var deployments []Deployment
	for _, history := range histories {
		r, err := lastDeployed(ctx, c, history)
		if err != nil {
			return nil, fmt.Errorf("cannot read the record of %s: %w", claim, err)
		} else if r != nil {
			name := fmt.Sprintf("%s, revision %d", Claim{Tool: Helm, Name: r.Name, Namespace: r.Namespace}, r.Version)
			deployments = append(deployments, Deployment{r.Namespace, manifest.File{Name: name, Data: []byte(r.Manifest)}})
		}
	}
	return deployments, nil
}

// lastDeployed takes records from the newest on. Helm marks the one in force as
// deployed, or as superseded where a later upgrade or rollback broke off.
func lastDeployed(ctx context.Context, c Cluster, history []kube.Ref) (superseded *release, _ error) {
	for _, ref := range history {
		record, err := c.Get(ctx, ref)
		if err != nil {
			return nil, err
		} else if record == nil {
			continue
		}
		switch r := readRelease(record); {
		case r == nil:
		case r.Info.Status == "deployed":
			return r, nil
		case r.Info.Status == "superseded" && superseded == nil:
			superseded = r
		}
	}
	return superseded, nil
}
