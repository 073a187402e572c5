package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A HelmRelease is a chart of the latest revision, with the records that Helm has of its name, newest first.
type HelmRelease struct {
	Chart   *state.Chart
	Records []*unstructured.Unstructured
}

// HelmRecord returns the object that a hand-over step creates.
func (p *Planner) HelmRecord(id manifest.ID) *unstructured.Unstructured { return p.helmRecords[id] }

// addHelmReleases gives each chart a release, and notes the next owners of its objects. The gate comes behind all the records.
func (p *builder) addHelmReleases(nextOwners map[manifest.ID]claim.NextOwner, recorded *node) {
	if len(p.Snapshot.HelmReleases) == 0 {
		p.refuse(&event.Cause{
			ID: "no-chart", Message: fmt.Sprintf("revision %d of bundle %s records no chart, so there is no release to give to Helm", p.revision.Number, p.Bundle.Name),
			Fix: "if the bundle has a chart, apply it once more; otherwise run " + advice.Slipway.Quoted("release "+p.Bundle.Name) + ", which leaves the objects running",
		})
		return
	}
	p.helmRecords = map[manifest.ID]*unstructured.Unstructured{}
	for _, release := range p.Snapshot.HelmReleases {
		p.addHelmRelease(release, nextOwners, recorded)
	}
	if !p.revision.Converged {
		p.warn(&event.Cause{ID: "release-failed", Message: fmt.Sprintf("revision %d did not succeed, so Helm lists its release as failed", p.revision.Number)})
	}
	p.warnOfObjectsOutsideReleases(nextOwners)
}

func (p *builder) addHelmRelease(release HelmRelease, nextOwners map[manifest.ID]claim.NextOwner, recorded *node) {
	nextOwner := claim.ToHelm(release.Chart.Namespace, release.Chart.Release)
	text, members := p.helmManifest(release.Chart, nextOwner)
	for _, id := range members {
		nextOwners[id] = nextOwner
	}
	var declared []manifest.ID
	for _, item := range p.Bundle.Items {
		declared = append(declared, item.ID)
	}
	handover, err := claim.NewRelease{
		Chart: release.Chart, Manifest: text, Failed: !p.revision.Converged, Time: p.Snapshot.Now, ClientSide: p.checkConflicts(members, nextOwner),
		Description: fmt.Sprintf("Handed over by Slipway: revision %d of %s", p.revision.Number, p.revision.Time.Format(time.RFC3339)),
	}.HandOver(release.Records, declared)
	if err != nil {
		p.refuse(&event.Cause{ID: "release-exists", Message: fmt.Sprintf("cannot write %s: %v", nextOwner.Release, err), Fix: "uninstall that release first, if it is no longer needed"})
		return
	}
	if len(handover.Carried) > 0 {
		p.warn(&event.Cause{
			ID: "release-leftovers", Evidence: few(handover.Carried),
			Message: fmt.Sprintf("%s also keeps %s from before Slipway adopted it, which an upgrade deletes unless the chart renders them", nextOwner.Release, count(len(handover.Carried), "object")),
		})
	}
	var write *node
	if handover.Record != nil {
		id := manifest.IDOf(handover.Record)
		write = p.add(id, event.ActionHandOver, fmt.Sprintf("write revision %d of %s", handover.Version, nextOwner.Release))
		write.Change, p.helmRecords[id] = event.Create, handover.Record
		recorded.need(write, wiring.Phase, write.Summary)
	}
	for _, record := range handover.Obsolete {
		id := manifest.IDOf(record)
		step := p.add(id, event.ActionDelete, "back up and delete "+id.String()+", Helm's record from before the adoption")
		step.Change = event.Delete
		step.need(write, wiring.Phase, "the record that replaces it")
	}
}

