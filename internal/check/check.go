// Package check finds what a release would break, whatever tool applies it, and says which
// of that Slipway's own apply handles. It asks a planner wherever the planner has the rule.
//
// It is pure. It may import plan, and what plan may import.
package check

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/validate"
)

// A Bundle is one set of sources that is checked.
type Bundle struct {
	*plan.Planner
	// Releases names the Helm releases that its charts were rendered as.
	Releases []string
	// Certain and Likely are the faults in what its webhooks and APIServices refer to.
	Certain, Likely []event.Cause
	// Warnings are those of reading its sources.
	Warnings []event.Cause

	// options are the user's, before NewBundle changed them.
	options   plan.Options
	plan      *plan.Plan
	validated validate.Result
}

// NewBundle plans as other tools apply: with no inventory, and over whatever is there.
func NewBundle(bundle *plan.Bundle, snapshot *plan.Snapshot, options plan.Options) *Bundle {
	options.TakeOwnership = true
	forced := options
	forced.ReplaceCRDs = true
	return &Bundle{Planner: plan.NewPlanner(bundle, state.Bundle{}, snapshot, forced), options: options}
}

// A Release is the bundles that are checked together, and what was read of the cluster around them.
type Release struct {
	Bundles []*Bundle
	// CRDs are those that the user gave for the kinds that the bundles do not define.
	CRDs []*object
	NearbyObjects
	// Unchecked says what could not be read.
	Unchecked []event.Gap

	platform *plan.Platform
}

// NewRelease joins bundles, so that each one's wiring is found in all.
func NewRelease(bundles ...*Bundle) *Release {
	planners := make([]*plan.Planner, len(bundles))
	for i, b := range bundles {
		planners[i] = b.Planner
	}
	return &Release{Bundles: bundles, platform: plan.NewPlatform(planners...)}
}

// Report makes every check. The caller masks the secret values in it.
func (r *Release) Report() *event.CheckReport {
	snapshot := r.Bundles[0].Snapshot
	report := &event.CheckReport{Offline: snapshot.Catalog == nil}
	if snapshot.Version != nil {
		report.Kubernetes = snapshot.Version.String()
	}
	plans, change := r.platform.Build(), r.change()
	findings := slices.Concat(change.lostBackends(), r.droppedCRDs())
	for i, b := range r.Bundles {
		b.plan = plans[i]
		b.validated = r.validate(b)
		for _, f := range b.findings(change) {
			f.Bundle = b.Bundle.Name
			findings = append(findings, f.riskIf(f.HandledByApply && b.appliedBySlipway(f.Object)))
		}
		report.Objects += len(b.Bundle.Items)
	}
	for i, f := range findings {
		findings[i].Template = r.templateOf(f.Cause)
	}
	report.Findings, report.Unchecked = sorted(findings), slices.Concat(r.unknownKinds(), r.unreadObjects(), r.Unchecked)
	return report
}

// firstItem returns the object at which a finding stands that is about no declared one. A platform's filters
// can leave a bundle without objects, and the item is nil if they have done so for all.
func (r *Release) firstItem() (*Bundle, *plan.Item) {
	for _, b := range r.Bundles {
		if len(b.Bundle.Items) > 0 {
			return b, b.Bundle.Items[0]
		}
	}
	return r.Bundles[0], nil
}

// templateOf returns the template that Helm rendered a cause's line from, or "".
func (r *Release) templateOf(cause event.Cause) string {
	var found *plan.Item
	for _, b := range r.Bundles {
		for _, item := range b.Bundle.Items {
			if at := item.Origin; at.File == cause.File && at.Line <= cause.Line && (found == nil || at.Line > found.Origin.Line) {
				found = item
			}
		}
	}
	// A finding about an object that the release lacks stands at its first object, which has nothing to do with it.
	if found == nil || found.Origin.Line == cause.Line && cause.Object != nil && r.world().Object(manifest.IDFrom(*cause.Object)) == nil {
		return ""
	}
	return found.Template()
}

func (b *Bundle) findings(c *change) []finding {
	findings := slices.Concat(b.invalid(), b.unserved(), b.planned(), b.references(), b.order(c))
	for _, item := range b.Bundle.Items {
		if !item.Skipped {
			findings = append(findings, slices.Concat(b.crdChange(item), b.immutable(item), b.blocksItself(item, c), b.placeholderCA(item))...)
		}
	}
	return findings
}

var fixes = map[ID]string{
	SchemaInvalid:     "correct these objects first, or relax the schema",
	SchemaPruned:      "move the field's values elsewhere first, or keep the field in the schema",
	ConversionDropped: "keep the conversion webhook, or serve only one version",
}

// planned returns what the plan says of CRDs and their stored objects, of webhook paths and of namespaces, which holds for any tool.
func (b *Bundle) planned() (findings []finding) {
	ids := []ID{ConversionDropped, CRDScope, NoCommonVersion, SchemaDefaulted, SchemaInvalid, SchemaPruned, WebhookPathChanged, WrongNamespace}
	for _, cause := range b.plan.Refusals {
		if slices.Contains(ids, ID(cause.ID)) {
			findings = append(findings, fault(&cause).refused())
		}
	}
	for _, cause := range b.plan.Warnings {
		if slices.Contains(ids, ID(cause.ID)) {
			findings = append(findings, risk(&cause))
		}
	}
	for i, f := range findings {
		// The plan's own fixes name options of an apply.
		findings[i].Fix = cmp.Or(fixes[ID(f.ID)], f.Fix)
		if ID(f.ID) != WrongNamespace && b.keepsInstalled(b.Item(manifest.IDFrom(*f.Object))) {
			findings[i] = findings[i].handled(keepsCRD)
		}
	}
	return findings
}

func (b *Bundle) references() (findings []finding) {
	for _, cause := range b.Certain {
		findings = append(findings, fault(b.Locate(&cause)).refused())
	}
	for _, cause := range b.Likely {
		findings = append(findings, risk(b.Locate(&cause)))
	}
	for _, cause := range b.Warnings {
		cause.ID = string(BadInput)
		findings = append(findings, risk(&cause))
	}
	return findings
}

// appliedBySlipway reports whether the sources have the name of the bundle that an object is in.
// No other tool applies them then, and what an apply handles breaks nothing.
func (b *Bundle) appliedBySlipway(object *event.Object) bool {
	if object == nil {
		return false
	}
	holder, found := slipwayClaim(b.Snapshot.Live[manifest.IDFrom(*object)])
	return found && holder.Name == b.Bundle.Name
}

// asApply returns the planner that an apply has for one item: with the user's own options, and as the bundle that has the live object, if one does.
func (b *Bundle) asApply(item *plan.Item) *plan.Planner {
	alone, live := &plan.Bundle{Target: b.Bundle.Target, Items: []*plan.Item{item}}, b.Live(item.ID)
	var inventory state.Bundle
	if holder, found := slipwayClaim(live); found && (alone.Name == "" || alone.Name == holder.Name) {
		alone.Name, alone.StateNamespace = holder.Name, holder.Namespace
		inventory.Records = []state.Record{{ID: item.ID, UID: live.GetUID()}}
	}
	return plan.NewPlanner(alone, inventory, b.Snapshot, b.options)
}

func slipwayClaim(live *object) (claim.Claim, bool) {
	for _, c := range claim.Of(live, nil) {
		if c.Tool == claim.Slipway {
			return c, true
		}
	}
	return claim.Claim{}, false
}
