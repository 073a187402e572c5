package observe

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// SuccessorRefusal reads what may be in the way of a successor, as far as the caller may.
// It returns the refusal, if any, and the object that is in the way.
func SuccessorRefusal(ctx context.Context, client *cluster.Client, planner *plan.Planner, item *plan.Item, live *unstructured.Unstructured) (*event.Cause, manifest.ID, error) {
	var collections []kube.Ref
	if item.ID.Namespace != "" {
		collections = append(collections, kube.In(kinds.ResourceQuota, item.ID.Namespace))
	}
	if len(plan.NewAllocations(item, live)) > 0 {
		collections = append(collections, kube.In(kinds.Service, item.ID.Namespace), kube.In(kinds.Service, metav1.NamespaceAll))
	}
	var others []*unstructured.Unstructured
	for _, collection := range collections {
		found, err := client.List(ctx, collection, kube.Filter{})
		if err != nil && !kube.Is(err, kube.Forbidden) {
			return nil, manifest.ID{}, err
		}
		others = append(others, found...)
	}
	cause, culprit := planner.RefusesSuccessor(item, live, others)
	return cause, culprit, nil
}

// TrySuccessor dry-runs the successor of an object under another name, and returns where. A refusal that says nothing about the real one is no error.
func TrySuccessor(ctx context.Context, client *cluster.Client, planner *plan.Planner, item *plan.Item, live *unstructured.Unstructured) (kube.Ref, kube.Fault) {
	trial := planner.Trial(item, live)
	ref := kube.At(item.Resource, item.ID.Namespace, trial.GetName())
	_, err := client.DryRun(ctx, ref, trial)
	switch fault := kube.Classify(err); {
	case fault.OverQuota: // the trial counts beside its predecessor, and the quotas are checked apart
	case fault.Class == kube.NoDryRun, fault.Class == kube.Forbidden && !fault.Escalates(): // a role may allow only the real name
	default:
		fault.Message = strings.ReplaceAll(fault.Message, ref.Name, item.ID.Name)
		return ref, fault
	}
	return ref, kube.Fault{}
}
