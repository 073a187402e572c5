package kube

import (
	"fmt"
	"regexp"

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

func (e *ConversionError) fault() Fault {
	// Admission can stop a request to the Service proxy, before the webhook is called.
	if fault := ClassifyText(e.Reason); fault.Webhook != "" || fault.Class == Denied {
		fault.Message = e.Error()
		return fault
	}
	return Fault{Class: ConversionDown, Converts: e.From.GroupKind(), Message: e.Error()}
}

var convertedKind = regexp.MustCompile(`conversion webhook for ([^/\s]+)/[^,\s]+, Kind=(\w+)`)

// convertedKindIn returns the kind that the API server's error for a conversion webhook names, if any.
func convertedKindIn(message string) schema.GroupKind {
	if m := convertedKind.FindStringSubmatch(message); m != nil {
		return schema.GroupKind{Group: m[1], Kind: m[2]}
	}
	return schema.GroupKind{}
}
