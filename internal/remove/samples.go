package remove

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// lateWork is how long a controller may still act on a sample that was deleted in mid-work.
const lateWork = time.Second

// Samples deletes those of a rehearsal, and then their products. It does not leave those to
// the garbage collector, which takes up to half a minute to notice a new CRD.
func Samples(ctx context.Context, client *cluster.Client, r *plan.Rehearsal, finished bool) error {
	var errs []error
	last := r.Samples[len(r.Samples)-1]
	for _, sample := range slices.Backward(r.Samples) {
		live, err := client.Get(ctx, kube.Guess(sample))
		if live != nil {
			err = client.Delete(ctx, kube.Guess(sample), live.GetUID(), metav1.DeletePropagationBackground)
		}
		errs = append(errs, err)
	}
	pause := lateWork
	if finished {
		pause /= 4
	}
	for found := true; found && cluster.Pause(ctx, pause) == nil; {
		found = false
		for _, resource := range r.Products {
			objects, err := client.List(ctx, kube.In(resource, last.GetNamespace()), kube.Filter{MetadataOnly: true})
			errs = append(errs, err)
			for _, o := range objects {
				if strings.HasPrefix(o.GetName(), last.GetName()) && o.GetDeletionTimestamp() == nil {
					err := client.Delete(ctx, kube.At(resource, o.GetNamespace(), o.GetName()), o.GetUID(), metav1.DeletePropagationBackground)
					found, errs = found || err == nil, append(errs, err)
				}
			}
		}
	}
	return errors.Join(append(errs, context.Cause(ctx))...)
}
