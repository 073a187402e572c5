package claim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
)

// HelmRecords returns the Secrets or ConfigMaps that hold the revisions of a release, newest first.
func HelmRecords(ctx context.Context, c Cluster, namespace, name string) (records []*unstructured.Unstructured, _ error) {
	histories, err := listHistories(ctx, c, namespace, name)
	for _, ref := range slices.Concat(histories...) {
		record, err := c.Get(ctx, ref)
		if err != nil {
			return nil, err
		} else if record != nil {
			records = append(records, record)
		}
	}
	slices.SortStableFunc(records, func(a, b *unstructured.Unstructured) int { return HelmRevision(b) - HelmRevision(a) })
	return records, err
}

// A NewRelease is a chart of a bundle, as Helm is to have it.
type NewRelease struct {
	Chart    *state.Chart
	Manifest string
	// Description names the bundle's revision, and so tells a second run that the first has written the release.
	Description string
	Failed      bool
	Time        time.Time
	// ClientSide has Helm 4 upgrade the release as Helm 3 would, and not with server-side apply.
	ClientSide bool
}

// A Handover is what has to change in Helm's storage for a new release.
type Handover struct {
	// Record is the Secret or ConfigMap to create, or nil if an earlier run has.
	Record  *unstructured.Unstructured
	Version int
	// Obsolete holds the earlier records. A takeover has struck the objects from those, so a rollback to one would delete them all.
	Obsolete []*unstructured.Unstructured
	// Carried lists the objects of the existing release that are not the bundle's. They stay in the release.
	Carried []manifest.ID
}

// HandOver says how a release replaces the records that Helm has of its name, given newest first.
// It fails if those are of another chart that still has objects.
func (n NewRelease) HandOver(records []*unstructured.Unstructured, bundle []manifest.ID) (h Handover, err error) {
	var latest *release
	for i, record := range records {
		r := readRelease(record)
		if r == nil {
			continue
		}
		filter, err := withoutAdopted(r, newAdoption(bundle))
		if err != nil {
			return h, err
		}
		if r.Info.Description == n.Description && (filter.removed > 0 || n.Manifest == "") {
			return Handover{Version: r.Version, Obsolete: records[i+1:]}, nil
		}
		if latest == nil {
			if latest = r; r.Info.Status != "uninstalled" {
				h.Carried = filter.left
			}
		}
	}
	if len(h.Carried) > 0 {
		if chart := latest.Chart.Metadata.Name; chart != n.Chart.Name {
			return h, fmt.Errorf("it exists already, for chart %s, and holds %s", shown(chart), some(h.Carried))
		}
		n.Manifest += "---\n" + strings.TrimPrefix(latest.Manifest, "---\n")
	}
	driver := kinds.Secret.Kind
	if h.Version, h.Obsolete = max(n.Chart.Revision, 1), records; len(records) > 0 {
		h.Version, driver = max(h.Version, HelmRevision(records[0])+1), records[0].GetKind()
	}
	h.Record, err = n.record(driver, h.Version)
	return h, err
}

// record returns the release as Helm's storage driver writes it.
func (n NewRelease) record(driver string, version int) (*unstructured.Unstructured, error) {
	status, applyMethod, chart := "deployed", "ssa", n.Chart
	if n.Failed {
		status = "failed"
	}
	if n.ClientSide {
		applyMethod = "csa"
	}
	content, err := json.Marshal(map[string]any{
		"name": chart.Release, "namespace": chart.Namespace, "version": version, "config": chart.Values, "apply_method": applyMethod,
		"chart": map[string]any{"metadata": chart.Metadata, "values": chart.Defaults}, "manifest": n.Manifest, "hooks": hooksOf(chart),
		"info": map[string]any{"first_deployed": n.Time, "last_deployed": n.Time, "description": n.Description, "status": status, "notes": chart.Notes},
	})
	if err != nil {
		return nil, err
	}
	record := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": driver}}
	if driver == kinds.Secret.Kind {
		record.Object["type"] = "helm.sh/release.v1"
	}
	record.SetNamespace(chart.Namespace)
	record.SetName(fmt.Sprintf("sh.helm.release.v1.%s.v%d", chart.Release, version))
	record.SetLabels(map[string]string{"name": chart.Release, "owner": "helm", "status": status, "version": strconv.Itoa(version)})
	return record, pack(content, record)
}

// A storedHook is a hook in Helm's record of a release.
type storedHook struct {
	Name           string   `json:"name"`
	Kind           string   `json:"kind"`
	Path           string   `json:"path"`
	Manifest       string   `json:"manifest"`
	Events         []string `json:"events"`
	Weight         int      `json:"weight,omitempty"`
	DeletePolicies []string `json:"delete_policies,omitempty"`
	LogPolicies    []string `json:"output_log_policies,omitempty"`
}

func hooksOf(chart *state.Chart) (hooks []storedHook) {
	for _, d := range chart.Documents {
		if len(d.Events) == 0 || slices.ContainsFunc(d.Events, unknownEvent) {
			continue
		}
		h := storedHook{Path: d.Template, Manifest: d.Text}
		for _, event := range d.Events {
			h.Events = append(h.Events, strings.TrimSuffix(event, "-success"))
		}
		for _, o := range d.Objects() {
			setting := func(name string) []string {
				return strings.Fields(strings.ReplaceAll(strings.ToLower(annotation(helmHook.key+name).value(&o.Unstructured)), ",", " "))
			}
			h.Name, h.Kind, h.DeletePolicies, h.LogPolicies = o.GetName(), o.GetKind(), setting("-delete-policy"), setting("-output-log-policy")
			h.Weight, _ = strconv.Atoi(strings.Join(setting("-weight"), "")) // Helm takes a bad weight as 0
		}
		hooks = append(hooks, h)
	}
	return hooks
}

// unknownEvent finds an event for which Helm skips the whole hook.
func unknownEvent(event string) bool {
	phase, operation, _ := strings.Cut(event, "-")
	return !state.IsTestEvent(event) && (phase != "pre" && phase != "post" || !slices.Contains([]string{"install", "upgrade", "rollback", "delete"}, operation))
}
