package agent

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/cluster"
)

func TestWhatWasWrittenWhileAWatchWasBrokenIsNoticed(t *testing.T) {
	var noticed []string
	l := &changeHandler{notify: func(m cluster.Metadata) { noticed = append(noticed, m.Name) }}
	old, seen, missed := cluster.Metadata{Name: "old", ResourceVersion: "5"}, cluster.Metadata{Name: "seen", ResourceVersion: "11"}, cluster.Metadata{Name: "missed", ResourceVersion: "12"}
	l.Listed([]cluster.Metadata{old}, "9")
	l.Changed(seen, false)
	for range 2 {
		l.Lost(io.EOF)
		l.Listed([]cluster.Metadata{missed, old, seen}, "20")
	}
	if !slices.Equal(noticed, []string{"seen", "missed"}) {
		t.Errorf("it noticed %q", noticed)
	}
}

func TestASignalThatIsClearedWakesNobody(t *testing.T) {
	s := newSignal()
	s.clear()
	for range 100 {
		s.raise()
		if s.clear(); len(s) > 0 {
			t.Fatal("it is still raised")
		}
	}
}

func TestAStatusThatWasDeletedIsWrittenAgain(t *testing.T) {
	b := &statusWriter{agent: &agent{Options: Options{Name: "agent", StateNamespace: "state"}}, dirty: newSignal()}
	m := &configMapHandler{leader: &leader{statusWriter: b}}
	var writes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if writes.Add(1) == 1 {
			m.Changed(cluster.Metadata{}, true)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "slipway-agent", "uid": "u"}}`)
	}))
	defer server.Close()
	var err error
	if b.client, err = cluster.New(&rest.Config{Host: server.URL}); err != nil {
		t.Fatal(err)
	}
	wantWrites := func(when string, want int32) {
		t.Helper()
		if err := b.write(t.Context()); err != nil || writes.Load() != want {
			t.Fatalf("%s there are %d writes, want %d: %v", when, writes.Load(), want, err)
		}
	}
	wantWrites("at first", 1)
	wantWrites("after a deletion that overtook the answer", 2)
	wantWrites("with no change", 2)
	m.Listed(nil, "7")
	wantWrites("after a deletion that the watch missed", 3)
}
