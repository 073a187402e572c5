// Package inventory keeps what a bundle owns, its last revisions and its lock,
// in Secrets and a Lease. docs/state.md describes the stored format.
//
// It may import advice, cluster, event, kinds, kube, manifest, redact and state.
package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
)

const (
	// StateLabel is on every Secret and Lease of a bundle's state, with the
	// bundle's name, and on the state namespace if Slipway created it.
	StateLabel = "slipway.dev/state"
	// Prefix starts the names of those Secrets and Leases.
	Prefix = "slipway."
	// Format is the number of the stored format. Format 1 is the same without the records of charts.
	Format = 2

	keptRevisions = 10
	namedSources  = 5
)

// An Inventory is what a bundle owns. As JSON it is the stored index. It is not safe for concurrent use.
type Inventory struct {
	Bundle string `json:"bundle"`
	// Namespace is the bundle's default namespace.
	Namespace string `json:"namespace,omitempty"`
	// Records may be in any order. Load returns them sorted by ID.
	Records []state.Record `json:"records,omitempty"`
	// Revisions are the last ten, oldest first. The last that converged, and
	// the last that was seen to work, come before them if they are older.
	Revisions []Revision `json:"revisions,omitempty"`
	// Takeovers are the Helm releases whose records still list adopted objects.
	Takeovers []state.Release `json:"takeovers,omitempty"`
	// Platform is shared by the bundles that were last applied from one platform file, and DependsOn is what that gave this one.
	Platform  string   `json:"platform,omitempty"`
	DependsOn []string `json:"dependsOn,omitempty"`

	stored stored
}

// A Revision is one version of a bundle's manifests, as the index holds it. It does not
// embed event.Revision, so that a change to the command's output cannot change the stored format.
type Revision struct {
	Number    int       `json:"number"`
	Time      time.Time `json:"time"`
	Objects   int       `json:"objects"`
	Sources   []string  `json:"sources,omitempty"`
	Converged bool      `json:"converged,omitempty"`
	// Unproven is true if it has converged only in runs that did not wait for its objects.
	Unproven   bool   `json:"unproven,omitempty"`
	RollbackOf int    `json:"rollbackOf,omitempty"`
	Digest     string `json:"digest"`
	// Secrets is a digest of its secret values, or "" if that was not recorded.
	Secrets string `json:"secrets,omitempty"`
	// Namespace is the bundle's default namespace at that revision, or "" if it was not recorded.
	Namespace string `json:"namespace,omitempty"`
	// Chunks name the Secrets that hold its objects.
	Chunks []string `json:"chunks"`
	// Charts names its charts, and ChartChunks the Secrets that hold the rest of their records.
	Charts      []state.ChartSummary `json:"charts,omitempty"`
	ChartChunks []string             `json:"chartChunks,omitempty"`
	// HealthCheckExprs are those of its last run, in the form that Flux gives them.
	HealthCheckExprs []event.HealthCheck `json:"healthCheckExprs,omitempty"`

	// stagedManifests and stagedCharts hold, in gzip, what the next Save writes as those chunks.
	stagedManifests, stagedCharts []byte
}

// Describe returns the revision as users see it.
func (r Revision) Describe() event.Revision {
	described := event.Revision{
		Number: r.Number, Time: r.Time, Objects: r.Objects, Sources: r.Sources, Converged: r.Converged, RollbackOf: r.RollbackOf, Namespace: r.Namespace,
		// No run has waited for what Helm had deployed before a takeover.
		Unverified: r.Unproven || strings.HasPrefix(r.Digest, state.HelmDigestPrefix),
	}
	for _, chart := range r.Charts {
		described.Charts = append(described.Charts, chart.Describe())
	}
	return described
}

// New returns the inventory of a bundle that has none yet.
func New(bundle string) *Inventory { return &Inventory{Bundle: bundle} }

// Latest returns the newest revision, or nil if there is none.
func (inv *Inventory) Latest() *Revision {
	if len(inv.Revisions) == 0 {
		return nil
	}
	return &inv.Revisions[len(inv.Revisions)-1]
}

// State returns what a plan needs to know. It shares the records.
func (inv *Inventory) State() state.Bundle {
	b := state.Bundle{Name: inv.Bundle, Namespace: inv.Namespace, Records: inv.Records, Takeovers: inv.Takeovers}
	for _, r := range inv.Revisions {
		b.Revisions = append(b.Revisions, state.Revision{Revision: r.Describe(), Digest: r.Digest, HealthCheckExprs: r.HealthCheckExprs, Charts: r.Charts})
	}
	return b
}

