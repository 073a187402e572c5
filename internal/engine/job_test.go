package engine

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/source"
)

// The check for other bundles' needs relies on a job knowing every kind from 1.27 on. Aggregated discovery can be turned off there.
func TestANewServerThatListsEachGroupByItselfIsDiscoveredWholeAndOnce(t *testing.T) {
	replies := map[string]string{
		"/version":             `{"gitVersion": "v1.28.0"}`,
		"/api":                 `{"kind": "APIVersions", "versions": ["v1"]}`,
		"/api/v1":              `{"kind": "APIResourceList", "groupVersion": "v1"}`,
		"/apis":                `{"kind": "APIGroupList", "groups": [{"name": "example.com", "versions": [{"groupVersion": "example.com/v1", "version": "v1"}]}]}`,
		"/apis/example.com/v1": `{"kind": "APIResourceList", "groupVersion": "example.com/v1", "resources": [{"name": "widgets", "kind": "Widget"}]}`,
	}
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/api/v1" {
			asked.Add(1)
		}
		reply, found := replies[r.URL.Path]
		if !found {
			w.WriteHeader(http.StatusNotFound)
			reply = `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "NotFound", "code": 404, "details": {"name": "slipway.web", "kind": "secrets"}}`
		}
		fmt.Fprint(w, reply)
	}))
	defer server.Close()
	client, err := cluster.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	j, err := New(client, "state").prepare(t.Context(), Request{Name: "web", Read: func(_ context.Context, target source.Target) (*input.Input, error) {
		_, err := target.Discover()
		return &input.Input{}, err
	}})
	if err != nil {
		t.Fatal(err)
	}
	if _, known := j.catalog.Preferred(schema.GroupKind{Group: "example.com", Kind: "Widget"}); !known || asked.Load() != 1 {
		t.Errorf("another bundle's kind is known: %t; the core group was asked for %d times", known, asked.Load())
	}
}
