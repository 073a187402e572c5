package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// checkNotFound returns what the 404 for a request of an object or a collection means.
func (c *Client) checkNotFound(ctx context.Context, r request, refusal *apierrors.StatusError) error {
	switch kube.Classify(refusal).Class {
	case kube.Transient:
	case kube.NotFound, kube.NamespaceMissing:
		// A write can fail for the lack of another object, such as the role of a binding.
		if r.method != http.MethodGet && r.method != http.MethodDelete || isAbout(refusal.ErrStatus, r.ref) {
			return refusal
		}
	default: // A webhook chooses its own status code.
		return refusal
	}
	// For a kind that it does not serve, the API server too answers in plain text.
	list, err := c.resources(ctx, r.ref.GroupVersion())
	name := path.Join(r.ref.Plural, r.ref.Subresource)
	switch {
	case kube.Absent(err), err == nil && !slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == name }):
		return kube.NotServedError{What: name + " in " + r.ref.GroupVersion().String()}
	case kube.Is(err, kube.Throttled):
		return err
	}
	return unconfirmed(r, refusal)
}

// isAbout reports whether a Status names the object at ref or its namespace.
// Some aggregated APIs write NAMESPACE/NAME.
func isAbout(status metav1.Status, ref kube.Ref) bool {
	name := path.Base(status.Details.Name)
	return name == ref.Name || name == ref.Namespace
}

// checkGroupNotFound returns what the 404 for a group version's resources means.
func (c *Client) checkGroupNotFound(ctx context.Context, r request, gv schema.GroupVersion, refusal error) error {
	listed, err := c.listsVersion(ctx, gv)
	switch {
	case err == nil && !listed:
		return kube.NotServedError{What: gv.String()}
	case kube.Is(err, kube.Throttled):
		return err
	}
	return unconfirmed(r, refusal)
}

// listsVersion asks once whether the server has registered a group version.
func (c *Client) listsVersion(ctx context.Context, gv schema.GroupVersion) (bool, error) {
	r := request{method: http.MethodGet, path: "/apis", probe: true}
	if gv.Group == "" {
		r.path = "/api"
	}
	body, err := c.once(ctx, r)
	if err != nil {
		return false, err
	}
	var reply struct {
		metav1.APIGroupList
		Versions []string `json:"versions"`
	}
	if json.Unmarshal(body, &reply) != nil || len(reply.Groups)+len(reply.Versions) == 0 {
		return false, unreadable(r)
	}
	return slices.Contains(reply.Versions, gv.Version) || slices.Contains(groupVersions(&reply.APIGroupList), gv), nil
}

// unconfirmed is the error for a 404 that discovery contradicts, or cannot confirm.
func unconfirmed(r request, refusal error) error {
	text := strings.Join(strings.Fields(refusal.Error()), " ")
	return badGateway(fmt.Sprintf("%s %s got a 404 that the API server does not confirm (%.80q)", r.method, r.target(), text))
}

// unreadable is the error for a success whose body is not what was asked for.
// It does not quote the body, which may be part of a Secret.
func unreadable(r request) error {
	return badGateway(fmt.Sprintf("%s %s got a reply that is incomplete or not the API server's", r.method, r.target()))
}

// badGateway returns a Transient error, so that the request is sent again.
func badGateway(cause string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusBadGateway,
		Message: cause + "; check any gateway or proxy in front of the API server",
	}}
}
