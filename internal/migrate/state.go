package migrate

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// conflictAttempts bounds the retries of a write that other writers keep overtaking.
const conflictAttempts = 50

// A state is the CRD at one moment.
type state struct {
	*crd.Definition
	object *unstructured.Unstructured
}

func newState(object *unstructured.Unstructured) (state, error) {
	d, err := crd.Read(object)
	return state{d, object}, err
}

// versions returns a new spec.versions, without some and with change made to the rest.
func (s state) versions(without []string, change func(*crd.Version)) []any {
	entries, _, _ := unstructured.NestedSlice(s.object.Object, "spec", "versions")
	var kept []any
	for i, v := range s.Versions {
		if entry, ok := entries[i].(map[string]any); ok && !slices.Contains(without, v.Name) {
			change(&v)
			entry["served"], entry["storage"] = v.Served, v.Storage
			kept = append(kept, entry)
		}
	}
	return kept
}

// serving returns a new spec.versions, in which some are served or not.
func (s state) serving(names []string, served bool) []any {
	return s.versions(nil, func(v *crd.Version) {
		if slices.Contains(names, v.Name) {
			v.Served = served
		}
	})
}

func (m *migration) ref() kube.Ref { return kube.At(kinds.CRD, "", m.name) }

func (m *migration) read(ctx context.Context) (state, error) {
	object, err := m.client.Get(ctx, m.ref())
	if err != nil {
		return state{}, err
	}
	if object == nil {
		return state{}, refuse(m.name, "unknown-crd", "is not in the cluster", "give the CRD's full name, PLURAL.GROUP, as "+advice.Kubectl.Quoted("get crds")+" lists it")
	}
	return newState(object)
}

// refresh reads the CRD again, and fails if its spec is no longer the one that the run relied on.
func (m *migration) refresh(ctx context.Context) error {
	now, err := m.read(ctx)
	if err != nil {
		return err
	}
	if now.object.GetUID() != m.live.object.GetUID() || now.object.GetGeneration() != m.live.object.GetGeneration() {
		return errChanged
	}
	m.live = now
	return nil
}

// patch changes the CRD's spec or status, on condition that its generation is unchanged.
func (m *migration) patch(ctx context.Context, part string, content cluster.Patch) error {
	return m.patchAnnotated(ctx, part, content, cluster.Patch{})
}

// patchAnnotated is patch with a change of annotations in the same write.
func (m *migration) patchAnnotated(ctx context.Context, part string, content, annotations cluster.Patch) error {
	ref := m.ref()
	if part == "status" {
		ref = ref.Sub("status")
	}
	for attempt := 1; ; attempt++ {
		object, err := m.client.Merge(ctx, ref, cluster.Patch{
			"metadata": cluster.Patch{"resourceVersion": m.live.object.GetResourceVersion(), "annotations": annotations}, part: content,
		})
		switch fault := kube.Classify(err); {
		case err == nil:
			m.report.Changed = true
			m.live, err = newState(object)
			return err
		case final(fault):
			return refuse(m.name, "crd-edit-refused", "cannot be changed: "+fault.Message, "remove what the message names, then run again")
		case fault.Class != kube.Conflict || attempt == conflictAttempts:
			return err
		}
		if err := m.refresh(ctx); err != nil {
			return err
		}
	}
}