// checkConflicts reports whether someone else owns a field that a release declares, such as a CA that a chart leaves
// empty for its injector. Helm's server-side apply would fail on it, so the release is marked for client-side apply.
func (p *builder) checkConflicts(members []manifest.ID, nextOwner claim.NextOwner) bool {
	conflicts := slices.DeleteFunc(slices.Clone(members), func(id manifest.ID) bool { return !contested(p.Snapshot.Live[id], managed(p.byID[id].Content())) })
	if len(conflicts) > 0 {
		p.warn(&event.Cause{
			ID: "release-client-side", Evidence: few(conflicts),
			Message: fmt.Sprintf("others own declared fields of %s, so Helm will upgrade %s with client-side apply, which resets those fields", count(len(conflicts), "object"), nextOwner.Release),
		})
	}
	return len(conflicts) > 0
}

// helmManifest returns the manifest of a chart's release, and the objects in it.
func (p *builder) helmManifest(chart *state.Chart, nextOwner claim.NextOwner) (_ string, members []manifest.ID) {
	var text strings.Builder
	var altered []manifest.ID
	for _, d := range chart.Documents {
		if len(d.Events) > 0 {
			continue
		}
		objects := d.Objects()
		for _, object := range objects {
			item, asRendered := p.itemOf(object, chart.Namespace)
			if item == nil || slices.Contains(members, item.ID) {
				continue
			} else if !p.passesTo(item, nextOwner) {
				p.warn(p.cause("not-in-release", item.ID, "is shared with others, so it is left out of "+nextOwner.Release.String(), "helm upgrade refuses it until the chart's values leave it out"))
				continue
			}
			document := []byte(strings.TrimSpace(d.Text) + "\n")
			if members = append(members, item.ID); !asRendered || len(objects) > 1 {
				document, _ = yaml.Marshal(Undecorated(item.Object).Object) // it was read from JSON
			}
			if fmt.Fprintf(&text, "---\n# Source: %s\n%s", d.Template, document); !asRendered {
				altered = append(altered, item.ID)
			}
		}
	}
	if len(altered) > 0 {
		p.warn(&event.Cause{
			ID: "release-patched", Evidence: few(altered), Fix: "give Helm a post-renderer that makes the same changes",
			Message: fmt.Sprintf("patches or variables changed %s of %s, which the next helm upgrade would undo", count(len(altered), "object"), nextOwner.Release),
		})
	}
	return text.String(), members
}

// itemOf returns the item that a rendered object became, or nil, and whether it is still as it was rendered.
func (p *Planner) itemOf(rendered *manifest.Object, namespace string) (_ *Item, same bool) {
	id := rendered.ID()
	id.Namespace = cmp.Or(id.Namespace, namespace)
	item := cmp.Or(p.byID[id], p.byID[manifest.ID{Group: id.Group, Kind: id.Kind, Name: id.Name}])
	if item == nil || item.Hook != nil && !item.Skipped {
		return nil, false
	}
	before, after := Undecorated(rendered), Undecorated(item.Object)
	before.SetNamespace(after.GetNamespace())
	return item, hash(before.Object) == hash(after.Object)
}

// passesTo is false for an object that is somebody else's, such as a shared Namespace, which helm uninstall must not delete.
func (p *Planner) passesTo(item *Item, nextOwner claim.NextOwner) bool {
	live := p.Snapshot.Live[item.ID]
	if live == nil {
		return true
	}
	if claims := p.laterClaims(live); len(claims) > 0 {
		return slices.Contains(claims, nextOwner.Release)
	}
	return p.Releases(item.ID, live)
}

// warnOfObjectsOutsideReleases names what no release lists, since an upgrade would delete it. Helm never lists the CRDs of crds/ either.
func (p *builder) warnOfObjectsOutsideReleases(nextOwners map[manifest.ID]claim.NextOwner) {
	var outside []manifest.ID
	for id, live := range p.sortedLive(func(id manifest.ID) bool { return nextOwners[id] == claim.NextOwner{} }) {
		if !p.Releases(id, live) || p.records[id].Hook {
			continue
		}
		if !wiring.Is(id, kinds.CRD) || !p.records[id].Origin.InCRDsFolder() {
			outside = append(outside, id)
		}
	}
	if len(outside) > 0 {
		p.warn(&event.Cause{
			ID: "not-in-release", Evidence: few(outside), Fix: "manage them with kubectl, or apply them as a bundle of their own",
			Message: "Helm does not get " + count(len(outside), "object") + " that no chart renders: they keep running, and belong to no tool",
		})
	}
}
