package diagnose

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

var errUnknown = errors.New("the scene does not say")

// A scene is a table of facts. The tests here hold what the rules conclude from
// facts that the lab cannot bring about; lab/e2e holds what a cluster does.
type scene struct {
	objects     []*object
	noRunActive bool
	probe       Call
	proxyGet    Call
	access      authorizationv1.SubjectAccessReviewStatus
	dryRun      kube.Fault
	log         []string
	// hidden, if set, chooses questions that get no answer.
	hidden func(Question) bool
}

// objectsOf reads one object from each line.
func objectsOf(t testing.TB, lines ...string) (objects []*object) {
	t.Helper()
	for _, line := range lines {
		o := &object{}
		if err := yaml.Unmarshal([]byte(line), &o.Object); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		objects = append(objects, o)
	}
	return objects
}

func conclude[T any](facts scene, check func(*Snapshot) T) T {
	s := &Snapshot{Now: noon, NoRunActive: facts.noRunActive}
	for range 100 {
		result := check(s)
		open := s.Open()
		if len(open) == 0 {
			return result
		}
		for _, q := range open {
			if facts.hidden != nil && facts.hidden(q) {
				s.Record(q, nil, errUnknown)
			} else {
				s.Record(q, facts.answer(q), nil)
			}
		}
	}
	panic("the check keeps asking questions")
}

func (facts scene) answer(question Question) any {
	world := wiring.New(facts.objects, nil, nil)
	switch q := question.(type) {
	case Get:
		return world.Object(q.Ref.ID())
	case List:
		selector, _ := labels.Parse(q.Filter.Labels)
		name, byName := strings.CutPrefix(q.Filter.Fields, "metadata.name=")
		return filter(world.OfKind(q.Ref.Resource), func(o *object) bool {
			return (q.Ref.Namespace == "" || q.Ref.Namespace == o.GetNamespace()) && selector.Matches(labels.Set(o.GetLabels())) && (!byName || o.GetName() == name)
		})
	case Rights:
		return Accounts(slices.Concat(world.OfKind(kinds.ClusterRole), world.OfKind(kinds.ClusterRoleBinding), world.OfKind(kinds.Role), world.OfKind(kinds.RoleBinding)))
	case Kinds:
		catalog := &kinds.Catalog{}
		for _, o := range facts.objects {
			catalog.Add(kube.V1(manifest.IDOf(o)).Resource)
		}
		return catalog
	case Registered:
		return filter(world.Endpoints(), wiring.Endpoint.Admits)
	case Probe:
		return facts.probe
	case ProxyGet:
		return facts.proxyGet
	case Access:
		return facts.access
	case Log:
		return facts.log
	case TryCreate:
		return facts.dryRun
	}
	return kube.Fault{}
}

func idOf(f *Finding) ID {
	if f == nil {
		return ""
	}
	return ID(f.ID)
}

// selfSigned returns a certificate for the host, in base64.
func selfSigned(t testing.TB, host string, from, until time.Time) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"}, DNSNames: []string{host}, NotBefore: from, NotAfter: until}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

const serviceHost = "hook.addon.svc"

// healthy is an add-on with one webhook, in which pairs of old and new text are replaced.
func healthy(t testing.TB, edits ...string) []*object {
	lines := []string{
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook}, webhooks: [{name: hook.example.com, sideEffects: None,
			clientConfig: {service: {namespace: addon, name: hook}, caBundle: BUNDLE}, rules: [{apiGroups: [example.com], apiVersions: ["*"], resources: [widgets], operations: ["*"]}]}]}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: addon}}`,
		`{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}`,
		`{apiVersion: v1, kind: Service, metadata: {namespace: addon, name: hook}, spec: {selector: {app: hook}, ports: [{port: 443, targetPort: 9443}]}}`,
		`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {namespace: addon, name: hook, labels: {kubernetes.io/service-name: hook}}, endpoints: [{addresses: [192.0.2.1]}], ports: [{port: 9443}]}`,
		`{apiVersion: v1, kind: Pod, metadata: {namespace: addon, name: hook-5d7f8c9b4-x2x7z, labels: {app: hook}}, spec: {nodeName: node-a, containers: [{name: main, ports: [{containerPort: 9443}]}]},
			status: {containerStatuses: [{name: main, ready: true, state: {running: {}}}]}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: addon, name: hook}, status: {readyReplicas: 1},
			spec: {selector: {matchLabels: {app: hook}}, template: {metadata: {labels: {app: hook}}, spec: {containers: [{name: main, args: [serve]}]}}}}`,
	}
	ca := selfSigned(t, serviceHost, noon.AddDate(-1, 0, 0), noon.AddDate(1, 0, 0))
	for i := range lines {
		lines[i] = strings.Replace(strings.NewReplacer(edits...).Replace(lines[i]), "BUNDLE", ca, 1)
	}
	return objectsOf(t, lines...)
}

func (facts scene) endpoint() wiring.Endpoint { return wiring.Endpoints(facts.objects[0])[0] }

func (facts scene) endpointReport() EndpointReport {
	facts.noRunActive = true
	return conclude(facts, func(s *Snapshot) EndpointReport { return Check(s, facts.endpoint()) })
}

func idsFound(findings []*Finding) (ids []ID) {
	for _, f := range Merge(findings) {
		ids = append(ids, idOf(f))
	}
	return ids
}
