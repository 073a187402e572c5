package cluster

import (
	"fmt"
	"testing"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

func TestAReplyOlderThanTheClientsOwnWriteIsAskedForAgain(t *testing.T) {
	at := func(version string) string {
		return fmt.Sprintf(`200 {"kind": "List", "metadata": {"name": "a", "resourceVersion": %q}, "items": []}`, version)
	}
	const missing = `404 {"kind": "Status", "details": {"name": "a"}}`
	ref := kube.At(kinds.ConfigMap, "ns", "a")
	for name, test := range map[string]struct {
		replies []string
		list    bool
		asked   int32
	}{
		"the same version":             {replies: []string{at("10")}, asked: 1},
		"an older one":                 {replies: []string{at("9"), at("11")}, asked: 2},
		"an older list":                {replies: []string{at("9"), at("10")}, list: true, asked: 2},
		"versions without an order":    {replies: []string{at("x")}, asked: 1},
		"an absence that passes":       {replies: []string{missing, at("10")}, asked: 2},
		"an absence that lasts":        {replies: []string{missing}, asked: absentAttempts},
		"a server that lacks the kind": {replies: []string{"404 page not found", `200 {"kind": "APIResourceList"}`, at("10")}, asked: 3},
	} {
		client, asked := scripted(t, append([]string{at("10")}, test.replies...)...)
		_, err := client.Merge(t.Context(), ref, Patch{})
		if err == nil && test.list {
			_, err = client.List(t.Context(), kube.In(ref.Resource, "ns"), kube.Filter{})
		} else if err == nil {
			_, err = client.Get(t.Context(), ref)
		}
		if err != nil || asked.Load()-1 != test.asked {
			t.Errorf("%s: got %v after %d reads, want %d", name, err, asked.Load()-1, test.asked)
		}
	}
}

func TestWhatACreateHasMetIsNotBelievedAbsent(t *testing.T) {
	client, _ := scripted(t, "0", `409 {"kind": "Status", "reason": "AlreadyExists"}`, `404 {"kind": "Status", "details": {"name": "a"}}`, `200 {"metadata": {"name": "a"}}`)
	ref := kube.At(kinds.ConfigMap, "ns", "a")
	if _, err := client.Create(t.Context(), ref, Patch{}); !kube.Is(err, kube.Exists) {
		t.Fatal(err)
	}
	if object, err := client.Get(t.Context(), ref); object == nil {
		t.Errorf("it is absent: %v", err)
	}
}
