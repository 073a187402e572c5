package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// watchServer returns a client of a server whose collections are empty at version 5, and that numbers its watches from 1.
func watchServer(t *testing.T, watch func(n int32, w http.ResponseWriter, r *http.Request)) *Client {
	var watches atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			watch(watches.Add(1), w, r)
		} else {
			fmt.Fprint(w, `{"kind": "List", "metadata": {"resourceVersion": "5"}}`)
		}
	}))
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func sendEvent(w http.ResponseWriter, kind string, version int) {
	fmt.Fprintf(w, `{"type": %q, "object": {"kind": "ConfigMap", "metadata": {"name": "a", "uid": "u", "resourceVersion": "%d"}}}`, kind, version)
	w.(http.Flusher).Flush()
}

func receive[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(10 * time.Second):
		t.Fatal("nothing happened")
	}
	return value
}

func TestAFeedIsLiveOnlyIfItsWatchDelivers(t *testing.T) {
	for name, test := range map[string]struct {
		answer func(http.ResponseWriter)
		live   bool
	}{
		"no answer":    {func(http.ResponseWriter) {}, false},
		"only headers": {func(w http.ResponseWriter) { w.(http.Flusher).Flush() }, false},
		"an object":    {func(w http.ResponseWriter) { sendEvent(w, "ADDED", 1) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := watchServer(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
				test.answer(w)
				<-r.Context().Done()
			})
			feed, late := client.Follow(t.Context(), kube.In(kinds.ConfigMap, "ns"), kube.Filter{}), time.After(watchDelay)
			receive(t, feed.Opened())
			<-late
			if live, _ := feed.Live(); live != test.live {
				t.Errorf("live is %t", live)
			}
		})
	}
}

type trackerLog chan string

func (l trackerLog) Listed(_ []Metadata, version string) { l <- "listed " + version }
func (l trackerLog) Changed(m Metadata, deleted bool) {
	l <- fmt.Sprint("changed ", m.ResourceVersion, " ", deleted)
}
func (l trackerLog) Lost(err error) { l <- "lost: " + err.Error() }

func TestAWatchGoesOnWhereItBrokeOffAndListsAgainAfterAFailure(t *testing.T) {
	log := make(trackerLog, 100)
	client := watchServer(t, func(n int32, w http.ResponseWriter, r *http.Request) {
		switch from := r.URL.Query().Get("resourceVersion"); {
		case n == 1 && from == "5":
			sendEvent(w, "ADDED", 6)
			sendEvent(w, "BOOKMARK", 7)
			panic(http.ErrAbortHandler)
		case n == 2 && from == "7":
			sendEvent(w, "DELETED", 8)
			fmt.Fprint(w, `{"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old"}}`)
		case n == 3:
			http.Error(w, "slow down", http.StatusTooManyRequests)
		default:
			<-r.Context().Done()
		}
	})
	go client.Track(t.Context(), kube.In(kinds.ConfigMap, "ns"), kube.Filter{}, log)
	for _, want := range []string{"listed 5", "changed 6 false", "changed 8 true", "lost: too old", "listed 5", "lost: slow down", "listed 5"} {
		if got := receive(t, log); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestWatchesThatAreCutShortAreNotOpenedWithoutPause(t *testing.T) {
	var opened atomic.Int32
	client := watchServer(t, func(n int32, w http.ResponseWriter, _ *http.Request) {
		opened.Store(n)
		sendEvent(w, "ADDED", 1)
	})
	began := time.Now()
	receive(t, client.Follow(t.Context(), kube.In(kinds.ConfigMap, "ns"), kube.Filter{}).Opened())
	time.Sleep(500 * time.Millisecond)
	if n := opened.Load(); float64(n) > 11+time.Since(began).Seconds() {
		t.Errorf("%d watches were opened in %v", n, time.Since(began))
	}
}
