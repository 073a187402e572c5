package cluster

import (
	"context"
	"net/url"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// RewriteManager is the field manager of writes that must own nothing. An
// entry of this name in managedFields is always safe to remove.
const RewriteManager = "slipway-migrate"

// Rewrite is Merge under RewriteManager. With an empty patch it makes the
// server store the object again, in the current storage version.
func (c *Client) Rewrite(ctx context.Context, ref kube.Ref, patch Patch) (*unstructured.Unstructured, error) {
	r := mergeRequest(ref)
	r.query.Set("fieldManager", RewriteManager)
	return c.write(ctx, r, patch)
}

// DryRunConflicts asks once what an unforced apply by a stranger would do. A Conflict
// names the owned fields that it would change, each in its owner's version,
// and comes before admission and validation.
func (c *Client) DryRunConflicts(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured) error {
	r := applyRequest(ref)
	r.query = url.Values{"fieldManager": {RewriteManager}}
	_, err := c.write(ctx, dry(r), object.Object)
	return err
}
