package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/memo"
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

// GetMetadata is Get for the object's metadata alone.
func (c *Client) GetMetadata(ctx context.Context, ref kube.Ref) (*unstructured.Unstructured, error) {
	return c.get(ctx, request{method: http.MethodGet, ref: ref, accept: metadataOfOne})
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
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var last, skipThrough string
	// The server works on the next page while this one is decoded and visited.
	read := func(token string) func() (page, error) {
		return memo.Start(func() (page, error) { return c.page(ctx, ref, filter, token, pageSize) })
	}
	for restarts, next := 0, read(""); next != nil; {
		p, err := next()
		if kube.Is(err, kube.Expired) && restarts < listRestarts {
			restarts, next, skipThrough = restarts+1, read(continueToken(err)), last
			continue
		} else if err != nil {
			return err
		}
		if next = nil; p.Metadata.Continue != "" {
			next = read(p.Metadata.Continue)
		}
		objects, err := p.objects(ref)
		for skipThrough != "" && len(objects) > 0 && storageKey(objects[0]) <= skipThrough {
			objects = objects[1:]
		}
		if err == nil && len(objects) > 0 {
			last, restarts = storageKey(objects[len(objects)-1]), 0
			err = visit(objects)
		}
		if err != nil {
			return err
		}
	}
	return nil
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

// A page is a part of a collection, whose items are yet to be decoded.
type page struct{ listOf[jsontext.Value] }

func (c *Client) page(ctx context.Context, ref kube.Ref, filter kube.Filter, token string, limit int) (p page, err error) {
	r := request{method: http.MethodGet, ref: ref, query: filter.Query()}
	r.query.Set("limit", strconv.Itoa(limit))
	if filter.MetadataOnly {
		r.accept = metadataOnly
	}
	// Later pages are as old as the first.
	if token != "" {
		r.query.Set("continue", token)
		err = c.fetch(ctx, r, p.parse)
		return p, err
	}
	err = c.versions.fresh(ctx, ref, func() (string, error) {
		err := c.fetch(ctx, r, p.parse)
		return p.Metadata.ResourceVersion, err
	})
	return p, err
}

// objects gives each item its kind, which the API server leaves out.
func (p page) objects(ref kube.Ref) ([]*unstructured.Unstructured, error) {
	objects, errs := make([]*unstructured.Unstructured, len(p.Items)), make([]error, len(p.Items))
	var apiVersion, kind any = ref.GroupVersion().String(), ref.Kind
	manifest.InParallel(len(objects), func(i int) {
		if objects[i], errs[i] = decode(p.Items[i]); errs[i] == nil {
			objects[i].Object["apiVersion"], objects[i].Object["kind"] = apiVersion, kind
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, fmt.Errorf("cannot read the API server's list of %s: %w", ref.Resource, err)
	}
	return objects, nil
}

// A listOf is one page of a collection.
type listOf[T any] struct {
	Kind     string          `json:"kind"`
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []T             `json:"items"`
}

// lenient takes the JSON that encoding/json takes.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// parse reports whether body is a list. A CRD may give its list a kind of any name.
func (l *listOf[T]) parse(body []byte) bool {
	*l = listOf[T]{}
	return json.Unmarshal(body, l, lenient) == nil && (strings.HasSuffix(l.Kind, "List") || l.Kind != "" && l.Items != nil)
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
	err := c.fetch(ctx, r, func(body []byte) bool {
		var err error
		object, err = decode(body)
		// A review, which is created and not stored, has no name.
		return err == nil && (object.GetName() != "" || r.method != http.MethodGet && object.GetKind() != "" && object.GetKind() != "Status")
	})
	if err != nil {
		return nil, err
	}
	return object, nil
}

func decode(body []byte) (*unstructured.Unstructured, error) {
	content, err := manifest.DecodeJSON(body)
	return &unstructured.Unstructured{Object: content}, err
}
