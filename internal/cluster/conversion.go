package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// A Converter calls a CRD's conversion webhook as the API server does. It is safe for concurrent use.
type Converter struct {
	client *Client
	path   string
	// review is the apiVersion of the ConversionReviews that the webhook takes.
	review string
}

// Converter returns a caller of the webhook. One behind a Service is called through the API
// server's Service proxy. One at a URL is called directly, and gets none of the client's credentials.
func (c *Client) Converter(webhook *apiextensionsv1.WebhookConversion) (*Converter, error) {
	converter := &Converter{client: new(*c), review: apiextensionsv1.GroupName + "/v1beta1"}
	if slices.Contains(webhook.ConversionReviewVersions, "v1") {
		converter.review = apiextensionsv1.GroupName + "/v1"
	}
	switch config := cmp.Or(webhook.ClientConfig, &apiextensionsv1.WebhookClientConfig{}); {
	case config.Service != nil:
		converter.path = kube.ServiceProxy(config.Service).Path() + cmp.Or(*cmp.Or(config.Service.Path, new("")), "/")
	case config.URL != nil:
		address, err := url.Parse(*config.URL)
		if err != nil || address.Scheme != "https" || address.Host == "" {
			return nil, errors.New("its URL does not start with https:// and a host")
		}
		converter.path = cmp.Or(address.Path, "/")
		if converter.client, err = New(&rest.Config{Host: "https://" + address.Host, TLSClientConfig: rest.TLSClientConfig{CAData: config.CABundle}}); err != nil {
			return nil, err
		}
	}
	if converter.path == "" || slices.Contains(strings.Split(converter.path, "/"), "..") {
		return nil, errors.New("its clientConfig has no valid address")
	}
	// A redirect would take the objects, and the client's credentials, elsewhere.
	converter.client.http, converter.client.warn = new(*converter.client.http), nil
	converter.client.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return converter, nil
}

// A conversionReview has the same fields in v1 and v1beta1.
type conversionReview struct {
	metav1.TypeMeta `json:",inline"`
	Request         *conversionRequest  `json:"request,omitempty"`
	Response        *conversionResponse `json:"response,omitempty"`
}

type conversionRequest struct {
	UID               types.UID        `json:"uid"`
	DesiredAPIVersion string           `json:"desiredAPIVersion"`
	Objects           []map[string]any `json:"objects"`
}

type conversionResponse struct {
	ConvertedObjects []map[string]any `json:"convertedObjects"`
	Result           metav1.Status    `json:"result"`
}

// NotConverted is the error for a webhook that answered, but did not convert all the objects.
// Its message is the webhook's own, and may quote their values.
type NotConverted struct{ Message string }

func (e *NotConverted) Error() string { return e.Message }

// Convert returns the objects in another version, in the same order and not yet pruned.
func (c *Converter) Convert(ctx context.Context, objects []map[string]any, apiVersion string) ([]map[string]any, error) {
	body, err := json.Marshal(conversionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: c.review, Kind: "ConversionReview"},
		Request:  &conversionRequest{UID: uuid.NewUUID(), DesiredAPIVersion: apiVersion, Objects: objects},
	})
	if err != nil {
		return nil, err
	}
	var reply conversionReview
	err = c.client.fetch(ctx, request{method: http.MethodPost, path: c.path, body: body}, func(text []byte) bool {
		reply = conversionReview{}
		return json.Unmarshal(text, &reply) == nil && reply.Response != nil
	})
	if err != nil {
		return nil, err
	}
	switch converted, result := reply.Response.ConvertedObjects, reply.Response.Result; {
	case result.Status != metav1.StatusSuccess:
		return nil, &NotConverted{cmp.Or(result.Message, "it reports a failure, and gives no reason")}
	case len(converted) != len(objects):
		return nil, &NotConverted{fmt.Sprintf("it returned %d objects for %d", len(converted), len(objects))}
	}
	for i, object := range reply.Response.ConvertedObjects {
		if flaw := conversionFlaw(&unstructured.Unstructured{Object: objects[i]}, &unstructured.Unstructured{Object: object}, apiVersion); flaw != "" {
			return nil, &NotConverted{"it returned an object " + flaw}
		}
	}
	return reply.Response.ConvertedObjects, nil
}

// conversionFlaw says why the API server would not take a converted object, or returns "".
func conversionFlaw(sent, converted *unstructured.Unstructured, apiVersion string) string {
	labels, annotations := converted.GetLabels(), converted.GetAnnotations()
	switch {
	case converted.GetAPIVersion() != apiVersion:
		return "that is not in " + apiVersion
	case converted.GetKind() != sent.GetKind(), converted.GetName() != sent.GetName(), converted.GetNamespace() != sent.GetNamespace(), converted.GetUID() != sent.GetUID():
		return "with another kind, name, namespace or UID"
	case !maps.Equal(labels, sent.GetLabels()) && len(metavalidation.ValidateLabels(labels, nil)) > 0:
		return "with invalid labels"
	case !maps.Equal(annotations, sent.GetAnnotations()) && len(validation.ValidateAnnotations(annotations, nil)) > 0:
		return "with annotations that are invalid or too large"
	}
	return ""
}
