package claim

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// An Installation is a Helm release, as a chart that takes it over needs to know it.
type Installation struct {
	Name, Namespace string
	// Revision is the highest that Helm has stored. The rest is from the one in force or, without one, the last that was tried.
	Revision int
	// Metadata is Chart.yaml, and Defaults the chart's own values.
	Metadata         json.RawMessage
	Defaults, Values map[string]any
	Notes            string
	// Manifests holds that of the ordinary objects, and then one for each hook.
	Manifests []string
}

// InstalledAs returns the release that Helm stores under a name in a namespace. It
// returns nil if there is none that the caller may list, or if it was uninstalled.
func InstalledAs(ctx context.Context, c Cluster, name, namespace string) (*Installation, error) {
	histories, err := listHistories(ctx, c, namespace, name)
	if kube.Is(err, kube.Forbidden) {
		return nil, nil
	}
	return installation(ctx, c, Claim{Tool: Helm, Name: name, Namespace: namespace}, histories, err)
}

// Installed returns the release behind a claim of Helm, or nil if its record is not found.
func Installed(ctx context.Context, c Cluster, claim Claim) (*Installation, error) {
	histories, err := findHistories(ctx, c, claim)
	return installation(ctx, c, claim, histories, err)
}

func installation(ctx context.Context, c Cluster, claim Claim, histories [][]kube.Ref, err error) (*Installation, error) {
	for _, history := range histories {
		var found *StoredRelease
		if found, _, err = readHistory(ctx, c, history); err != nil {
			break
		} else if found != nil && found.Namespace == claim.Namespace {
			return &found.Installation, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the record of %s: %w", claim, err)
	}
	return nil, nil
}

func (r *release) installation(highest int) *Installation {
	var chart struct {
		Metadata json.RawMessage `json:"metadata"`
		Values   map[string]any  `json:"values"`
	}
	var info struct {
		Notes string `json:"notes"`
	}
	in := &Installation{Name: r.Name, Namespace: r.Namespace, Revision: max(highest, r.Version), Manifests: []string{r.Manifest}}
	// Helm leaves out the parts that are empty.
	_, _, _ = json.Unmarshal(r.all["chart"], &chart), json.Unmarshal(r.all["info"], &info), json.Unmarshal(r.all["config"], &in.Values)
	in.Metadata, in.Defaults, in.Notes = chart.Metadata, chart.Values, info.Notes
	for _, h := range r.Hooks {
		in.Manifests = append(in.Manifests, h.Manifest)
	}
	return in
}
