package widget

import (
	"fmt"
	"path"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/lab/internal/review"
)

// DefaultTier is what the webhook puts into an empty spec.tier.
const DefaultTier = "standard"

func decode(r *admissionv1.AdmissionRequest) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(r.Object.Raw)
}

func (o operator) mutate(r *admissionv1.AdmissionRequest) (patches []review.Patch, err error) {
	object, err := decode(r)
	if err != nil {
		return nil, err
	}
	if object.Object["spec"] == nil {
		patches = append(patches, review.Patch{Op: "add", Path: "/spec", Value: struct{}{}})
	}
	if tier, _, _ := unstructured.NestedString(object.Object, "spec", "tier"); tier == "" {
		patches = append(patches, review.Patch{Op: "add", Path: "/spec/tier", Value: DefaultTier})
	}
	if r.Operation == admissionv1.Create && o.Flag("finalize") == "true" && !slices.Contains(object.GetFinalizers(), Finalizer(o.group)) {
		patches = append(patches, review.Patch{Op: "add", Path: "/metadata/finalizers", Value: append(object.GetFinalizers(), Finalizer(o.group))})
	}
	return patches, nil
}

func validate(r *admissionv1.AdmissionRequest) ([]review.Patch, error) {
	object, err := decode(r)
	if err != nil {
		return nil, err
	}
	field := SizeField(r.Kind.Version)
	if size, _, _ := unstructured.NestedInt64(object.Object, "spec", field); size < 0 {
		return nil, fmt.Errorf("spec.%s must not be negative", field)
	}
	return nil, nil
}

func (o operator) guard(r *admissionv1.AdmissionRequest) ([]review.Patch, error) {
	object, err := decode(r)
	if label := ForbiddenLabel(o.group); err == nil && object.GetLabels()[label] != "" {
		err = fmt.Errorf("the label %s is not allowed", label)
	}
	return nil, err
}

// A Flaw is a mistake that the webhook makes when it converts a Widget.
type Flaw string

// The flaws.
const (
	// DropsSize drops the size on the way to v2, if it is UnluckySize.
	DropsSize Flaw = "drops-size"
	// OverwritesTier sets the tier to DefaultTier on the way to v2.
	OverwritesTier Flaw = "overwrites-tier"
	// DropsSizeGoingBack drops the size on the way to v1, if it is UnluckySize.
	DropsSizeGoingBack Flaw = "drops-size-going-back"
	// RefusesSize fails on the way to v2 if the size is UnluckySize, and quotes the tier.
	RefusesSize Flaw = "refuses-size"
)

// UnluckySize picks the Widgets that some flaws apply to.
const UnluckySize = 13

func (f Flaw) apply(spec map[string]any, from, to string) error {
	unlucky := spec[SizeField(from)] == int64(UnluckySize)
	switch {
	case f == DropsSize && to == "v2" && unlucky, f == DropsSizeGoingBack && to == "v1" && unlucky:
		delete(spec, SizeField(from))
	case f == OverwritesTier && to == "v2" && spec != nil:
		spec["tier"] = DefaultTier
	case f == RefusesSize && to == "v2" && unlucky:
		return fmt.Errorf("no %q Widget has that size", spec["tier"])
	}
	return nil
}

func (o operator) convert(object *unstructured.Unstructured, apiVersion string) error {
	spec, _ := object.Object["spec"].(map[string]any)
	if err := Flaw(o.Flag("flaw")).apply(spec, object.GroupVersionKind().Version, path.Base(apiVersion)); err != nil {
		return err
	}
	from, to := SizeField(object.GroupVersionKind().Version), SizeField(path.Base(apiVersion))
	if from != to && spec[from] != nil {
		spec[to] = spec[from]
		delete(spec, from)
	}
	return nil
}
