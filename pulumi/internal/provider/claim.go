package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const urnAnnotation = "slipway.dev/pulumi-urn"

// A claim says which resource a bundle belongs to. Where Pulumi is made to replace
// a resource, it creates the new one and then deletes the old, and both are the
// same bundle. The claim tells that delete to leave it.
type claim struct {
	urn urn
	// token is new with each create.
	token string
}

// claims keeps a bundle's claim in a Lease beside its lock, which needs no more rights than the lock does.
type claims struct {
	client *cluster.Client
	lease  kube.Ref
}

func newClaims(config *rest.Config, id identity) (claims, error) {
	client, err := cluster.New(config)
	return claims{client, kube.At(kinds.Lease, id.stateNamespace, "slipway-pulumi."+id.name)}, err
}

// read returns the zero claim if there is none.
func (c claims) read(ctx context.Context) (claim, error) {
	lease, err := cluster.GetAs[coordinationv1.Lease](ctx, c.client, c.lease)
	if err != nil {
		return claim{}, fmt.Errorf("cannot read which resource owns the bundle: %w", err)
	} else if lease == nil || lease.Spec.HolderIdentity == nil {
		return claim{}, nil
	}
	return claim{urn(lease.Annotations[urnAnnotation]), *lease.Spec.HolderIdentity}, nil
}

// pass moves the claim, also after a cancellation, and returns who has it then.
func (c claims) pass(ctx context.Context, from, to claim) (claim, error) {
	if from == to {
		return to, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	wanted := &coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: c.lease.GroupVersion().String(), Kind: c.lease.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: c.lease.Name, Annotations: map[string]string{urnAnnotation: string(to.urn)}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &to.token},
	}
	lease, err := c.client.Get(ctx, c.lease)
	switch {
	case lease != nil:
		wanted.ResourceVersion = lease.GetResourceVersion()
		_, err = c.client.Update(ctx, c.lease, wanted)
	case err == nil:
		_, err = c.client.Create(ctx, c.lease, wanted)
	}
	if err != nil {
		return from, fmt.Errorf("cannot record that the bundle belongs to this resource: %w", err)
	}
	return to, nil
}

func (c claims) remove(ctx context.Context) error {
	lease, err := c.client.Get(ctx, c.lease)
	if lease != nil {
		err = c.client.Delete(ctx, c.lease, lease.GetUID(), metav1.DeletePropagationBackground)
	}
	if err != nil {
		return fmt.Errorf("the bundle is deleted, but its Lease %s is not: %w", c.lease.Name, err)
	}
	return nil
}

// A storedBundle is what a cluster has under a bundle's name.
type storedBundle struct {
	// revisions is empty if there is no such bundle.
	revisions []slipway.Revision
	holder    claim
}

// look connects, and makes the operation's first requests.
func (o *operation) look(ctx context.Context) (s storedBundle, err error) {
	if err := o.connect(); err != nil {
		return s, err
	}
	if s.revisions, err = o.client.History(ctx, o.id.name); err != nil && !errors.Is(err, slipway.ErrNotFound) {
		return s, err
	}
	s.holder, err = o.claims.read(ctx)
	return s, err
}

// mayApply refuses a bundle that is somebody else's: an apply would prune whatever only they declare.
func (o *operation) mayApply(s storedBundle) error {
	worked := slices.ContainsFunc(s.revisions, func(r slipway.Revision) bool { return r.Converged })
	cause := slipway.Cause{ID: "bundle-exists", Message: fmt.Sprintf("the cluster has a bundle %s, which does not belong to this resource", o.id)}
	switch {
	case len(s.revisions) == 0, o.inputs.Bool("takeOwnership"), s.holder.urn == o.urn:
		return nil
	case len(o.state) > 0 && s.holder.token == o.state.Text(claimKey): // also an import that nobody claims
		return nil
	case s.holder.token == "" && !worked: // a create that was killed before its claim
		return nil
	case s.holder.token == "":
		cause.Fix = "check that the cluster is the right one; then import the bundle, set `takeOwnership`, or choose another `name`"
	default:
		cause.Evidence = []string{"it belongs to " + string(s.holder.urn)}
		cause.Fix = "if this is that resource, give it an alias; otherwise set `takeOwnership`, or choose another `name`"
	}
	return &slipway.InputError{Problems: []slipway.Cause{cause}}
}
