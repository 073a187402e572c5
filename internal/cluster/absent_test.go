package cluster

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// routes answers each path with its replies in turn, and repeats the last. A
// reply is a status code and a body. Other paths get the API server's plain 404.
type routes map[string][]string

type transportFunc func(*http.Request) *http.Response

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r), nil }

// client needs no socket, so that its retries take no time under synctest.
func (replies routes) client(t *testing.T) *Client {
	var mu sync.Mutex
	asked := map[string]int{}
	client, err := New(&rest.Config{Host: "127.0.0.1", Transport: transportFunc(func(r *http.Request) *http.Response {
		mu.Lock()
		defer mu.Unlock()
		reply := "404 404 page not found"
		if all := replies[r.URL.Path]; all != nil {
			reply = all[min(asked[r.URL.Path], len(all)-1)]
		}
		asked[r.URL.Path]++
		w := httptest.NewRecorder()
		_, _ = fmt.Sscan(reply, &w.Code)
		_, body, _ := strings.Cut(reply, " ")
		w.Body.WriteString(body)
		return w.Result()
	})})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

var widgets = kinds.Resource{Group: "a.test", Version: "v1", Kind: "Widget", Plural: "widgets"}

const (
	groupPath  = "/apis/a.test/v1"
	listPath   = groupPath + "/widgets"
	objectPath = listPath + "/w"

	coreVersions = `200 {"versions": ["v1"]}`
	withoutGroup = `200 {"groups": [{"name": "apps", "versions": [{"version": "v1"}]}]}`
	withGroup    = `200 {"groups": [{"name": "a.test", "versions": [{"version": "v1"}]}]}`
	withoutKind  = `200 {"kind": "APIResourceList"}`
	withKind     = `200 {"kind": "APIResourceList", "resources": [{"name": "widgets", "kind": "Widget"}]}`
	widget       = `200 {"metadata": {"name": "w"}}`
	widgetList   = `200 {"kind": "WidgetList", "items": [{"metadata": {"name": "w"}}]}`
)

var foreignReplies = []string{
	"404 no route", "404 <html>Not Found</html>", "404 404 page not found", "404", `404 {"message": "no Route matched"}`,
	`404 {"kind": "Status", "reason": "NotFound"}`, `404 {"kind": "Status", "details": {"kind": "clusters", "name": "another"}}`,
	"200", "200 {}", "200 null", "200 <html>Sign in</html>", `200 {"kind": "Status", "metadata": {}}`, `200 {"kind": "WidgetList", "items": [`,
}

// A question is asked at a path, and reports whether the answer was yes.
type question struct {
	name, path, yes string
	ask             func(context.Context, *Client) (bool, error)
}

var questions = []question{
	{"Get", objectPath, widget, func(ctx context.Context, c *Client) (bool, error) {
		object, err := c.Get(ctx, kube.At(widgets, "", "w"))
		return object != nil, err
	}},
	{"List", listPath, widgetList, func(ctx context.Context, c *Client) (bool, error) {
		objects, err := c.List(ctx, kube.In(widgets, ""), kube.Filter{})
		return len(objects) > 0, err
	}},
	{"Lookup", groupPath, withKind, func(ctx context.Context, c *Client) (bool, error) {
		_, served, err := c.Lookup(ctx, schema.GroupVersionKind{Group: "a.test", Version: "v1", Kind: "Widget"})
		return served, err
	}},
}

func TestAGatewaysReplyIsNeverTakenForAbsence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, q := range questions {
			for _, foreign := range foreignReplies {
				server := routes{"/apis": {withGroup}, groupPath: {withKind}}
				server[q.path] = []string{foreign, foreign, q.yes}
				if yes, err := q.ask(t.Context(), server.client(t)); !yes || err != nil {
					t.Errorf("%s after %q twice: got %t, %v", q.name, foreign, yes, err)
				}
				server[q.path] = []string{foreign}
				everywhere := routes{"/apis": {foreign}, groupPath: {foreign}, q.path: {foreign}}
				for _, server := range []routes{server, everywhere} {
					if _, err := q.ask(t.Context(), server.client(t)); !kube.Is(err, kube.Transient) {
						t.Errorf("%s with %q for ever: got %v", q.name, foreign, err)
					}
				}
			}
		}
	})
}

func TestDiscoveryConfirmsThatAKindIsNotServed(t *testing.T) {
	for _, q := range questions {
		for name, server := range map[string]routes{
			"its group has other kinds": {groupPath: {withoutKind}},
			"its group is not there":    {"/apis": {withoutGroup}},
		} {
			if yes, err := q.ask(t.Context(), server.client(t)); yes || err != nil {
				t.Errorf("%s where %s: got %t, %v", q.name, name, yes, err)
			}
		}
	}
}

func TestADeleteIsDoneOnlyOnTheServersWord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for reply, want := range map[string]kube.Class{`404 {"kind": "Status", "details": {"name": "w"}}`: kube.None, "404 no route": kube.Transient} {
			client := routes{groupPath: {withKind}, objectPath: {reply}}.client(t)
			if err := client.Delete(t.Context(), kube.At(widgets, "", "w"), "uid", "Background"); kube.Classify(err).Class != want {
				t.Errorf("%s: got %v", reply, err)
			}
		}
	})
}

func TestAListThatStopsHalfwayFails(t *testing.T) {
	const first = `200 {"kind": "WidgetList", "metadata": {"continue": "more"}, "items": [{"metadata": {"name": "w"}}]}`
	synctest.Test(t, func(t *testing.T) {
		for name, server := range map[string]routes{
			"a gateway's 404":     {groupPath: {withKind}, listPath: {first, "404 no route"}},
			"a withdrawn version": {groupPath: {withoutKind}, listPath: {first, "404 404 page not found"}},
			"a page that is none": {listPath: {first, "200 {}"}},
			"a lasting 410":       {listPath: {first, "410 too old"}},
		} {
			if objects, err := server.client(t).List(t.Context(), kube.In(widgets, ""), kube.Filter{}); err == nil {
				t.Errorf("%s: got %d objects and no error", name, len(objects))
			}
		}
	})
}

func TestDiscoveryLeavesOutNoGroupOnAGatewaysWord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, foreign := range []string{"404 no route", "200 {}"} {
			for _, path := range []string{"/api", "/apis", groupPath} {
				server := routes{"/api": {coreVersions}, "/api/v1": {withoutKind}, "/apis": {withGroup}, groupPath: {withKind}}
				server[path] = []string{foreign, server[path][0]}
				if catalog, err := server.client(t).Discover(t.Context()); err != nil || len(catalog.All()) != 1 {
					t.Errorf("%q once for %s: got %v, %v", foreign, path, catalog, err)
				}
				server[path] = []string{foreign}
				if catalog, err := server.client(t).Discover(t.Context()); err == nil && (path != groupPath || !catalog.Silent("a.test")) {
					t.Errorf("%q for ever for %s: got %v", foreign, path, catalog)
				}
			}
		}
	})
}
