package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	leases "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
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
	leases leases.LeaseInterface
	name   string
}

func newClaims(config *rest.Config, id identity) (claims, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	client, err := leases.NewForConfig(config)
	if err != nil {
		return claims{}, err
	}
	return claims{client.Leases(id.stateNamespace), "slipway-pulumi." + id.name}, nil
}

// read returns the zero claim if there is none.
func (c claims) read(ctx context.Context) (claim, error) {
	lease, err := c.leases.Get(ctx, c.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && lease.Spec.HolderIdentity == nil {
		return claim{}, nil
	} else if err != nil {
		return claim{}, fmt.Errorf("cannot read which resource has the bundle: %w", err)
	}
	return claim{urn(lease.Annotations[urnAnnotation]), *lease.Spec.HolderIdentity}, nil
}

// pass moves the claim, also after a cancellation, and returns who has it then.
func (c claims) pass(ctx context.Context, from, to claim) (claim, error) {
	if from == to {
		return to, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	lease, err := c.leases.Get(ctx, c.name, metav1.GetOptions{})
	meta := metav1.ObjectMeta{Name: c.name, Annotations: map[string]string{urnAnnotation: string(to.urn)}}
	wanted := &coordinationv1.Lease{ObjectMeta: meta, Spec: coordinationv1.LeaseSpec{HolderIdentity: &to.token}}
	switch {
	case apierrors.IsNotFound(err):
		_, err = c.leases.Create(ctx, wanted, metav1.CreateOptions{})
	case err == nil:
		wanted.ResourceVersion = lease.ResourceVersion
		_, err = c.leases.Update(ctx, wanted, metav1.UpdateOptions{})
	}
	if err != nil {
		return from, fmt.Errorf("cannot record that the bundle is this resource's: %w", err)
	}
	return to, nil
}

func (c claims) remove(ctx context.Context) error {
	if err := c.leases.Delete(ctx, c.name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("the bundle is deleted, but its Lease %s is not: %w", c.name, err)
	}
	return nil
}

// A standing is what a cluster has under a bundle's name.
type standing struct {
	// revisions is empty if there is no such bundle.
	revisions []slipway.Revision
	holder    claim
}

// look connects, and makes the operation's first requests.
func (o *operation) look(ctx context.Context) (s standing, err error) {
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
func (o *operation) mayApply(s standing) error {
	worked := slices.ContainsFunc(s.revisions, func(r slipway.Revision) bool { return r.Converged })
	cause := slipway.Cause{ID: "bundle-exists", Message: fmt.Sprintf("the cluster has a bundle %s, which is not this resource's", o.id)}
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
