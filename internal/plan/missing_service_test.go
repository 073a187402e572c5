package plan

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func TestOnlyAFailOpenWebhookIsUnverifiedWithoutItsService(t *testing.T) {
	open, id := webhookDoc("hook", "example.test", "*", "failurePolicy: Ignore"), wiring.IDOf(kinds.Validating, "", "hook")
	if p := newSituation(t).plan(Options{}, open); !p.Unverified[id] {
		t.Error("it is to be proven without its Service")
	}
	if p := newSituation(t).plan(Options{}, webhookDoc("hook", "example.test", "*", "failurePolicy: Fail")); p.Unverified[id] {
		t.Error("a fail-closed webhook is not waited for")
	}
	s := newSituation(t)
	s.exists(s.bundle(serviceDoc("hook")).Items[0].Content())
	if p := s.plan(Options{}, open); p.Unverified[id] {
		t.Error("it is not proven although its Service is there")
	}
	p := newSituation(t).plan(Options{}, open, deploymentDoc("operator", ""), rightsDocs("operator", "", "services", "create"))
	if expectOrder(t, p, "probe "+id.String()+" > wait Deployment ns/operator"); p.Unverified[id] {
		t.Error("it is given up before the operator could create its Service")
	}
}

func TestAPredictedFaultStopsARunOnlyIfItsObjectIsWaitedFor(t *testing.T) {
	documents := []string{crdDoc("Thing"), webhookDoc("hook", "example.test", "*", "")}
	for name, test := range map[string]struct {
		options Options
		more    []string
		want    bool
	}{
		"waited for":              {want: true},
		"exempt":                  {options: Options{ApplyOptions: event.ApplyOptions{NoWaitFor: []string{kinds.Validating.Kind}}}},
		"needed by a later write": {options: Options{ApplyOptions: event.ApplyOptions{Wait: event.WaitNone}}, more: []string{customDoc("Thing", "one", "")}, want: true},
	} {
		p := newSituation(t).plan(test.options, append(test.more, documents...)...)
		if got := p.StopsRun(p.finish(), p.cause("service-missing", wiring.IDOf(kinds.Validating, "", "hook"), "", "")); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAWebhookThatStopsNamingItsPolicyStaysOpenUntilItsServiceExists(t *testing.T) {
	id := wiring.IDOf(kinds.Validating, "", "hook")
	for _, exists := range []bool{false, true} {
		s := newSituation(t).installed(webhookDoc("hook", "example.test", "*", "failurePolicy: Ignore"))
		if exists {
			s.exists(s.bundle(serviceDoc("hook")).Items[0].Content())
		}
		p := s.plan(Options{}, webhookDoc("hook", "example.test", "*", ""))
		closed := wiring.Endpoints(p.Body(p.Item(id), p.Live(id)))[0].FailClosed
		if stops := p.StopsRun(p.finish(), p.cause("service-missing", id, "", "")); closed != exists || stops != exists {
			t.Errorf("the Service exists: %t; it fails closed: %t; a fault stops the run: %t", exists, closed, stops)
		}
	}
}
