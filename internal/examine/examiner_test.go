package examine

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func examinerOf(t *testing.T, handler http.HandlerFunc) *examiner {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := cluster.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return newExaminer(client, nil)
}

func TestAMalformedReferenceBecomesNoRequest(t *testing.T) {
	x := examinerOf(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it asked for %s", r.URL) })
	for _, q := range []diagnose.Question{
		diagnose.Get{Ref: kube.At(kinds.Service, "addon", "..")},
		diagnose.List{Ref: kube.In(kinds.Pod, "addon/hook")},
		diagnose.ProxyGet{Service: wiring.IDOf(kinds.Service, "addon", "hook/validate"), Port: 443},
	} {
		if _, err := x.answer(t.Context(), q); err != nil {
			t.Errorf("%+v: %v", q, err)
		}
	}
}
