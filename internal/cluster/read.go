package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	pageSize     = 500
	listRestarts = 10
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// Get returns the object at ref, or nil if there is none.
func (c *Client) Get(ctx context.Context, ref kube.Ref) (*unstructured.Unstructured, error) {
	return c.get(ctx, request{method: http.MethodGet, ref: ref})
}

func (c *Client) get(ctx context.Context, r request) (object *unstructured.Unstructured, _ error) {
	err := c.versions.fresh(ctx, r.ref, func() (_ string, err error) {
		if object, err = c.object(ctx, r); err != nil {
			return "", err
		}
		return object.GetResourceVersion(), nil
	})
	if kube.Absent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return object, nil
}

// List returns a collection. A kind that is not served has no objects, but
// a list whose version is withdrawn between two pages fails.
func (c *Client) List(ctx context.Context, ref kube.Ref, filter kube.Filter) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	err := c.Pages(ctx, ref, filter, func(page []*unstructured.Unstructured) error {
		all = append(all, page...)
		return nil
	})
	if kube.Is(err, kube.NotServed) && all == nil {
		return nil, nil
	}
	return all, err
}

// Pages passes a collection to visit, a page at a time. When the server lets
// the list expire, it goes on after the last object seen, in a newer state of
// the collection: every object that exists throughout is visited exactly once.
func (c *Client) Pages(ctx context.Context, ref kube.Ref, filter kube.Filter, visit func([]*unstructured.Unstructured) error) error {
	var token, last, skipThrough string
	for restarts := 0; ; {
		page, next, err := c.page(ctx, ref, filter, token, pageSize)
		if kube.Is(err, kube.Expired) && restarts < listRestarts {
			restarts, token, skipThrough = restarts+1, continueToken(err), last
			continue
		}
		if err != nil {
			return err
		}
		for skipThrough != "" && len(page) > 0 && storageKey(page[0]) <= skipThrough {
			page = page[1:]
		}
		if len(page) > 0 {
			last, restarts = storageKey(page[len(page)-1]), 0
			if err := visit(page); err != nil {
				return err
			}
		}
		if token = next; token == "" {
			return nil
		}
	}
}

// continueToken returns the token with which the server offers to go on with a list
// that has expired. Without one, the list starts again.
func continueToken(expired error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](expired); ok {
		return status.ErrStatus.Continue
	}
	return ""
}

// storageKey is the order in which the API server pages.
func storageKey(u *unstructured.Unstructured) string { return u.GetNamespace() + "/" + u.GetName() }

func (c *Client) page(ctx context.Context, ref kube.Ref, filter kube.Filter, token string, limit int) ([]*unstructured.Unstructured, string, error) {
	r := request{method: http.MethodGet, ref: ref, query: filter.Query()}
	r.query.Set("limit", strconv.Itoa(limit))
	if token != "" {
		r.query.Set("continue", token)
	}
	if filter.MetadataOnly {
		r.accept = metadataOnly
	}
	var list listOf[map[string]any]
	read := func() (string, error) {
		err := c.fetch(ctx, r, list.parse)
		return list.Metadata.ResourceVersion, err
	}
	var err error
	// Later pages are as old as the first.
	if token == "" {
		err = c.versions.fresh(ctx, ref, read)
	} else {
		_, err = read()
	}
	if err != nil {
		return nil, "", err
	}
	page := make([]*unstructured.Unstructured, len(list.Items))
	for i, item := range list.Items {
		page[i] = &unstructured.Unstructured{Object: item}
		page[i].SetGroupVersionKind(ref.GroupVersion().WithKind(ref.Kind))
	}
	return page, list.Metadata.Continue, nil
}

// A listOf is one page of a collection.
type listOf[T any] struct {
	Kind     string          `json:"kind"`
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []T             `json:"items"`
}

// parse reports whether body is a list. A CRD may give its list a kind of any name.
func (l *listOf[T]) parse(body []byte) bool {
	*l = listOf[T]{}
	return json.Unmarshal(body, l) == nil && (strings.HasSuffix(l.Kind, "List") || l.Kind != "" && l.Items != nil)
}

// ListAs returns a collection as values of an API type.
func ListAs[T any](ctx context.Context, c *Client, ref kube.Ref, filter kube.Filter) ([]T, error) {
	objects, err := c.List(ctx, ref, filter)
	if err != nil {
		return nil, err
	}
	typed := make([]T, len(objects))
	for i, object := range objects {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed[i]); err != nil {
			return nil, fmt.Errorf("cannot read %s %s: %w", ref.Kind, object.GetName(), err)
		}
	}
	return typed, nil
}

// GetAs returns the object at ref as a value of an API type, or nil if there is none.
func GetAs[T any](ctx context.Context, c *Client, ref kube.Ref) (*T, error) {
	object, err := c.Get(ctx, ref)
	if object == nil {
		return nil, err
	}
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", ref.ID(), err)
	}
	return typed, nil
}

// Ask sends one GET for a path and returns the reply as it is.
func (c *Client) Ask(ctx context.Context, path string, query url.Values) ([]byte, error) {
	return c.do(ctx, request{method: http.MethodGet, path: path, query: query, accept: jsonType + ", */*", probe: true})
}

// Log returns the last lines of a container's log, or of its previous run.
func (c *Client) Log(ctx context.Context, pod kube.Ref, container string, lines int, previous bool) ([]byte, error) {
	return c.Ask(ctx, pod.Sub("log").Path(), url.Values{
		"container": {container}, "tailLines": {strconv.Itoa(lines)},
		"previous": {strconv.FormatBool(previous)}, "limitBytes": {"65536"},
	})
}

// object sends a request that is answered with an object.
func (c *Client) object(ctx context.Context, r request) (*unstructured.Unstructured, error) {
	var object *unstructured.Unstructured
	err := c.fetch(ctx, r, func(body []byte) (ok bool) {
		object, ok = decode(body)
		// A review, which is created and not stored, has no name.
		return ok && (object.GetName() != "" || r.method != http.MethodGet && object.GetKind() != "" && object.GetKind() != "Status")
	})
	if err != nil {
		return nil, err
	}
	return object, nil
}

func decode(body []byte) (*unstructured.Unstructured, bool) {
	object := &unstructured.Unstructured{}
	return object, json.Unmarshal(body, &object.Object) == nil
}
