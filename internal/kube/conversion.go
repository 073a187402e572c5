package kube

import (
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A ConversionError is the failure of Slipway's own call to a conversion webhook, which did not reach its conversion.
type ConversionError struct {
	// From is the kind of the objects, in their old version.
	From schema.GroupVersionKind
	// Reason is the error of the request, without the objects' values.
	Reason string
	// Forbidden is true if the caller may not use the Service proxy.
	Forbidden bool
}

func (e *ConversionError) Error() string {
	return fmt.Sprintf("conversion webhook for %s failed: %s", e.From, e.Reason)
}

// Status lets Classify read the error.
func (e *ConversionError) Status() metav1.Status {
	return metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: e.Error()}
}
