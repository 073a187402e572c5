package cluster

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"

	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	metadataOfOne = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	// watchOpenTimeout is longer than the API server lets a request queue.
	watchOpenTimeout = 20 * time.Second
)

// watch opens one watch, of PartialObjectMetadata or Unstructured objects as the
// filter says. It passes an error that the server sends as an event to failed.
func (c *Client) watch(ctx context.Context, ref kube.Ref, filter kube.Filter, options metav1.ListOptions, failed func(error)) (watch.Interface, error) {
	r := request{method: http.MethodGet, ref: ref, query: filter.Query()}
	r.query.Set("watch", "true")
	r.query.Set("allowWatchBookmarks", "true")
	r.query.Set("resourceVersion", options.ResourceVersion)
	r.query.Set("timeoutSeconds", strconv.FormatInt(*options.TimeoutSeconds, 10))
	if filter.MetadataOnly {
		r.accept = metadataOfOne
	}
	// The deadline ends a connection that died without a word.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(*options.TimeoutSeconds)*time.Second+time.Minute)
	defer time.AfterFunc(watchOpenTimeout, cancel).Stop()
	body, err := c.open(ctx, r)
	if err != nil {
		cancel()
		return nil, err
	}
	events := eventDecoder{jsontext.NewDecoder(body, lenient), filter.MetadataOnly, failed, func() { cancel(); _ = body.Close() }}
	return watch.NewStreamWatcherWithLogger(klog.Logger{}, events, apierrors.NewClientErrorReporter(http.StatusBadGateway, r.method, "")), nil
}

// An eventDecoder reads the body of a watch.
type eventDecoder struct {
	stream       *jsontext.Decoder
	metadataOnly bool
	failed       func(error)
	close        func()
}

func (d eventDecoder) Close() { d.close() }

func (d eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object jsontext.Value  `json:"object"`
	}
	if json.UnmarshalDecode(d.stream, &event) != nil {
		return "", nil, io.EOF
	}
	kind := event.Type
	switch {
	case kind == watch.Error:
		failure := &apierrors.StatusError{}
		_ = json.Unmarshal(event.Object, &failure.ErrStatus) // even an empty one ends the watch
		d.failed(failure)
		return "", nil, errWatchFailed
	case d.metadataOnly:
		object := &metav1.PartialObjectMetadata{}
		return kind, object, json.Unmarshal(event.Object, object, lenient)
	}
	object, err := decode(event.Object)
	if err != nil {
		return "", nil, errWatchFailed
	}
	return kind, object, nil
}
