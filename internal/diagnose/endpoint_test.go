package diagnose

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func TestTheErrorOfACallTellsWhereItFailed(t *testing.T) {
	const post = `failed calling webhook "hook.example.com": failed to call webhook: Post "https://hook.addon.svc:443/?timeout=10s": `
	for _, test := range []struct {
		failure  string
		edits    []string
		proxyGet Outcome
		want     ID
		says     string
	}{
		{failure: "context deadline exceeded", proxyGet: Hung, want: Unreachable, says: "TCP port 9443"},
		{failure: "net/http: request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)", want: Unreachable, says: "firewall"},
		{failure: "context deadline exceeded", proxyGet: Answered, want: BackendTimeout, says: "timeoutSeconds"},
		{failure: "Address is not allowed", want: Unreachable, says: "hostNetwork"},
		{failure: "No agent available", want: Unreachable},
		{failure: "dial tcp 192.0.2.1:9443: connect: no route to host", want: Unreachable},
		{failure: "proxyconnect tcp: dial tcp 192.0.2.9:3128: connect: connection refused", want: ProxyInterferes, says: "NO_PROXY"},
		{failure: "Service Unavailable", want: ProxyInterferes},
		{failure: "Forbidden", want: ProxyInterferes},
		{failure: "dial tcp 192.0.2.1:9443: connect: connection refused", want: ConnectionRefused, says: "listens on port 9443"},
		{failure: "connect: connection refused", edits: []string{"containerPort: 9443", "containerPort: 8443"}, want: ConnectionRefused, says: "targetPort"},
		{failure: "x509: certificate is valid for ip-192-0-2-1.ec2.internal, not hook.addon.svc", want: KubeletAnswers, says: "Fargate"},
		{failure: "x509: certificate is not valid for any names, but wanted to match hook.addon.svc", edits: []string{"9443", "10250"}, want: KubeletAnswers, says: "10260"},
		{failure: "x509: certificate is valid for hook.other.svc, not hook.addon.svc", edits: []string{"9443", "10250"}, want: CertificateName},
		{failure: "x509: certificate relies on legacy Common Name field, use SANs instead", want: CertificateName},
		{failure: "x509: certificate signed by unknown authority", want: CAMismatch},
		{failure: "x509: certificate signed by unknown authority", edits: []string{"BUNDLE", "Cg=="}, want: CAMissing},
		{failure: "http: server gave HTTP response to HTTPS client", want: BackendError, says: "TLS port"},
		{failure: "EOF", want: BackendError},
		{failure: "no endpoints available", edits: []string{"targetPort: 9443", "targetPort: https", "ports: [{port: 9443}]", "ports: []"}, want: PortMissing},
		{failure: "no service port 443 found", edits: []string{"port: 443,", "port: 443, protocol: UDP,"}, want: PortMissing},
		{failure: `no endpoints available for service "hook"`}, // it has one by now
		{failure: "dial tcp: lookup hook.example.com: no such host", edits: []string{"service: {namespace: addon, name: hook}", "url: 'https://hook.example.com'"}, want: Unreachable},
	} {
		facts := scene{objects: healthy(t, test.edits...), proxyGet: Call{Outcome: test.proxyGet}}
		f := conclude(facts, func(s *Snapshot) *Finding { return Endpoint(s, facts.endpoint(), post+test.failure) })
		if idOf(f) != test.want || f != nil && !strings.Contains(f.Fix, test.says) {
			t.Errorf("%q gives %+v, want %s with %q", test.failure, f, test.want, test.says)
		}
	}
}

