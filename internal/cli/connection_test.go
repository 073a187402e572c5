package cli

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func connectionWith(t *testing.T, kubeconfig string, args ...string) *connection {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", path)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	c := newConnection()
	if err := c.flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return c
}

// These only read settings; nothing is dialled.
func TestOnlyAClusterThatTheUserChoseIsUsed(t *testing.T) {
	const local = `
clusters: [{name: local, cluster: {server: "http://localhost:8080"}}]
contexts: [{name: dev, context: {cluster: local}}]
`
	tests := map[string]struct {
		kubeconfig string
		args       []string
		want       string
	}{
		"no kubeconfig":      {},
		"no current context": {kubeconfig: local},
		"an unknown context": {kubeconfig: local, args: []string{"--context", "prod"}},
		"a named context":    {local, []string{"--context", "dev"}, "context dev (http://localhost:8080)"},
		"a named server":     {"", []string{"--server", "http://localhost:8080"}, "server http://localhost:8080"},
		"a password":         {"", []string{"--server", "https://me:hunter2@api.example"}, "server https://api.example"},
		"and no scheme":      {"", []string{"--server", "me:hunter2@api.example"}, "server api.example"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			c := connectionWith(t, tt.kubeconfig, tt.args...)
			_, err := c.config()
			if tt.want == "" && !errors.As(err, new(settingsError)) {
				t.Errorf("got %v, want an error about the settings", err)
			}
			if tt.want != "" && (err != nil || c.describe() != tt.want) {
				t.Errorf("got %q, %v; want %q", c.describe(), err, tt.want)
			}
		})
	}
}

// slowTransport answers after a minute.
type slowTransport struct{}

func (slowTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	select {
	case <-r.Context().Done():
		return nil, r.Context().Err()
	case <-time.After(time.Minute):
		return httptest.NewRecorder().Result(), nil
	}
}

func TestTheRequestTimeoutSparesWatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := http.Client{Transport: limitRequests(time.Second)(slowTransport{})}
		for query, wantAnswer := range map[string]bool{"": false, "?watch=true": true} {
			response, err := client.Get("https://api.example/api/v1/pods" + query)
			if err == nil {
				_, err = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
			if (err == nil) != wantAnswer {
				t.Errorf("%q: got %v", query, err)
			}
		}
	})
}
