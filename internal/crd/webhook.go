package crd

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Webhook returns the conversion webhook of a CRD of v1 or v1beta1, or nil if it has none.
func Webhook(u *unstructured.Unstructured) (*apiextensionsv1.WebhookConversion, error) {
	conversion := manifest.Field[object](u.Object, "spec", "conversion")
	if conversion["strategy"] != "Webhook" {
		return nil, nil
	}
	fields := manifest.Field[object](conversion, "webhook")
	if u.GetAPIVersion() == apiV1beta1 {
		fields = object{"clientConfig": conversion["webhookClientConfig"], "conversionReviewVersions": conversion["conversionReviewVersions"]}
	}
	webhook := &apiextensionsv1.WebhookConversion{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, webhook); err != nil {
		return nil, fmt.Errorf("cannot read spec.conversion: %w", err)
	}
	return webhook, nil
}
