package preflight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A permission is a verb on a collection.
type permission struct {
	verb string
	ref  kube.Ref
}

// access takes one request for an administrator. It leaves out a namespace
// that has yet to be made, since some platforms grant rights in it to its maker.
func (c *checker) access(ctx context.Context) ([]event.Cause, error) {
	if all, err := c.client.May(ctx, "*", kube.In(kinds.Resource{Group: "*", Plural: "*"}, "")); all || err != nil {
		return nil, context.Cause(ctx) // where reviews are unavailable, the writes will tell
	}
	wanted := map[permission][]manifest.ID{}
	for _, access := range c.planner.Accesses(c.plan) {
		r, known := c.planner.World.Catalog().Preferred(access.ID.GroupKind())
		if namespace := c.index.Step(wiring.IDOf(kinds.Namespace, "", access.ID.Namespace), event.ActionApply); known && (namespace == nil || namespace.Change != event.Create) {
			key := permission{access.Verb, kube.In(r, access.ID.Namespace)}
			wanted[key] = append(wanted[key], access.ID)
		}
	}
	for key, id := range c.storageAccess() {
		wanted[key] = append(wanted[key], id)
	}
	asked := slices.SortedFunc(maps.Keys(wanted), func(a, b permission) int { return cmp.Compare(a.verb, b.verb) })
	denied, err := cluster.Map(asked, func(key permission) (manifest.ID, error) { return c.firstDenied(ctx, key, wanted[key]) })
	if err != nil {
		return nil, fmt.Errorf("cannot check permissions: %w", err)
	}
	missing, first := map[kube.Ref][]string{}, map[kube.Ref]manifest.ID{}
	for i, key := range asked {
		if denied[i] != (manifest.ID{}) {
			missing[key.ref], first[key.ref] = append(missing[key.ref], key.verb), cmp.Or(first[key.ref], denied[i])
		}
	}
	var causes []event.Cause
	for _, ref := range slices.SortedFunc(maps.Keys(missing), func(a, b kube.Ref) int { return a.ID().Compare(b.ID()) }) {
		resource, where := path.Join(ref.String(), ref.Subresource), "in the cluster"
		if ref.Namespace != "" {
			where = "in namespace " + ref.Namespace
		}
		causes = append(causes, *c.planner.Cause(event.IDForbidden, first[ref],
			fmt.Sprintf("you are not allowed to %s %s %s, which %s needs", strings.Join(missing[ref], " and "), resource, where, first[ref]),
			"ask for that permission, or "+advice.OtherUser.String()))
	}
	return append(causes, c.escalation(ctx)...), nil
}

// storageAccess returns what checking and migrating a CRD's objects takes, with that CRD.
func (c *checker) storageAccess() map[permission]manifest.ID {
	wanted := map[permission]manifest.ID{}
	for _, item := range c.planner.Items() {
		migrates, checks := c.index.Step(item.ID, event.ActionMigrate) != nil, c.index.Step(item.ID, event.ActionCheck) != nil && !c.planner.Options.AcceptDataLoss
		checks = checks || c.index.Step(item.ID, event.ActionRoundTrip) != nil
		if !migrates && !checks || !wiring.Is(item.ID, kinds.CRD) {
			continue
		}
		live, _ := c.planner.Definitions(item)
		objects := kube.In(live.Resource(live.Storage()), "")
		wanted[permission{"list", objects}] = item.ID
		for _, form := range c.planner.RoundTripCRDs(c.index, item) {
			// With the loss accepted, objects that cannot be checked are backed up instead.
			if webhook, _ := crd.Webhook(form); webhook != nil && webhook.ClientConfig != nil && webhook.ClientConfig.Service != nil && !c.planner.Options.AcceptDataLoss {
				wanted[permission{"create", kube.ServiceProxy(webhook.ClientConfig.Service)}] = item.ID
			}
		}
		if migrates {
			wanted[permission{"patch", objects}] = item.ID
			wanted[permission{"patch", kube.In(kinds.CRD, "").Sub("status")}] = item.ID
		}
	}
	return wanted
}

// escalation dry-runs the roles, since no review tells whether the caller may grant their rules.
func (c *checker) escalation(ctx context.Context) (causes []event.Cause) {
	for _, step := range c.plan.Steps {
		if step.Action != event.ActionApply || !step.Writes() || !wiring.Is(step.ID, kinds.Role, kinds.ClusterRole) {
			continue
		}
		item := c.planner.Item(step.ID)
		_, err := c.client.DryRun(ctx, item.Ref(), c.planner.Body(item, nil))
		if fault := kube.Classify(err); fault.Escalates() {
			causes = append(causes, *c.planner.Cause(event.IDForbidden, step.ID, fault.Message, "run as a user who holds these permissions, or who may escalate roles"))
		}
	}
	return causes
}

// firstDenied returns the first object on which the caller lacks a permission, or the zero ID.
// It asks by name where the collection is refused, since a role may list names.
func (c *checker) firstDenied(ctx context.Context, key permission, ids []manifest.ID) (manifest.ID, error) {
	if allowed, err := c.client.May(ctx, key.verb, key.ref); allowed || err != nil {
		return manifest.ID{}, err
	}
	for _, id := range ids {
		if allowed, err := c.client.May(ctx, key.verb, kube.At(key.ref.Resource, id.Namespace, id.Name).Sub(key.ref.Subresource)); !allowed {
			return id, err
		}
	}
	return manifest.ID{}, nil
}