// aggregated is the healthy add-on with an APIService in place of its webhook. The condition's message is the aggregator's.
func aggregated(t *testing.T, available, message string) []*object {
	objects := healthy(t)
	objects[0] = objectsOf(t, fmt.Sprintf(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com},
		spec: {group: example.com, version: v1, insecureSkipTLSVerify: true, service: {namespace: addon, name: hook, port: 443}},
		status: {conditions: [{type: Available, status: %q, message: %q}]}}`, available, message))[0]
	return objects
}

func TestTheAggregatorsCheckTellsWhereAnAPIServiceFailed(t *testing.T) {
	const address = "https://192.0.2.1:9443/apis/example.com/v1"
	const failing = "failing or missing response from " + address + ": "
	for _, test := range []struct {
		message  string
		proxyGet Outcome
		want     ID
	}{
		{"timed out waiting for " + address, Hung, Unreachable},
		{"timed out waiting for " + address, Answered, BackendTimeout},
		{failing + `Get "` + address + `": context deadline exceeded`, Hung, Unreachable},
		{failing + `Get "` + address + `": dial tcp 192.0.2.1:9443: connect: connection refused`, Failed, ConnectionRefused},
		{failing + "bad status from " + address + ": 404", Answered, PathNotFound},
		{`cannot find endpointslices for service/hook in "addon"`, Answered, ""}, // it has one by now
	} {
		facts := scene{objects: aggregated(t, "False", test.message), proxyGet: Call{Outcome: test.proxyGet}}
		f := conclude(facts, func(s *Snapshot) *Finding { return Endpoint(s, facts.endpoint(), "service unavailable") })
		if idOf(f) != test.want {
			t.Errorf("%q gives %+v, want %q", test.message, f, test.want)
		}
	}
}

func TestAHangIsKnownByItsOutcomeAndNotByItsWords(t *testing.T) {
	hung := Call{Hung, "nothing came back"}
	for name, test := range map[string]struct {
		facts scene
		want  ID
	}{
		"both calls":                         {scene{objects: healthy(t), probe: hung, proxyGet: hung}, Unreachable},
		"the GET, after an unproven request": {scene{objects: healthy(t), proxyGet: hung}, Unreachable},
		"only an APIService's request":       {scene{objects: aggregated(t, "True", ""), probe: hung, proxyGet: Call{Outcome: Answered}}, BackendTimeout},
	} {
		if got := idsFound(test.facts.endpointReport().Findings); !slices.Contains(got, test.want) {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
}

func TestAHealthyEndpointIsWarnedOfOnlyForAReason(t *testing.T) {
	const widgets = "apiGroups: [example.com], apiVersions: [\"*\"], resources: [widgets]"
	const everything = `apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]`
	ca := func(daysOld, daysLeft int) string {
		return selfSigned(t, serviceHost, noon.AddDate(0, 0, -daysOld), noon.AddDate(0, 0, daysLeft))
	}
	for name, test := range map[string]struct {
		edits []string
		want  []ID
	}{
		"nothing":              {},
		"a CA near its end":    {[]string{"BUNDLE", ca(300, 20)}, []ID{CAExpiring}},
		"an open connection":   {[]string{"BUNDLE", ca(300, -1)}, []ID{CAExpired}},
		"matching everything":  {[]string{widgets, everything}, []ID{MatchesItself, MatchesSystem}},
		"even under Ignore":    {[]string{widgets, everything, "sideEffects: None", "failurePolicy: Ignore"}, []ID{MatchesItself, MatchesSystem}},
		"with a selector":      {[]string{widgets, everything, "sideEffects: None", "namespaceSelector: {matchLabels: {policy: strict}}"}, nil},
		"with match condition": {[]string{widgets, everything, "sideEffects: None", "matchConditions: [{name: x, expression: x}]"}, nil},
	} {
		endpointReport := scene{objects: healthy(t, test.edits...), probe: Call{Outcome: Answered}}.endpointReport()
		if got := idsFound(endpointReport.Findings); !slices.Equal(got, test.want) || endpointReport.Chain.Health != event.Answers {
			t.Errorf("%s: it is %s with %v, want %v", name, endpointReport.Chain.Health, got, test.want)
		}
		if slices.ContainsFunc(endpointReport.Findings, func(f *Finding) bool { return f.Severity != event.Risk }) {
			t.Errorf("%s: an endpoint that answers has a fault", name)
		}
	}
}

func TestAShortLivedCAIsWarnedOfOnlyWhenItsRenewalIsOverdue(t *testing.T) {
	for daysLeft, want := range map[int]bool{25: false, 5: true} {
		facts := scene{objects: healthy(t, "metadata: {name: hook}", "metadata: {name: hook, annotations: {example.com/inject-ca-from-secret: addon/ca}}",
			"BUNDLE", selfSigned(t, serviceHost, noon.AddDate(0, 0, daysLeft-30), noon.AddDate(0, 0, daysLeft)))}
		if f := conclude(facts, func(s *Snapshot) *Finding { return caExpiring(s, call{Endpoint: facts.endpoint()}) }); (f != nil) != want {
			t.Errorf("with %d of 30 days left: %+v", daysLeft, f)
		}
	}
}

func TestAnotherAddOnsServiceOfTheSameNameIsNotTakenForAMove(t *testing.T) {
	for group, want := range map[string]ID{"example.com": WrongNamespace, "other.org": BackendGone} {
		left := healthy(t, "name: hook}, webhooks", "name: left}, webhooks", "namespace: addon", "namespace: before", "[example.com]", "["+group+"]")[0]
		if got := idsFound(scene{objects: append([]*object{left}, healthy(t)...)}.endpointReport().Findings); !slices.Equal(got, []ID{want}) {
			t.Errorf("for the group %s: %v, want %s", group, got, want)
		}
	}
}

func TestOnlyAWebhookOnItsKindHoldsUpTheProbeOfAConversion(t *testing.T) {
	webhook := scene{objects: healthy(t)}.endpoint()
	for name, want := range map[string]bool{"widgets.example.com": true, "gadgets.example.com": false, "widgets.other.org": false} {
		if got := inTheWay(webhook, wiring.Endpoint{Role: wiring.Conversion, Name: name}); got != want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

// hiding chooses questions by a hash, so that each is hidden every time or never.
func hiding(t *rapid.T) func(Question) bool {
	seed := rapid.Uint32().Draw(t, "seed")
	return func(q Question) bool {
		hash := fnv.New32a()
		fmt.Fprint(hash, seed, q.action(), q)
		return hash.Sum32()>>8%3 == 0
	}
}

func TestWhatCannotBeSeenIsNeverAFinding(t *testing.T) {
	objects := healthy(t)
	rapid.Check(t, func(t *rapid.T) {
		facts := scene{objects: objects, hidden: hiding(t), probe: Call{Outcome: Answered}, proxyGet: Call{Outcome: Answered}}
		if findings := facts.endpointReport().Findings; len(findings) > 0 {
			t.Fatalf("found %+v", findings[0])
		}
	})
}

func TestABackendIsNeverCalledGoneWhileAnyOfItMayBeLeft(t *testing.T) {
	objects := healthy(t)
	rapid.Check(t, func(t *rapid.T) {
		survivor := rapid.SampledFrom([]string{"Deployment", "Pod"}).Draw(t, "survivor")
		left := filter(objects, func(o *object) bool {
			return slices.Contains([]string{objects[0].GetKind(), "Namespace", survivor}, o.GetKind()) || rapid.Bool().Draw(t, o.GetKind())
		})
		if got := idsFound(scene{objects: left, hidden: hiding(t), probe: Call{Failed, "EOF"}}.endpointReport().Findings); slices.Contains(got, BackendGone) {
			t.Fatalf("found %v", got)
		}
	})
}

func TestAPodBehindADualStackServiceCountsOnce(t *testing.T) {
	facts := scene{objects: append(healthy(t, "spec: {selector: {app: hook},", "spec: {ipFamilies: [IPv4, IPv6], selector: {app: hook},"), objectsOf(t,
		`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {namespace: addon, name: hook-6, labels: {kubernetes.io/service-name: hook}},
			addressType: IPv6, endpoints: [{addresses: ["2001:db8::1"]}], ports: [{port: 9443}]}`)...)}
	if b := conclude(facts, func(s *Snapshot) backend { return s.backend(facts.endpoint()) }); b.ready != 1 {
		t.Errorf("%d are ready", b.ready)
	}
}
