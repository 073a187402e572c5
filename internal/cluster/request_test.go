package cluster

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// scripted returns a client of a server that gives these replies in turn, each
// a status code and a body, and a count of its requests. Code 0 drops the connection.
func scripted(t *testing.T, replies ...string) (*Client, *atomic.Int32) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply := replies[min(int(asked.Add(1)), len(replies))-1]
		var code int
		if _, _ = fmt.Sscan(reply, &code); code == 0 {
			panic(http.ErrAbortHandler)
		}
		_, body, _ := strings.Cut(reply, " ")
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return client, &asked
}

func TestOnlyPassingFaultsAreRetried(t *testing.T) {
	const found = `200 {"metadata": {"name": "a"}}`
	for name, test := range map[string]struct {
		replies []string
		asked   int32
		want    kube.Class
	}{
		"throttling and a proxy's page":   {[]string{"429 slow down", "502 <html>", found}, 3, kube.None},
		"a proxy's page for a lost route": {[]string{"404 <html>", "404 <html>", "404 <html>", found}, 4, kube.None},
		"a dropped connection":            {[]string{"0", found}, 2, kube.None},
		"an expired token":                {[]string{"401 no", found}, 2, kube.None},
		"a token that stays bad":          {[]string{"401 no"}, 3, kube.Unauthorized},
		"an invalid object":               {[]string{"422 bad", found}, 1, kube.Invalid},
		"too large for etcd":              {[]string{"500 etcdserver: request is too large", found}, 1, kube.Invalid},
		"too large for etcd's client":     {[]string{"500 rpc error: code = ResourceExhausted desc = trying to send message larger than max (2500487 vs. 2097152)", found}, 1, kube.Invalid},
		"etcd is slow":                    {[]string{"500 etcdserver: request timed out", found}, 2, kube.None},
	} {
		t.Run(name, func(t *testing.T) {
			client, asked := scripted(t, test.replies...)
			_, err := client.Get(t.Context(), kube.At(kinds.ConfigMap, "ns", "a"))
			if kube.Classify(err).Class != test.want || asked.Load() != test.asked {
				t.Errorf("got %v after %d requests", err, asked.Load())
			}
		})
	}
}

func TestANameThatWouldLeaveItsPathIsNotAskedFor(t *testing.T) {
	client, asked := scripted(t, `200 {"metadata": {"name": "a"}}`)
	for _, ref := range []kube.Ref{kube.At(kinds.ConfigMap, "ns", "../secrets/a"), kube.At(kinds.ConfigMap, "ns", ".."), kube.At(kinds.ConfigMap, "..", "a")} {
		if object, err := client.Get(t.Context(), ref); object != nil || err != nil || asked.Load() > 0 {
			t.Errorf("%s: got %v, %v after %d requests", ref.ID(), object, err, asked.Load())
		}
	}
}

func TestAListThatExpiresGoesOnWithoutRepeats(t *testing.T) {
	page := func(next string, names ...string) string {
		items := `{"metadata": {"name": "` + strings.Join(names, `"}}, {"metadata": {"name": "`) + `"}}`
		return `200 {"kind": "NamespaceList", "metadata": {"continue": "` + next + `"}, "items": [` + items + `]}`
	}
	client, _ := scripted(t, page("more", "a", "b"), "410 too old", page("more", "a"), page("", "b", "c"))
	objects, err := client.List(t.Context(), kube.In(kinds.Namespace, ""), kube.Filter{})
	var names []string
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	if err != nil || !slices.Equal(names, []string{"a", "b", "c"}) {
		t.Errorf("got %v, %v", names, err)
	}
}

func TestNothingIsDeletedWithoutItsUID(t *testing.T) {
	client, asked := scripted(t, "200 {}")
	if client.Delete(t.Context(), kube.At(kinds.ConfigMap, "ns", "a"), "", "Background") == nil ||
		client.Delete(t.Context(), kube.In(kinds.ConfigMap, "ns"), "uid", "Background") == nil || asked.Load() > 0 {
		t.Error("the deletion was sent")
	}
}
