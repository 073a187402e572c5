package real

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/slipway-k8s/slipway"
)

// at takes a resource as list does, and a name as NAMESPACE/NAME or /NAME.
func (s *scene) at(resource, name string) (dynamic.ResourceInterface, string) {
	gvr, _ := schema.ParseResourceArg(resource)
	namespace, name, _ := strings.Cut(name, "/")
	return s.cluster.Dynamic.Resource(*gvr).Namespace(namespace), name
}

// object returns nil for one that does not exist.
func (s *scene) object(resource, name string) *unstructured.Unstructured {
	s.Helper()
	client, name := s.at(resource, name)
	object, err := client.Get(s.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	check(s, err)
	return object
}

// await returns an object once it exists.
func (s *scene) await(resource, name string) (object *unstructured.Unstructured) {
	s.Helper()
	s.eventually(func(context.Context) error {
		if object = s.object(resource, name); object == nil {
			return fmt.Errorf("%s %s does not exist", resource, name)
		}
		return nil
	})
	return object
}

// awaitGone returns once an object does not exist.
func (s *scene) awaitGone(resource, name string) {
	s.Helper()
	s.eventually(func(context.Context) error {
		if object := s.object(resource, name); object != nil {
			return fmt.Errorf("%s %s still exists: %v", resource, name, object.Object["status"])
		}
		return nil
	})
}

// awaitCondition returns once an object's condition, as "STATUS: MESSAGE", holds a text.
func (s *scene) awaitCondition(resource, name, kind, text string) {
	s.Helper()
	s.eventually(func(context.Context) error {
		conditions, _, _ := unstructured.NestedSlice(s.await(resource, name).Object, "status", "conditions")
		if !slices.ContainsFunc(conditions, func(item any) bool {
			c := item.(map[string]any)
			return c["type"] == kind && strings.Contains(fmt.Sprint(c["status"], ": ", c["message"]), text)
		}) {
			return fmt.Errorf("%s %s has no condition %s with %q: %v", resource, name, kind, text, conditions)
		}
		return nil
	})
}

// merge changes an object by hand, with a JSON merge patch.
func (s *scene) merge(resource, name, patch string) {
	s.Helper()
	client, name := s.at(resource, name)
	_, err := client.Patch(s.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "flux-client-side-apply"})
	check(s, err)
}

// drop deletes an object by hand, and does not wait until it is gone.
func (s *scene) drop(resource, name string) {
	s.Helper()
	client, name := s.at(resource, name)
	check(s, client.Delete(s.Context(), name, metav1.DeleteOptions{}))
}

// wantFailure applies a bundle of which one object has to fail, with a cause that holds a text, and none other.
func (s *scene) wantFailure(bundle slipway.Bundle, options slipway.ApplyOptions, object, text string) *slipway.Cause {
	s.Helper()
	options.Timeout = cmp.Or(options.Timeout, runLimit)
	result, err := s.client.Apply(s.Context(), bundle, options)
	failed := slices.DeleteFunc(slices.Clone(result.Objects), func(o slipway.Outcome) bool {
		return o.State != slipway.StateFailed && o.State != slipway.StateBlocked
	})
	if err == nil || len(failed) != 1 || failed[0].Object.String() != object || !strings.Contains(fmt.Sprint(failed[0].Cause, failed[0].Cause.Evidence), text) {
		s.Fatalf("want only %s to fail, with %q; the run ended with %v\n%s%v", object, text, err, troubleIn(result), result.Warnings)
	}
	s.Log(troubleIn(result), result.Warnings)
	return failed[0].Cause
}

// wantFinding returns doctor's finding of an id.
func (s *scene) wantFinding(id string) slipway.Finding {
	s.Helper()
	report, err := s.client.Doctor(s.Context(), slipway.DoctorOptions{})
	check(s, err)
	i := slices.IndexFunc(report.Findings, func(f slipway.Finding) bool { return f.ID == id })
	if i < 0 {
		s.Fatalf("doctor does not find %s, but %+v", id, report.Findings)
	}
	return report.Findings[i]
}
