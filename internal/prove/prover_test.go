package prove

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/cert"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func TestMoreAPIServersTakeMoreAnswers(t *testing.T) {
	if one, unknown := successes(1), successes(0); one < 2 || one >= unknown || unknown != probe.Successes {
		t.Errorf("one server takes %d, and an unknown number %d", one, unknown)
	}
	for servers := 2; servers < 10; servers++ {
		if got := successes(servers); got <= servers || got < successes(servers-1) {
			t.Errorf("%d servers take %d", servers, got)
		}
	}
}

func TestOnlyAVerifiedServiceNeedsAValidCA(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ca, _, err := cert.GenerateSelfSignedCertKey("example.test", nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		for name, test := range map[string]struct {
			endpoint wiring.Endpoint
			want     bool
		}{
			"no CA":           {wiring.Endpoint{}, true},
			"a placeholder":   {wiring.Endpoint{CA: []byte("\n")}, true},
			"a CA":            {wiring.Endpoint{CA: ca}, false},
			"a URL":           {wiring.Endpoint{URL: "https://example.test"}, false},
			"no verification": {wiring.Endpoint{Insecure: true}, false},
		} {
			if lacksCA(test.endpoint) != test.want {
				t.Errorf("%s: want %t", name, test.want)
			}
		}
		if time.Sleep(20 * 365 * 24 * time.Hour); !lacksCA(wiring.Endpoint{CA: ca}) {
			t.Error("an expired CA will do")
		}
	})
}

func TestARerouteTakesThePathAndTheRulesAndKeepsTheCA(t *testing.T) {
	configuration := func(webhooks string) *manifest.Object {
		document := "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: a}, webhooks: [" + webhooks + "]}"
		parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: []byte(document)}})
		if err != nil {
			t.Fatal(err)
		}
		return parsed.Objects[0]
	}
	entry := func(name, version, ca, timeout string) string {
		return "{name: " + name + ", timeoutSeconds: " + timeout + ", rules: [{apiVersions: [" + version + "]}], clientConfig: {caBundle: " + ca + ", service: {name: s, path: /" + version + "}}}"
	}
	live, declared := entry("hook", "v1", "b2xk", "1"), entry("hook", "v2", "bmV3", "2")
	for name, want := range map[string]string{"hook": entry("hook", "v2", "b2xk", "1"), "next.hook": live + ", " + entry("next.hook", "v2", "b2xk", "2")} {
		got, item := configuration(live).DeepCopy(), &plan.Item{Object: configuration(declared)}
		putWebhook(got, item, plan.Reroute{Endpoint: wiring.Endpoint{Name: "hook"}, Replaces: wiring.Endpoint{CA: []byte("old")}}, name)
		if diff := cmp.Diff(configuration(want).DeepCopy(), got) + cmp.Diff(configuration(declared).DeepCopy(), item.Content()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
