package examine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kube"
)

var errOffline = errors.New("there is no connection to a cluster")

const maxScans = 4

// An examiner asks a cluster each question once, however many checks share it.
type examiner struct {
	client *cluster.Client
	// survey is nil unless the whole cluster is examined.
	survey *survey
	// getObject is the client's Get, or its Find.
	getObject func(context.Context, kube.Ref) (*object, error)
	// reads bounds the requests that are made for each CRD, of which there may be a thousand.
	reads chan struct{}
	// scans bounds the pages of objects that are in memory at once.
	scans chan struct{}
	// answers holds for each question a function that fetches its answer once.
	answers sync.Map
}

func newExaminer(c *cluster.Client, s *survey) *examiner {
	return &examiner{client: c, survey: s, getObject: c.Get, reads: make(chan struct{}, cluster.InFlight), scans: make(chan struct{}, maxScans)}
}

// runCheck runs a check until its snapshot answers all that it asks. That ends,
// since chains are finite and even a failed request is an answer.
func runCheck[T any](ctx context.Context, x *examiner, check func(*diagnose.Snapshot) T) T {
	s := &diagnose.Snapshot{NoRunActive: x.survey != nil}
	for {
		s.Now = time.Now()
		result := check(s)
		open := s.Open()
		if len(open) == 0 {
			return result
		}
		each(open, func(_ int, q diagnose.Question) { _, _ = x.answer(ctx, q) })
		for _, q := range open {
			value, err := x.answer(ctx, q)
			s.Record(q, value, err)
		}
	}
}

// each calls do for all items at once.
func each[T any](items []T, do func(int, T)) {
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { do(i, item) })
	}
	wg.Wait()
}

func (x *examiner) answer(ctx context.Context, q diagnose.Question) (any, error) {
	once, _ := x.answers.LoadOrStore(q, sync.OnceValues(func() (any, error) {
		value, err := x.fetch(ctx, q)
		if !x.survey.outOfScope(q, err) {
			x.survey.note(diagnose.Action(q), err)
		}
		return value, err
	}))
	return once.(func() (any, error))()
}

// answerAs is for a question that the answer to another builds on.
func answerAs[T any](ctx context.Context, x *examiner, q diagnose.Question) (T, error) {
	value, err := x.answer(ctx, q)
	typed, _ := value.(T)
	return typed, err
}

func (x *examiner) fetch(ctx context.Context, question diagnose.Question) (any, error) {
	if x.client == nil {
		return nil, errOffline
	}
	switch q := question.(type) {
	case diagnose.Get:
		return x.get(ctx, q.Ref)
	case diagnose.List:
		return x.list(ctx, q)
	case diagnose.Children:
		return x.children(ctx, q)
	case diagnose.Log:
		return x.log(ctx, q)
	case diagnose.Access:
		return x.client.Review(ctx, q.Account, q.Verb, q.Ref)
	case diagnose.Rights:
		return x.rights(ctx, q.Namespace)
	case diagnose.Kinds:
		return x.client.Discover(ctx)
	case diagnose.Registered:
		return x.registered(ctx)
	case diagnose.TryCreate:
		return x.tryCreate(ctx, q.Ref)
	case diagnose.TryRelease:
		return x.tryRelease(ctx, q.Ref)
	case diagnose.TryRead:
		return x.tryRead(ctx, q.Ref)
	case diagnose.ManagedVersions:
		return x.managedVersions(ctx, q.Ref)
	case diagnose.ProxyGet:
		return x.proxyGet(ctx, q)
	case diagnose.Probe:
		return x.probe(ctx, q)
	}
	return nil, errors.ErrUnsupported
}
