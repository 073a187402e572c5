package e2e

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
)

// outageRequests is more than the client's own retries of one request.
const outageRequests = 8

type outage struct {
	next http.RoundTripper
	// hits chooses the requests, and lands says that the server gets them all the same.
	hits  func(*http.Request) bool
	lands bool
	count *atomic.Int32
}

func (o outage) RoundTrip(r *http.Request) (*http.Response, error) {
	if !o.hits(r) || o.count.Add(1) > outageRequests {
		return o.next.RoundTrip(r)
	}
	if o.lands {
		if reply, err := o.next.RoundTrip(r); err == nil {
			_ = reply.Body.Close()
		}
	}
	return nil, errors.New("the network is down")
}

// behindOutage returns a scene whose operator loses its first requests with a
// method and an end of their path, from the moment that a run has its plan.
func (s removeScene) behindOutage(method, suffix string, lands bool) (removeScene, slipway.RunOptions) {
	var planned atomic.Bool
	var count atomic.Int32
	hits := func(r *http.Request) bool {
		return planned.Load() && r.Method == method && strings.HasSuffix(r.URL.Path, s.text(suffix))
	}
	config := rest.CopyConfig(s.op.user.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return outage{next, hits, lands, &count} })
	client, err := slipway.New(config, slipway.Options{})
	labCheck(s, err)
	s.op = &operator{Client: client, t: s.T, cluster: s.lab, user: s.op.user}
	s.Cleanup(func() {
		if count.Load() == 0 {
			s.Error("no request met the outage")
		}
	})
	return s, slipway.RunOptions{OnEvent: func(e slipway.Event) { planned.CompareAndSwap(false, e.Type == slipway.EventPlanned) }}
}

func TestAnOutageThatOutlastsARequestChangesNoResult(t *testing.T) {
	t.Parallel()
	t.Run("an object is not ready because its CRD cannot be read", func(t *testing.T) {
		s := newRemoveScene(t)
		s.set(strings.Replace(removeCRD("Thing"), "storage: true", `storage: true,
			additionalPrinterColumns: [{name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}]`, 1))
		s.ref("Thing.NAME.test NAME/idle")
		s, options := s.behindOutage(http.MethodGet, "customresourcedefinitions/things.NAME.test", false)
		options.Timeout = 8 * time.Second
		if _, err := s.op.try(s.bundle(removeCustom("Thing", "idle")), slipway.ApplyOptions{RunOptions: options}); !errors.Is(err, slipway.ErrNotConverged) {
			t.Errorf("an object without a status gave %v", err)
		}
	})
	t.Run("an empty CRD is not given up because it cannot be listed", func(t *testing.T) {
		s := newRemoveScene(t)
		s.apply(removeCRD("Thing"))
		s, options := s.behindOutage(http.MethodGet, "/things", false)
		result := s.op.remove(s.name, slipway.DeleteOptions{RunOptions: options})
		if outcome := outcomeOf(t, result, s.text("CustomResourceDefinition/things.NAME.test")); outcome.State != slipway.StateDeleted {
			t.Errorf("it is %s: %v", outcome.State, outcome.Cause)
		}
	})
	t.Run("children follow a delete whose replies are lost", func(t *testing.T) {
		s := newRemoveScene(t)
		s.apply(removeConfigMap("parent"))
		s.set(removeConfigMap("litter", s.ownedBy("ConfigMap NAME/parent")), removeTLSSecret("key", s.ownedBy("ConfigMap NAME/parent")))
		s, options := s.behindOutage(http.MethodDelete, "configmaps/parent", true)
		s.op.remove(s.name, slipway.DeleteOptions{RunOptions: options})
		s.wantGone("ConfigMap NAME/parent", "ConfigMap NAME/litter")
		s.wantFree("Secret NAME/key")
	})
	t.Run("a Secret stays when the owner in between cannot be read", func(t *testing.T) {
		s := newRemoveScene(t)
		s.set(removeCRD("Thing"))
		s.apply(removeCustom("Thing", "parent"))
		s.set(removeConfigMap("between", s.ownedBy("Thing.NAME.test NAME/parent")))
		s.set(removeTLSSecret("tls", s.ownedBy("ConfigMap NAME/between")))
		s, options := s.behindOutage(http.MethodGet, "configmaps/between", false)
		s.op.remove(s.name, slipway.DeleteOptions{RunOptions: options})
		s.wantGone("ConfigMap NAME/between")
		s.wantFree("Secret NAME/tls")
	})
}
