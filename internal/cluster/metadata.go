package cluster

import (
	"context"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// Metadata is an object's metadata. From a list it comes without managedFields.
type Metadata = metav1.ObjectMeta

// A Tracker is told what happens in a collection, one thing at a time.
type Tracker interface {
	// Listed replaces all that is known with the collection as of a version.
	Listed(objects []Metadata, resourceVersion string)
	Changed(object Metadata, deleted bool)
	// Lost says that changes go unseen until the next Listed.
	Lost(err error)
}

// Track follows the metadata of a collection until ctx ends. It lists once, and
// again only when the watch cannot go on from where it was.
func (c *Client) Track(ctx context.Context, ref kube.Ref, filter kube.Filter, tracker Tracker) {
	filter.MetadataOnly = true
	c.listAndWatch(ctx, ref, filter, watchHandlers{
		list:   func(ctx context.Context) (string, error) { return c.listMetadata(ctx, ref, filter, tracker) },
		opened: func() {},
		lost:   tracker.Lost,
		changed: func(object any, deleted bool) {
			tracker.Changed(object.(*metav1.PartialObjectMetadata).ObjectMeta, deleted)
		},
	})
}

// listMetadata takes a kind that is not served for an empty collection, which the watch then fails on.
func (c *Client) listMetadata(ctx context.Context, ref kube.Ref, filter kube.Filter, tracker Tracker) (string, error) {
	var all []Metadata
	version, err := c.metadataPages(ctx, ref, filter, func(item Metadata) { all = append(all, item) })
	if err == nil {
		tracker.Listed(all, version)
	} else if kube.Absent(err) && all == nil {
		tracker.Listed(nil, "")
	}
	return version, err
}

// Scan makes the server read every stored object of a collection, and keeps none.
func (c *Client) Scan(ctx context.Context, ref kube.Ref) error {
	_, err := c.metadataPages(ctx, ref, kube.Filter{}, func(Metadata) {})
	return err
}

// metadataPages returns the version of the collection that it visited. Unlike
// Pages it fails where the list expires, since its pages must be of one version,
// and asks as a probe does, since a failure is an answer.
func (c *Client) metadataPages(ctx context.Context, ref kube.Ref, filter kube.Filter, visit func(Metadata)) (string, error) {
	r := request{method: http.MethodGet, ref: ref, query: filter.Query(), accept: metadataOnly, probe: true}
	r.query.Set("limit", strconv.Itoa(pageSize))
	for {
		var list listOf[metav1.PartialObjectMetadata]
		if err := c.fetch(ctx, r, list.parse); err != nil {
			return "", err
		}
		for _, item := range list.Items {
			item.ManagedFields = nil
			visit(item.ObjectMeta)
		}
		if list.Metadata.Continue == "" {
			return list.Metadata.ResourceVersion, nil
		}
		r.query.Set("continue", list.Metadata.Continue)
	}
}
