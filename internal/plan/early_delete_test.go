package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/event"
)

const (
	nodePortDoc = "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: NodePort, selector: {app: web}, ports: [{port: 80, nodePort: 30080}]}}"
	hostPortDoc = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
		template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: one, ports: [{containerPort: 80, hostPort: 80}]}]}}}}`
	ingressDoc = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {rules: [{host: shop.example.test}]}}"
)

func stepsOf(p *builder, action event.Action) (summaries []string) {
	for _, step := range p.Steps {
		if step.Action == action {
			summaries = append(summaries, step.Summary)
		}
	}
	return summaries
}

func TestAnObjectMakesWayOnlyForWhatItHolds(t *testing.T) {
	service := func(spec string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {" + spec + "}}"
	}
	balancer := service("type: LoadBalancer, loadBalancerIP: 192.0.2.1")
	for name, test := range map[string]struct{ before, after, want string }{
		"a node port":         {before: nodePortDoc, want: "to free node port 30080 for Service ns/new"},
		"another node port":   {before: nodePortDoc, after: strings.Replace(nodePortDoc, "30080", "30081", 1)},
		"a health check port": {before: service("healthCheckNodePort: 30080"), after: nodePortDoc, want: "node port 30080"},
		"a cluster IP":        {before: service("clusterIP: 198.18.0.9"), want: "address 198.18.0.9"},
		"no cluster IP":       {before: service("clusterIP: None")},
		"a balancer's":        {before: balancer, want: "a load balancer address"},
		"one in an annotation": {before: balancer, want: "a load balancer address",
			after: `{apiVersion: v1, kind: Service, metadata: {name: %s, annotations: {example.test/ips: "192.0.2.7, 192.0.2.1"}}, spec: {type: LoadBalancer}}`},
		"a host port":        {before: hostPortDoc, want: "host port 80/TCP"},
		"the host's network": {before: hostPortDoc, after: strings.NewReplacer(", hostPort: 80", "", "containers:", "hostNetwork: true, containers:").Replace(hostPortDoc), want: "host port 80/TCP"},
		"another protocol":   {before: hostPortDoc, after: strings.Replace(hostPortDoc, "hostPort: 80", "hostPort: 80, protocol: UDP", 1)},
		"a host name":        {before: ingressDoc, want: "if Ingress ns/new is denied a host name"},
		"another host name":  {before: ingressDoc, after: strings.Replace(ingressDoc, "shop", "blog", 1)},
		"a route's":          {before: ingressDoc, after: customDoc("Route", "%s", "hostnames: [shop.example.test]"), want: "a host name"},
		"the default class":  {before: "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, globalDefault: true}", want: "globalDefault"},
	} {
		if test.after == "" {
			test.after = test.before
		}
		got := stepsOf(newSituation(t).installed(fmt.Sprintf(test.before, "old")).plan(Options{}, fmt.Sprintf(test.after, "new")), event.ActionYield)
		if test.want == "" && len(got) > 0 || test.want != "" && (len(got) != 1 || !strings.Contains(got[0], test.want)) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAnObjectMakesWayAtTheLastMoment(t *testing.T) {
	s := newSituation(t).installed(fmt.Sprintf(nodePortDoc, "old"), fmt.Sprintf(hostPortDoc, "old"))
	hook := configMapDoc("hook", "annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}")
	expectOrder(t, s.plan(Options{}, fmt.Sprintf(nodePortDoc, "new"), fmt.Sprintf(hostPortDoc, "new"), deploymentDoc("web", ""), hook),
		"yield Service ns/old > wait Deployment ns/web",
		"yield Service ns/old > apply ConfigMap ns/hook",
		"apply Service ns/new > yield Service ns/old",
		"yield DaemonSet ns/old > apply DaemonSet ns/new",
		"yield DaemonSet ns/old | wait DaemonSet ns/new",
		"wait DaemonSet ns/new | yield DaemonSet ns/old",
		"delete DaemonSet ns/old > yield DaemonSet ns/old")
}

func TestWhatAPruneWouldKeepDoesNotMakeWay(t *testing.T) {
	for document, refuses := range map[string]bool{nodePortDoc: true, hostPortDoc: false, ingressDoc: false} {
		old, successor := fmt.Sprintf(document, "old"), fmt.Sprintf(document, "new")
		marked := strings.Replace(old, "name: old}", "name: old, annotations: {helm.sh/resource-policy: keep}}", 1)
		for _, p := range []*builder{
			newSituation(t).installed(marked).plan(Options{}, successor),
			newSituation(t).installed(old).plan(Options{ApplyOptions: event.ApplyOptions{NoPrune: true}}, successor),
		} {
			said := p.Warnings
			if refuses {
				said = p.Refusals
			}
			if len(stepsOf(p, event.ActionYield)) > 0 || !slices.Contains(causeIDs(said), "held-by-predecessor") {
				t.Errorf("%s: got %q, warnings %v and refusals %v", successor, stepsOf(p, event.ActionYield), p.Warnings, p.Refusals)
			}
		}
	}
}

func TestNothingMakesWayForARefusedObject(t *testing.T) {
	p := newSituation(t).installed(fmt.Sprintf(nodePortDoc, "old")).plan(Options{}, fmt.Sprintf(nodePortDoc, "new"))
	confined := p.Confine(p.finish().With(nil, []event.Cause{*p.cause("invalid", p.Items()[0].ID, "is wrong", "")}))
	if confined.Steps[stepOf(p, "yield Service ns/old").Index].Refusal == nil {
		t.Error("the old Service would be deleted")
	}
}

func TestATrialDiffersOnlyInWhatItTakes(t *testing.T) {
	const document = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {tls: [{hosts: [%s], secretName: a.example.test}], rules: [%s]}}`
	s := newSituation(t).installed(fmt.Sprintf(document, "old", "", `{host: a.example.test}, {host: "*.example.test"}, {host: example.test}`))
	p := s.plan(Options{}, fmt.Sprintf(document, "new", "a.example.test", `{host: a.example.test}, {host: "*.example.test"}, {host: example.test}, {host: b.example.test}`))
	declared, without := p.Trials(stepOf(p, "apply Ingress ns/new").Step)
	want := liveObject(t, fmt.Sprintf(document, "new", "rehearsal-a.example.test",
		`{host: rehearsal-a.example.test}, {host: "*.rehearsal.example.test"}, {host: rehearsal.example.test}, {host: b.example.test}`))
	if diff := cmp.Diff(want.Object["spec"], without.Object["spec"]); diff != "" || strings.Contains(asJSON(declared), "rehearsal") {
		t.Errorf("%s\ndeclared: %s", diff, asJSON(declared))
	}
}

func TestWhatWasPutBackIsStillTheBundles(t *testing.T) {
	for creator, want := range map[string]int{"slipway-edit": 1, "kubectl-create": 0} {
		s := newSituation(t).installed(fmt.Sprintf(nodePortDoc, "old"))
		p, records := s.plan(Options{}, fmt.Sprintf(nodePortDoc, "new")), RecordsOf(s.inventory.Records, s.snapshot.Catalog)
		p.WriteAhead(records, p.finish())
		live := s.snapshot.Live[s.inventory.Records[0].ID]
		live.SetUID("another")
		live.SetManagedFields(nil)
		setManager(live, creator, "Update", fieldSetOf(managed(live)))
		s.inventory.Records = records.Sorted()
		if got := stepsOf(s.plan(Options{}, fmt.Sprintf(nodePortDoc, "new")), event.ActionYield); len(got) != want {
			t.Errorf("created by %s: got %q", creator, got)
		}
	}
}