// Summary describes the bundle.
func (inv *Inventory) Summary() event.Summary {
	summary := event.Summary{Platform: inv.Platform, Name: inv.Bundle, Namespace: inv.Namespace}
	for _, r := range inv.Records {
		if !r.Orphan {
			summary.Objects++
		}
	}
	if latest := inv.Latest(); latest != nil {
		summary.Latest = latest.Describe()
	}
	return summary
}

// Stage appends a revision, unless the latest has this digest and these charts. The next Save
// writes the objects, as they are now, those of the decrypted values that they hold, and the charts.
func (inv *Inventory) Stage(digest string, c Contents, charts []*state.Chart, rollbackOf int, now time.Time) (changed bool, err error) {
	number := 1
	if latest := inv.Latest(); latest != nil {
		if latest.Digest == digest && (latest.Charts == nil || slices.EqualFunc(latest.Charts, charts, standsFor)) {
			return latest.complete(c, charts)
		}
		number = latest.Number + 1
	}
	r := Revision{
		Number: number, Time: now.UTC().Truncate(time.Second), Objects: len(c.Objects), Sources: firstFiles(c.Objects), RollbackOf: rollbackOf,
		Digest: digest, Namespace: inv.Namespace, Secrets: secretsDigest(c.Objects, c.Decrypted),
	}
	r.stagedManifests, err = encodeManifests(c.Objects, c.Decrypted...)
	if err := cmp.Or(err, r.stageCharts(charts)); err != nil {
		return false, fmt.Errorf("cannot record revision %d of bundle %s: %w", number, inv.Bundle, err)
	}
	inv.Revisions = evict(append(inv.Revisions, r))
	return true, nil
}

// complete adds what an earlier release of Slipway did not record of a revision.
func (r *Revision) complete(c Contents, charts []*state.Chart) (changed bool, err error) {
	changed, err = r.markDecrypted(c.Objects, c.Decrypted)
	if err != nil || r.Charts != nil || len(charts) == 0 {
		return changed, err
	}
	return true, r.stageCharts(charts)
}

func (inv *Inventory) revision(number int) (*Revision, error) {
	i := slices.IndexFunc(inv.Revisions, func(r Revision) bool { return r.Number == number })
	if len(inv.Revisions) == 0 {
		return nil, fmt.Errorf("bundle %s has no revisions", inv.Bundle)
	} else if i < 0 {
		return nil, fmt.Errorf("bundle %s has no revision %d: it keeps %s", inv.Bundle, number, inv.Numbers())
	}
	return &inv.Revisions[i], nil
}

// evict drops the oldest revisions, but never the last that converged, nor the last that was seen to work.
func evict(revisions []Revision) (kept []Revision) {
	converged, proven := false, false
	for i, r := range slices.Backward(revisions) {
		works := r.Converged && !r.Unproven
		if i >= len(revisions)-keptRevisions || r.Converged && !converged || works && !proven {
			kept = append(kept, r)
		}
		converged, proven = converged || r.Converged, proven || works
	}
	slices.Reverse(kept)
	return kept
}

// SetPlatform notes the bundle's place in a platform, and reports whether that is news.
func (inv *Inventory) SetPlatform(id string, dependsOn []string) (changed bool) {
	changed = inv.Platform != id || !slices.Equal(inv.DependsOn, dependsOn)
	inv.Platform, inv.DependsOn = id, dependsOn
	return changed
}

// Converge notes that a run of the latest revision has converged, and reports whether that is news.
func (inv *Inventory) Converge(unproven bool) (changed bool) {
	latest := inv.Latest()
	if changed = !latest.Converged || latest.Unproven && !unproven; changed {
		latest.Converged, latest.Unproven = true, unproven
	}
	return changed
}

// LastConverged returns the newest revision that has converged, or nil if none has.
func (inv *Inventory) LastConverged() *Revision {
	for i, revision := range slices.Backward(inv.Revisions) {
		if revision.Converged {
			return &inv.Revisions[i]
		}
	}
	return nil
}

// Numbers lists the stored revisions for a message, as in "1, 4, 5".
func (inv *Inventory) Numbers() string {
	numbers := make([]string, len(inv.Revisions))
	for i, revision := range inv.Revisions {
		numbers[i] = strconv.Itoa(revision.Number)
	}
	return strings.Join(numbers, ", ")
}

func firstFiles(objects []*manifest.Object) []string {
	var files []string
	for _, o := range objects {
		if file := o.Origin.File; len(files) < namedSources && file != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// SetHealthChecks records the health checks of the latest revision, and reports whether that is news.
func (inv *Inventory) SetHealthChecks(checks []event.HealthCheck) (changed bool) {
	latest := inv.Latest()
	changed, latest.HealthCheckExprs = !slices.Equal(latest.HealthCheckExprs, checks), checks
	return changed
}
