package certmanager

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/source"
)

func TestAPlanThatWasCutShortIsNotReturned(t *testing.T) {
	for name, choose := range map[string]chooser{"install": (*Plan).chooseInstall, "upgrade": (*Plan).chooseUpgrade} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			// An empty cluster, on which the time runs out while the platform is detected.
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				switch path := r.URL.Path; {
				case path == "/version":
					_, _ = io.WriteString(w, `{"gitVersion": "v1.22.0"}`)
				case strings.HasSuffix(path, "/nodes"):
					cancel(context.DeadlineExceeded)
				case strings.HasSuffix(path, "s"):
					_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "List", "items": []}`)
				default:
					w.WriteHeader(http.StatusNotFound)
					_, _ = io.WriteString(w, `{"kind": "Status", "reason": "NotFound", "details": {"name": "`+path[strings.LastIndex(path, "/")+1:]+`"}}`)
				}
			}))
			defer server.Close()
			options := Options{Source: func(string) source.Source { return source.Bytes("in.yaml", []byte(release)) }}
			if plan, err := makePlan(ctx, &rest.Config{Host: server.URL}, options, choose); plan != nil || !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %+v and %v", plan, err)
			}
		})
	}
}
