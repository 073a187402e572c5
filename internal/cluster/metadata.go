package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/slipway-k8s/slipway/internal/kube"
)

const metadataEvents = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

// Metadata is the part of an object's metadata that tells whether it has changed.
type Metadata struct {
	Namespace         string            `json:"namespace"`
	Name              string            `json:"name"`
	UID               types.UID         `json:"uid"`
	ResourceVersion   string            `json:"resourceVersion"`
	Generation        int64             `json:"generation"`
	DeletionTimestamp *metav1.Time      `json:"deletionTimestamp"`
	Labels            map[string]string `json:"labels"`
	Annotations       map[string]string `json:"annotations"`
}

type withMetadata struct {
	Metadata Metadata `json:"metadata"`
}

// A Tracker is told what happens in a collection, from one goroutine.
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
	const firstPause, longestPause = 100 * time.Millisecond, 3 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		version, err := c.listMetadata(ctx, ref, filter, tracker)
		for err == nil {
			if version, err = c.watchMetadata(ctx, ref, filter, version, tracker); err == nil {
				err = Pause(ctx, firstPause)
			}
		}
		if ctx.Err() != nil {
			return
		}
		tracker.Lost(err)
		wait := pause
		if time.Since(began) > time.Minute {
			pause, wait = firstPause, firstPause
		} else if kube.Is(err, kube.Forbidden) {
			wait = 10 * pause
		}
		if Pause(ctx, wait) != nil {
			return
		}
	}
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
		var list listOf[withMetadata]
		if err := c.fetch(ctx, r, list.parse); err != nil {
			return "", err
		}
		for _, item := range list.Items {
			visit(item.Metadata)
		}
		if list.Metadata.Continue == "" {
			return list.Metadata.ResourceVersion, nil
		}
		r.query.Set("continue", list.Metadata.Continue)
	}
}

// watchMetadata returns the version to go on from when the stream ends.
func (c *Client) watchMetadata(ctx context.Context, ref kube.Ref, filter kube.Filter, version string, tracker Tracker) (string, error) {
	life := 5*time.Minute + rand.N(5*time.Minute)
	// The deadline ends a connection that died without a word.
	ctx, cancel := context.WithTimeout(ctx, life+time.Minute)
	defer cancel()
	query := filter.Query()
	query.Set("allowWatchBookmarks", "true")
	query.Set("resourceVersion", version)
	query.Set("timeoutSeconds", strconv.Itoa(int(life.Seconds())))
	body, err := c.watch(ctx, request{method: http.MethodGet, ref: ref, query: query, accept: metadataEvents})
	if err != nil {
		return "", err
	}
	for event := range changes(body) {
		if event.Type == watch.Error {
			failure := &apierrors.StatusError{}
			_ = json.Unmarshal(event.Object, &failure.ErrStatus) // even an empty one ends the watch
			return "", failure
		}
		var object withMetadata
		if err := json.Unmarshal(event.Object, &object); err != nil {
			return "", fmt.Errorf("cannot read a change to %s: %w", ref.Resource, err)
		}
		if version = object.Metadata.ResourceVersion; event.Type != watch.Bookmark {
			tracker.Changed(object.Metadata, event.Type == watch.Deleted)
		}
	}
	return version, nil
}
