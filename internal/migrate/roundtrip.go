package migrate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// A roundTrip converts objects from an old version to the one that is to store them, and back. It stores nothing.
//
// It calls the webhook itself, because no request makes the API server go that way before storage
// has moved: a dry-run in the new version goes from new to old and back, and cannot see what the
// first conversion dropped. So it also meets no admission, and prunes as the API server would.
type roundTrip struct {
	definition *crd.Definition
	// webhook is nil for a CRD without one, whose objects change only their apiVersion.
	webhook *cluster.Converter
	from    string
	// to lists the versions that an object passes. The last one stores it.
	to []string
}

// An outcome is what a round trip does to one object. The zero value loses nothing.
type outcome struct {
	losses []crd.Loss
	// refusal is set if the webhook does not convert the object.
	refusal *notConverted
}

func (o outcome) lossy() bool { return len(o.losses) > 0 || o.refusal != nil }

// notConverted is a webhook's refusal to convert to a version.
type notConverted struct {
	*cluster.NotConverted
	version string
}

// callFailed masks the objects that were sent, which the body of a webhook's HTTP error may quote.
func (r roundTrip) callFailed(err error, sent []map[string]any) error {
	return &kube.ConversionError{
		From: r.definition.GroupKind().WithVersion(r.from), Reason: withoutValues(err.Error(), sent...),
		Forbidden: kube.Is(err, kube.Forbidden) && strings.Contains(err.Error(), "services/proxy"),
	}
}

// run returns the outcome for each object. A webhook refuses a batch as a whole, so it halves that to find the objects.
func (r roundTrip) run(ctx context.Context, objects []*unstructured.Unstructured) ([]outcome, error) {
	before := r.prepare(r.from, objects...)
	between, err := r.convert(ctx, before, r.to...)
	var outcomes []outcome
	if err == nil {
		outcomes, err = r.compare(ctx, before, between)
	}
	refusal, refused := errors.AsType[*notConverted](err)
	if !refused {
		return outcomes, err
	} else if len(objects) == 1 {
		return []outcome{{refusal: refusal}}, nil
	}
	left, err := r.run(ctx, objects[:len(objects)/2])
	if err != nil {
		return nil, err
	}
	right, err := r.run(ctx, objects[len(objects)/2:])
	return slices.Concat(left, right), err
}

// compare converts between back to the old version, and compares that with before.
func (r roundTrip) compare(ctx context.Context, before, between []map[string]any) ([]outcome, error) {
	after, err := r.convert(ctx, between, r.from)
	if err != nil {
		return nil, err
	}
	outcomes := make([]outcome, len(before))
	for i := range before {
		outcomes[i].losses = r.definition.Losses(r.from, before[i], between[i], after[i])
	}
	return outcomes, nil
}

// prepare returns copies of objects without their managedFields, which are often half their size and which no webhook can change.
func (r roundTrip) prepare(version string, objects ...*unstructured.Unstructured) []map[string]any {
	prepared := make([]map[string]any, len(objects))
	for i, object := range objects {
		prepared[i] = r.definition.AsStored(version, object.Object)
		unstructured.RemoveNestedField(prepared[i], "metadata", "managedFields")
	}
	return prepared
}

// convert takes objects through versions, and leaves its input as it is.
func (r roundTrip) convert(ctx context.Context, objects []map[string]any, versions ...string) (_ []map[string]any, err error) {
	objects = slices.Clone(objects)
	for _, version := range versions {
		sent := objects
		if r.webhook != nil {
			objects, err = r.webhook.Convert(ctx, sent, r.definition.Group+"/"+version)
		}
		if refusal, ok := errors.AsType[*cluster.NotConverted](err); ok {
			return nil, &notConverted{refusal, version}
		} else if err != nil {
			return nil, r.callFailed(err, sent)
		}
		for i, object := range objects {
			objects[i] = r.definition.AsStored(version, object)
		}
	}
	return objects, nil
}
