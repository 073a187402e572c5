package examine

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/state"
)

const (
	// ownedAge is how long the objects that custom resources own are not read again.
	ownedAge = 4 * time.Second
	// maxUnready bounds the custom resources of one bundle that an examination looks into.
	maxUnready = 100
)

// Owners says why custom resources are not ready. Its callers share their requests,
// so a thousand objects cost no more than one. The zero value is ready for use.
type Owners struct {
	examiners memo.Map[*cluster.Client, *examiner]
}

// Trouble returns the cause that lies in an object which a custom resource owns, or nil.
func (o *Owners) Trouble(ctx context.Context, c *cluster.Client, live *unstructured.Unstructured) *diagnose.Finding {
	x, _ := o.examiners.Get(c, ownedAge, func() (*examiner, error) { return newExaminer(c, nil), nil })
	ctx, cancel := cluster.Within(ctx, quickTimeout)
	defer cancel()
	return runCheck(ctx, x, func(s *diagnose.Snapshot) *diagnose.Finding { return diagnose.Owned(s, live) })
}

// unready finds what holds up the custom resources of a bundle that no run has seen ready.
func (x *examiner) unready(ctx context.Context, records []state.Record) findings {
	records = slices.DeleteFunc(slices.Clone(records), func(r state.Record) bool {
		return r.Ready || kinds.Builtin(r.ID.Group) || r.Hook || r.Retained
	})
	// This only adds to what is known of a run, so what the caller may not read is not noted as unchecked.
	quiet := newExaminer(x.client, nil)
	return runCheck(ctx, quiet, func(s *diagnose.Snapshot) (found findings) {
		for _, record := range records[:min(len(records), maxUnready)] {
			found = append(found, diagnose.Unready(s, record))
		}
		return found
	})
}

// children does without the kinds that cannot be listed: they could only have added to the words of a cause.
func (x *examiner) children(ctx context.Context, q diagnose.Children) (map[types.UID][]*object, error) {
	catalog, err := answerAs[*kinds.Catalog](ctx, x, diagnose.Kinds{})
	if err != nil {
		return nil, err
	}
	related := diagnose.ChildKinds(catalog, q.Group, q.Namespace != "")
	lists := make([][]*object, len(related))
	each(related, func(i int, r kinds.Resource) { lists[i], _ = x.list(ctx, diagnose.List{Ref: kube.In(r, q.Namespace)}) })
	children := map[types.UID][]*object{}
	for _, child := range slices.Concat(lists...) {
		for _, owner := range child.GetOwnerReferences() {
			children[owner.UID] = append(children[owner.UID], child)
		}
	}
	return children, nil
}
